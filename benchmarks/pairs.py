"""What a store makes of labelled pairs of one-line memories: python -m benchmarks.pairs [FILE...]"""

from collections import Counter
from pathlib import Path

import click

from benchmarks.harness import model_option, scratch_daemon
from benchmarks.history_data import DATA, read_lines
from memd import Client

_OUTCOMES = ("merged", "folded", "conflict", "created")


def outcome(client: Client, first: str, second: str, scope: str) -> str:
    client.store(first, scope=scope)
    found = client.store(second, scope=scope)["outcome"]
    if found == "created" and len(client.recall(first, scope=scope, min_score=0)) == 1:
        return "folded"
    return found.replace("duplicate", "merged")


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@model_option
def main(files: tuple[Path, ...], model: str) -> None:
    with scratch_daemon(model) as client:
        for path in files or (DATA / "held-out-pairs.jsonl",):
            counts = Counter(
                (pair["label"], outcome(client, pair["first"], pair["second"], f"{path.stem} {number}"))
                for number, pair in enumerate(read_lines(path))
            )
            print(path.name)
            for label in ("same", "changed", "distinct"):
                print(f"  labelled {label:9}" + ", ".join(f"{each} {counts[label, each]}" for each in _OUTCOMES))


if __name__ == "__main__":
    main()
