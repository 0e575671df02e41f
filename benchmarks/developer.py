"""Recall on a model-labelled set of developer memories: python -m benchmarks.developer"""

import json
from pathlib import Path
from statistics import mean

import click

from benchmarks.harness import model_option, scratch_daemon
from memd import Client
from memd.records import Json, RecallOptions

DATA = Path(__file__).parent / "data" / "developer.json"


def measure(client: Client, options: RecallOptions) -> dict[str, dict[str, float]]:
    """By language: recall@5, how often the first result is right, and how often an unanswerable query gets none."""
    data = json.loads(DATA.read_bytes())
    keys = {}
    for memory in data["memories"]:
        key = memory.pop("key")
        keys[client.store(**memory)["memory"]["id"]] = key

    def found(question: Json) -> list[str]:
        return [keys[memory["id"]] for memory in client.recall(question["query"], **options)]

    figures = {}
    for language in ("en", "zh"):
        results = [(set(each["answers"]), found(each)) for each in data["questions"] if each["language"] == language]
        answerable = [(answers, results) for answers, results in results if answers]
        figures[language] = {
            "recall@5": mean(len(answers.intersection(got)) / len(answers) for answers, got in answerable),
            "first is right": mean(bool(answers.intersection(got[:1])) for answers, got in answerable),
            "unanswerable gets nothing": mean(not got for answers, got in results if not answers),
        }
    return figures


@click.command()
@model_option
@click.option("--rerank", is_flag=True)
@click.option("--no-floor", is_flag=True, help="Turn the relevance floor off.")
def main(model: str, rerank: bool, no_floor: bool) -> None:
    with scratch_daemon(model) as client:
        for language, figures in measure(client, {"rerank": rerank, "min_score": 0 if no_floor else None}).items():
            print(language, ", ".join(f"{name} {value:.2f}" for name, value in figures.items()))


if __name__ == "__main__":
    main()
