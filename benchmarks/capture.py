"""How well statements are lifted from a model-labelled set of turns: python -m benchmarks.capture"""

import json
from pathlib import Path

from memd.text.statements import lasting_statements

DATA = Path(__file__).parent / "data" / "turns.jsonl"


def measure() -> dict[str, dict[str, float]]:
    """By language. A turn is labelled `lasting` if it holds something to keep beyond the conversation."""
    turns = [json.loads(line) for line in DATA.read_text(encoding="utf-8").splitlines()]
    figures = {}
    for language in ("en", "zh"):
        own = [turn for turn in turns if turn["language"] == language]
        lifted = [turn["lasting"] for turn in own if lasting_statements(turn["text"])]
        figures[language] = {
            "turns": len(own),
            "precision": sum(lifted) / len(lifted),
            "recall": sum(lifted) / sum(turn["lasting"] for turn in own),
        }
    return figures


if __name__ == "__main__":
    for name, values in measure().items():
        print(name, ", ".join(f"{figure} {value:.3g}" for figure, value in values.items()))
