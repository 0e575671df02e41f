"""How the comparison rules do on labelled pairs of memories: python -m benchmarks.pairs FILE..."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Final

from memd.text.comparison import compare

LABELS: Final = ("same", "changed", "distinct")


def main(paths: list[str]) -> None:
    for path in paths:
        pairs = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
        counts = Counter((pair["label"], compare(pair["first"], pair["second"]).relation) for pair in pairs)
        print(path)
        for label in LABELS:
            print(f"  labelled {label:9} judged " + ", ".join(f"{found} {counts[label, found]}" for found in LABELS))


if __name__ == "__main__":
    main(sys.argv[1:])
