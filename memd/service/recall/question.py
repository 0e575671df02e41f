"""What a query says beyond its words."""

from dataclasses import dataclass
from datetime import datetime

from memd.text.periods import Period, asks_when, named_periods
from memd.text.terms import terms

_MOST_PERIODS = 3


@dataclass(frozen=True)
class Question:
    text: str
    terms: frozenset[str]
    periods: list[Period]
    asks_when: bool


def read_question(query: str, now: datetime) -> Question:
    return Question(query, frozenset(terms(query)), named_periods(query, now)[:_MOST_PERIODS], asks_when(query))
