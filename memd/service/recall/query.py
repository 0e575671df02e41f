"""What a query says beyond its words."""

import re
from datetime import datetime

from memd.text.periods import named_periods, without_periods
from memd.text.terms import term_counts, terms

_MOST_PERIODS = 3
_MOST_NAMES = 20
# What is left of a question that only names a time, beside the stop words.
_ASKS_WHAT_HAPPENED = re.compile(
    r"\b(?:happen\w*|done|go(?:ing)? on|went on|work(?:ed|ing)?|chang(?:ed|es)|decided?|learn(?:ed|t)?|discuss\w*"
    r"|talk\w*|any(?:thing)?|everything|things?|new|notes?|memories|show|list|tell|summar\w+|recap|remember)\b"
    r"|发生|[做干]|事情?|什么|哪?些|总结|以来|至今|[有到至]",
    re.IGNORECASE,
)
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
    return rest if names and terms(rest) else query


class Query:
    def __init__(self, text: str, now: datetime) -> None:
        self.text = text
        self.periods = named_periods(text, now)[:_MOST_PERIODS]
        topic = without_periods(text) if self.periods else text
        self.names_only_time = bool(self.periods) and not terms(_ASKS_WHAT_HAPPENED.sub(" ", topic))
        self.all_terms = self.terms = list(term_counts(text))
        # The terms that count against a memory that lacks them. It need not spell out the time when it was stored.
        self.expected_terms = set(term_counts(topic)) if self.periods else set(self.terms)
        if self.names_only_time:
            self.terms = [term for term in self.terms if term not in self.expected_terms]
            self.expected_terms = set(self.terms)
