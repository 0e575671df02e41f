"""The signals that rank a memory. Each is a part of its score, on a scale where a perfect match has 1.

docs/reference/benchmarks.md measures what each one earns.
"""

import math
from datetime import datetime

from memd.service.recall.pool import Match, Pool
from memd.service.recall.query import Query
from memd.text.periods import Period

# How many turns to each side count as a turn's neighbours.
REACH = 2
_DAY_SECONDS = 86400


def own_signals(match: Match, query: Query) -> dict[str, float]:
    """The signals that need no other memory."""
    memory, fit = match.candidate, match.fit
    return {
        "keywords": (1 - match.vector_weight) * match.keywords,
        "meaning": match.vector_weight * match.meaning,
        "period": 0.45 * nearness(memory.created_at, query.periods),
        "subject": 0.2 * query.names(memory.subject),
        # A question matches a query well, and answers nothing. In a conversation, its reply is lifted instead.
        "question": -0.12 * fit * (not memory.is_turn and memory.text.rstrip().endswith(("?", "？"))),
        # These two only break near-ties.
        "importance": 0.06 * fit * (memory.importance - 0.5),
        "strength": -0.03 * fit * (1 - memory.strength),
        "confidence": -0.3 * fit * (1 - memory.confidence),
    }


def conversation_signals(match: Match, pool: Pool, best_in_session: float) -> dict[str, float]:
    """A turn is read with those around it. They add only what the turn lacks by itself, so that being part of a
    conversation is no advantage over a memory that stands alone."""
    before = pool.before(match)
    asked = before.fit if before and any(mark in before.candidate.text for mark in "?？") else 0
    return {
        "neighbours": 0.22 * max(0, pool.keywords_across(pool.around(match, REACH)) - match.keywords),
        "reply": 0.2 * asked,
        "session": 0.3 * (best_in_session - match.fit),
    }


def nearness(moment: datetime, periods: list[Period]) -> float:
    """1 inside a period. It falls slowly after the end, because things are told after they happen."""
    if not periods:
        return 0

    def to(period: Period) -> float:
        if moment < period.start:
            return 0.7 * math.exp((moment - period.start).total_seconds() / _DAY_SECONDS)
        if moment >= period.end:
            return 0.7 * math.exp((period.end - moment).total_seconds() / (7 * _DAY_SECONDS))
        return 1

    return max(map(to, periods))
