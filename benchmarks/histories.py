"""Whether the current fact wins in agents' own prose: python -m benchmarks.histories [FOLDER...]

Each history is stored through the socket, with its dates, as by an agent that never looks back.
"""

import sys
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from benchmarks.chatter import conversations
from benchmarks.harness import Stopwatch, model_option, scratch_daemon, wait_until_judged
from benchmarks.history_data import DATA, History, read_histories
from memd import Client

# The least share, or for "true disputed" the most, that --check lets pass.
LIMITS = {
    "English": {
        "current wins": 0.85,
        "stale flagged": 0.65,
        "true disputed": 0.03,
        "repeats folded": 0.75,
        "first right": 0.75,
        "first on the right fact": 0.85,
    },
    "Chinese": {"current wins": 0.70, "true disputed": 0.05},
}
_FAULTS = ("true disputed", "wrong merges")


class Tally:
    def __init__(self) -> None:
        self.hits: Counter[str] = Counter()
        self.cases: Counter[str] = Counter()

    def count(self, measure: str, is_hit: bool) -> None:
        self.hits[measure] += is_hit
        self.cases[measure] += 1

    def share(self, measure: str) -> float:
        return self.hits[measure] / max(1, self.cases[measure])

    def misses(self, limits: dict[str, float]) -> list[str]:
        return [
            measure
            for measure, limit in (limits | {"wrong merges": 0}).items()
            if (self.share(measure) > limit if measure in _FAULTS else self.share(measure) < limit)
        ]


def store_history(client: Client, history: History, stores: Stopwatch) -> dict[str, str]:
    """Returns the memory's id for each entry's."""
    start = datetime.now(UTC) - timedelta(days=history.entries[-1].day + 1)
    ids: dict[str, str] = {}
    for place, entry in enumerate(history.entries):
        at = start + timedelta(days=entry.day, seconds=place)
        with stores.lap():
            stored = client.store(entry.text, kind=entry.kind, scope=history.name, created_at=at)
        ids[entry.id] = stored["memory"]["id"]
    wait_until_judged(client)
    return ids


def score(client: Client, history: History, tally: Tally, stores: Stopwatch) -> None:
    score_stored(client, history, tally, store_history(client, history, stores))


def score_stored(client: Client, history: History, tally: Tally, ids: dict[str, str]) -> None:
    facts: dict[str, str] = {}
    for entry in history.entries:
        tally.count("wrong merges", facts.setdefault(ids[entry.id], entry.fact) != entry.fact)

    stale_facts = history.stale_facts
    for memory in client.memories({"scope": history.name}):
        tally.count("stale flagged" if facts[memory["id"]] in stale_facts else "true disputed", "disputed_by" in memory)

    def recall(query: str, vector_weight: float | None = None) -> list[str]:
        found = client.recall(query, scope=history.name, reinforce=False, vector_weight=vector_weight)
        return [memory["id"] for memory in found]

    for entry in history.entries:
        if entry.fact != entry.id:
            tally.count("repeats folded", [facts.get(id) for id in recall(entry.text)].count(entry.fact) == 1)
    for question in history.questions:
        answers, stale = ({ids[each] for each in question[name]} for name in ("answers", "stale"))
        found = recall(question["text"])
        if stale:
            tally.count("current wins", next((id for id in found if id in answers | stale), None) in answers)
        if answers:
            tally.count("first right", bool(found) and found[0] in answers)
            for how, weight in (("", None), (", meaning alone", 1), (", keywords alone", 0)):
                first = set(recall(question["text"], weight)[:1])
                tally.count(f"first on the right fact{how}", bool(first & (answers | stale)))


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@model_option
@click.option("--check", is_flag=True, help="Fail if a figure misses its target.")
@click.option("--no-entailment", is_flag=True, help="Without the judge's second look.")
@click.option("--turns", default=0, help="First store so many turns of conversations, which every recall searches too.")
def main(folders: tuple[Path, ...], model: str, check: bool, no_entailment: bool, turns: int) -> None:
    tallies: dict[str, Tally] = defaultdict(Tally)
    stores = Stopwatch()
    with scratch_daemon(model, entailment=not no_entailment) as client:
        histories = [history for folder in folders or (DATA / "held-out",) for history in read_histories(folder)]
        for number, messages in enumerate(conversations(histories, turns) if turns else ()):
            client.call("memory.capture", messages=messages, session=str(number), backfill="backfill")
        for history in histories:
            score(client, history, tallies[history.language], stores)
    for language, tally in tallies.items():
        print(language)
        for measure, cases in sorted(tally.cases.items()):
            print(f"  {measure:40} {tally.share(measure):6.1%}  ({tally.hits[measure]} of {cases})")
    print(f"store: {stores}")
    missed = [f"{language} {each}" for language, tally in tallies.items() for each in tally.misses(LIMITS[language])]
    if check and missed:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
