"""Real sentences in bulk, with no download: those of the docstrings and comments of the installed Python code."""

import random
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy

_PROSE = re.compile(r'"""(.*?)"""|((?:^[ \t]*#[^\n]*\n)+)', re.DOTALL | re.MULTILINE)
_BREAK = re.compile(r"(?<=[a-z)][.?!])\s+|\n\s*\n")
_WORD = re.compile(r"[A-Za-z]+[,.]?")
_QUERY_WORDS = 10


def sentences() -> list[str]:
    """Distinct ones of 6 to 40 words, in a fixed random order."""
    found = {}
    for sentence in _all_sentences():
        words = sentence.split()
        is_prose = sum(bool(_WORD.fullmatch(word)) for word in words) >= 0.7 * len(words)
        if 6 <= len(words) <= 40 and is_prose and sentence.isprintable():
            found[" ".join(re.findall(r"\w+", sentence.lower()))] = sentence
    ordered = sorted(found.values())
    random.Random(0).shuffle(ordered)
    return ordered


def as_query(sentence: str) -> str:
    return " ".join(sentence.split()[:_QUERY_WORDS])


def _all_sentences() -> Iterator[str]:
    folders = {Path(sysconfig.get_path("stdlib")), Path(numpy.__file__).parent.parent}
    for path in sorted({path for folder in folders for path in folder.rglob("*.py")}):
        for docstring, comment in _PROSE.findall(path.read_text(encoding="utf-8", errors="ignore")):
            for sentence in _BREAK.split(docstring or comment.replace("#", " ")):
                yield " ".join(sentence.split())


if __name__ == "__main__":
    print(*sentences(), sep="\n")
