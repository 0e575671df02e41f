"""What a query says beyond its words."""

import re
from datetime import datetime

from memd.text.periods import named_periods
from memd.text.terms import terms

_MOST_PERIODS = 3
_MOST_NAMES = 20
_CAPITALISED = re.compile(r"\b[A-ZÀ-Þ]\w+(?: [A-ZÀ-Þ]\w+)*")


def possible_names(query: str) -> list[str]:
    """Its capitalised words, alone and in runs, the longest first."""
    runs = _CAPITALISED.findall(query)[:_MOST_NAMES]
    # A run may begin with the sentence's first word, which is capitalised whatever it is.
    names = {name for run in runs for name in (run, run.partition(" ")[2], *run.split()) if name}
    return sorted(names, key=len, reverse=True)


def without_names(query: str, names: list[str]) -> str:
    """A name pulls a vector towards everything said by or to that person, whatever its topic."""
    rest = query
    for name in names:
        rest = re.sub(rf"\b{re.escape(name)}(?:['’]s)?\b", "", rest)
    return rest if terms(rest) else query


class Query:
    def __init__(self, query: str, now: datetime) -> None:
        self.periods = named_periods(query, now)[:_MOST_PERIODS]
        self._terms = set(terms(query))
        self.term_count = len(self._terms)
        self._named: dict[str, float] = {}

    def names(self, subject: str | None) -> float:
        """How much of a subject's name is in the query."""
        if subject is None:
            return 0
        if subject not in self._named:
            parts = set(terms(subject))
            self._named[subject] = len(parts & self._terms) / max(1, len(parts))
        return self._named[subject]
