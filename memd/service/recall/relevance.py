"""Judges whether anything stored bears on a query at all. Ranking only says which memory is the least bad."""

import math
from itertools import compress

from memd.service.recall.candidates import TermStatistics
from memd.service.recall.pool import Match
from memd.service.recall.query import Query
from memd.service.recall.signals import nearness

# Scores below this are noise, unless the caller says otherwise.
DEFAULT_FLOOR = 0.25
# In a store of three memories every term is common. Rarity is judged as if there were this many more.
_IMAGINED_PASSAGES = 50


def relevance(matches: list[Match], query: Query, statistics: TermStatistics) -> float:
    """From 0 to 1: the score of the best result."""
    rarities = [_rarity(holders, statistics) for holders in statistics.holders]
    asked = sum(rarities) + statistics.absent
    # The more is stored, the closer the best chance match comes.
    enough = min(3.8, 2.5 + 0.25 * math.log(max(1, statistics.passages)))
    evidence = max(_evidence(match, query, rarities, asked, enough) for match in matches)
    return 1 / (1 + (1 / DEFAULT_FLOOR - 1) * math.exp(4 * (1 - evidence)))


def _rarity(holders: int, statistics: TermStatistics) -> float:
    """1 for a term that a single passage holds."""
    size = statistics.passages + _IMAGINED_PASSAGES
    return math.log1p(size / (max(1, holders) + 0.5)) / math.log1p(size / 1.5)


def _evidence(match: Match, query: Query, rarities: list[float], asked: float, enough_surprise: float) -> float:
    """1 is just enough to lift the best result to the floor."""
    memory = match.candidate
    found = sum(compress(rarities, memory.term_scores or ()))
    share, beyond_one = found / (asked or 1), max(0, found - 1)
    # One word in common is often chance. It has to count for more where the model cannot be asked.
    with_meaning = match.surprise / enough_surprise + 2.3 * max(0, share - 0.2) + 0.35 * beyond_one
    by_terms_alone = 5 * share + 0.4 * beyond_one
    evidence = match.readable * with_meaning + (1 - match.readable) * by_terms_alone
    is_in_period = nearness(memory.created_at, query.periods) == 1
    # A named subject says more, the less else the query asks for.
    by_subject = query.names(memory.subject) * (0.5 + 0.7 / max(1, query.term_count))
    return evidence + 0.8 * is_in_period + by_subject
