"""What a query says beyond its words."""

from datetime import datetime

from memd.text.periods import named_periods
from memd.text.terms import terms

_MOST_PERIODS = 3


class Question:
    def __init__(self, query: str, now: datetime) -> None:
        self.periods = named_periods(query, now)[:_MOST_PERIODS]
        self._terms = set(terms(query))
        self._named: dict[str, float] = {}

    def names(self, subject: str | None) -> float:
        """How much of a subject's name is in the query."""
        if subject is None:
            return 0
        if subject not in self._named:
            parts = set(terms(subject))
            self._named[subject] = len(parts & self._terms) / max(1, len(parts))
        return self._named[subject]
