"""Recall on LoCoMo, through the socket: python -m benchmarks.locomo FOLDER"""

import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import click

from benchmarks.harness import Stopwatch, model_option, scratch_daemon
from benchmarks.locomo_data import Conversation, Question, Turn, read_conversations
from memd import Client
from memd.records import MemoryFields, RecalledMemory, RecallOptions
from memd.service.recall.ranking import as_total

RANKINGS: dict[str, RecallOptions] = {
    "default": {},
    "meaning only": {"vector_weight": 1},
    "keywords only": {"vector_weight": 0},
    "rank fusion": {"fusion": "rrf"},
    "reranked": {"rerank": True},
}
PARTS = [*RANKINGS, "signals", "text alone", "summaries"]


@dataclass
class Answer:
    conversation: str
    question: Question
    found: list[RecalledMemory]

    def recall(self, depth: int) -> float:
        turns = [memory["metadata"]["turn"] for memory in self.found[:depth]]
        return len(self.question.evidence.intersection(turns)) / len(self.question.evidence)


def dated(turn: Turn) -> MemoryFields:
    return {"created_at": turn.time}


def as_episode(turn: Turn) -> MemoryFields:
    return {"kind": "episode", "session": turn.session, "subject": turn.speaker, "created_at": turn.time}


def store(
    client: Client, scopes: dict[str, list[Turn]], fields: Callable[[Turn], MemoryFields] = lambda _: {}
) -> Stopwatch:
    watch = Stopwatch()
    for scope, turns in scopes.items():
        for turn in turns:
            with watch.lap():
                client.store(turn.text, **fields(turn) | {"scope": scope, "metadata": {"turn": turn.id}})
    return watch


def ask(
    client: Client, conversations: list[Conversation], options: RecallOptions, prefix: str = ""
) -> tuple[list[Answer], Stopwatch]:
    watch, answers = Stopwatch(), []
    for conversation in conversations:
        asked: RecallOptions = {"scope": prefix + conversation.name, "limit": 10}
        for question in conversation.questions:
            with watch.lap():
                answers.append(Answer(conversation.name, question, client.recall(question.text, **asked | options)))
    return answers, watch


def report(name: str, answers: list[Answer], watch: Stopwatch) -> float:
    at_five, at_ten = (mean(answer.recall(depth) for answer in answers) for depth in (5, 10))
    names = dict.fromkeys(answer.conversation for answer in answers)
    each = " ".join(f"{n}: {mean(a.recall(5) for a in answers if a.conversation == n):.2f}" for n in names)
    print(f"{name:14} recall@5 {at_five:.3f}  @10 {at_ten:.3f}  {watch}  ({each})", flush=True)
    return at_five


def report_signals(client: Client, conversations: list[Conversation], prefix: str = "") -> None:
    """Take each signal's part out of the scores in turn, and sort the best forty again."""
    answers, _ = ask(client, conversations, {"limit": 40, "explain": True, "min_score": 0}, prefix)

    def without(signal: str) -> float:
        def rest(memory: RecalledMemory) -> float:
            share = memory["explain"].get(signal, 0) / (memory["score"] or 1)
            return -as_total(memory["score"]) * (1 - share)

        return mean(Answer(a.conversation, a.question, sorted(a.found, key=rest)).recall(5) for a in answers)

    signals = {signal for answer in answers for memory in answer.found for signal in memory["explain"]}
    gains = sorted(((without("") - without(signal), signal) for signal in signals), reverse=True)
    print("recall@5 that each signal adds: " + ", ".join(f"{signal} {gain:+.3f}" for gain, signal in gains), flush=True)


def holds_answer(answer: str, texts: list[str]) -> bool:
    """YourMemory's test: the answer, or half of its words of more than three letters, is in the texts."""
    together = " ".join(texts).lower()
    words = [word for word in answer.lower().split() if len(word) > 3]
    return answer.lower() in together or (bool(words) and sum(word in together for word in words) >= len(words) / 2)


def report_summaries(client: Client, conversations: list[Conversation]) -> None:
    store(client, {f"summaries {each.name}": each.summaries for each in conversations}, dated)
    answers, _ = ask(client, conversations, {"limit": 5}, "summaries ")
    hits = mean(holds_answer(each.question.answer, [memory["content"] for memory in each.found]) for each in answers)
    shuffler = random.Random(0)
    by_chance = mean(
        holds_answer(question.answer, [summary.text for summary in shuffler.sample(each.summaries, 5)])
        for each in conversations
        for question in each.questions * 10
    )
    print(f"summaries      answer in the top five {hits:.3f}, in five at random {by_chance:.3f}", flush=True)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@model_option
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run only this part. Repeat for more.")
@click.option("--at-least", type=float, default=0, help="Fail if the default ranking's recall@5 is lower.")
def main(folder: Path, model: str, only: tuple[str, ...], at_least: float) -> None:
    """Store the conversations in FOLDER, one JSON file each, and ask their questions."""
    conversations = read_conversations(folder)
    if not conversations:
        raise click.UsageError(f"{folder} has no .json files.")
    parts = only or PARTS
    turns, questions = (sum(len(getattr(each, part)) for each in conversations) for part in ("turns", "questions"))
    print(f"{len(conversations)} conversations, {turns} turns, {questions} questions, model {model}")
    results = {}
    with scratch_daemon(model) as client:
        if set(parts) - {"text alone", "summaries"}:
            print(f"store episode  {store(client, {each.name: each.turns for each in conversations}, as_episode)}")
        for name in filter(parts.__contains__, RANKINGS):
            results[name] = report(name, *ask(client, conversations, RANKINGS[name]))
        if "signals" in parts:
            report_signals(client, conversations)
        if "text alone" in parts:
            print(f"store fact     {store(client, {f'text {each.name}': each.turns for each in conversations})}")
            report("text alone", *ask(client, conversations, {}, "text "))
            if "signals" in parts:
                report_signals(client, conversations, "text ")
        if "summaries" in parts:
            report_summaries(client, conversations)
    if results.get("default", 0) < at_least:
        sys.exit(f"The default ranking's recall@5 is below {at_least}.")


if __name__ == "__main__":
    main()
