"""Evidence recall on LoCoMo, through the socket: python -m benchmarks.locomo FOLDER"""

import sys
from pathlib import Path
from statistics import mean

import click

from benchmarks.harness import Stopwatch, scratch_daemon
from benchmarks.locomo_data import Conversation, read_conversations
from memd import Client
from memd.records import RecallOptions

RUNS: dict[str, RecallOptions] = {
    "default": {},
    "meaning only": {"vector_weight": 1},
    "keywords only": {"vector_weight": 0},
}


def store_turns(client: Client, conversations: list[Conversation]) -> Stopwatch:
    watch = Stopwatch()
    for conversation in conversations:
        for turn in conversation.turns:
            with watch.lap():
                client.store(
                    turn.text,
                    scope=conversation.name,
                    kind="episode",
                    session=turn.session,
                    subject=turn.speaker,
                    created_at=turn.time,
                    metadata={"turn": turn.id},
                )
    return watch


def evidence_recall(
    client: Client, conversations: list[Conversation], options: RecallOptions
) -> tuple[float, float, Stopwatch]:
    """The mean share of each question's evidence in the top five and the top ten."""
    watch, at_five, at_ten = Stopwatch(), [], []
    for conversation in conversations:
        for question in conversation.questions:
            with watch.lap():
                found = client.recall(question.text, **options | {"scope": conversation.name, "limit": 10})
            turns = [memory["metadata"]["turn"] for memory in found]
            at_five.append(len(question.evidence.intersection(turns[:5])) / len(question.evidence))
            at_ten.append(len(question.evidence.intersection(turns)) / len(question.evidence))
    return mean(at_five), mean(at_ten), watch


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--at-least", type=float, default=0, help="Fail if the default run's recall@5 is lower.")
def main(folder: Path, at_least: float) -> None:
    """Store the conversations in FOLDER, one JSON file each, and ask their questions."""
    conversations = read_conversations(folder)
    if not conversations:
        raise click.UsageError(f"{folder} has no .json files.")
    turns, questions = (sum(len(getattr(each, part)) for each in conversations) for part in ("turns", "questions"))
    print(f"{len(conversations)} conversations, {turns} turns, {questions} questions")
    with scratch_daemon() as client:
        print(f"store: {store_turns(client, conversations)}")
        print(f"{'':16}recall@5  recall@10  latency")
        results = {}
        for name, options in RUNS.items():
            results[name], at_ten, watch = evidence_recall(client, conversations, options)
            print(f"{name:16}{results[name]:<10.3f}{at_ten:<11.3f}{watch}", flush=True)
    if results["default"] < at_least:
        sys.exit(f"recall@5 is below {at_least}")


if __name__ == "__main__":
    main()
