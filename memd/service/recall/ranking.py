"""Scores the pool. Each signal is a part of a memory's total, on a scale where a perfect match has 1.

No signal is measured against the best match, so a total means the same whatever the query and the store.
docs/reference/benchmarks.md has what each one earns.
"""

from collections.abc import Sequence

import numpy as np

from memd.service.recall.pool import Pool, Scores
from memd.service.recall.query import Query
from memd.service.recall.retriever import REACH
from memd.text.passages import ONLY_ASKS
from memd.text.periods import Period

# By the name of the signal, its part for each memory of the pool.
Signals = dict[str, Scores]

# Scores below this are noise, unless the caller says otherwise.
DEFAULT_FLOOR = 0.25
# The total that has that score. The best match for a question about nothing stored is seldom higher.
_TOTAL_AT_FLOOR = 0.218
_STEEPNESS = 3.5
# The usual constant of reciprocal rank fusion.
_RRF_K = 60
# A turn leans on those before it more than on those after it.
_WEIGHTS_AROUND = np.array([1, 1, 1, 0.7, 0.6])
_DAY_SECONDS = 86400
_NOTES_BEFORE_TURNS = 3
_SHARE_TO_PASS_A_TURN = 0.35


def as_score(total: float) -> float:
    """From 0 to 1. It rises fastest where a match by chance gives way to a real one."""
    odds = DEFAULT_FLOOR / (1 - DEFAULT_FLOOR) * (max(0, total) / _TOTAL_AT_FLOOR) ** _STEEPNESS
    return float(odds / (1 + odds))


def as_total(score: float) -> float:
    odds = score / max(1e-9, 1 - score)
    return float(_TOTAL_AT_FLOOR * (odds * (1 - DEFAULT_FLOOR) / DEFAULT_FLOOR) ** (1 / _STEEPNESS))


def totals(signals: Signals) -> Scores:
    return np.asarray(sum(signals.values()))


def own_signals(pool: Pool, query: Query) -> Signals:
    """The signals that need no other memory."""
    fields, fit = pool.fields, pool.keywords + pool.meaning
    is_turn = fields.conversation != 0
    if query.names_only_time:
        signals = {
            # Only for a text that spells the whole time out.
            "keywords": 0.3 * np.minimum(1, pool.term_shares.sum(axis=1)) ** 3,
            "period": np.where(fields.is_episode, 0.35, 0.4) * (_nearness(fields.created_at, query.periods) == 1),
        }
        fit = totals(signals)
    else:
        # A vector of many words is near to none of them. BM25 has its own allowance for length.
        detail = np.clip(np.log1p(fields.length) - 2.2, -0.7, 2) * pool.readable * ~is_turn
        signals = {
            "keywords": pool.keywords,
            "meaning": pool.meaning,
            # Of two that match in part, the one that says more is likelier to hold the answer.
            "detail": 0.1 * detail * fit * np.maximum(0, 1 - fit),
            # A named subject says more, the less else the query asks for.
            "subject": (0.18 + 0.12 / max(1, len(query.terms)) ** 2) * pool.named,
        }
        if query.periods:
            # The right time does not make a match of what is about something else.
            signals["period"] = 0.38 * _nearness(fields.created_at, query.periods) * np.minimum(1, fit / 0.15) ** 2
    return signals | {
        # A question matches a query well, and answers nothing. In a conversation, its reply is lifted too.
        "question": -fit * np.where(is_turn, 0.05 * (fields.asking > 0), 0.12 * (fields.asking == ONLY_ASKS)),
        # This only breaks near-ties.
        "importance": 0.06 * fit * (fields.importance - 0.5),
        "confidence": -0.3 * fit * (1 - fields.confidence),
    }


def by_signals(pool: Pool, query: Query) -> Signals:
    signals = own_signals(pool, query)
    if pool.has_conversations and not query.names_only_time:
        signals |= _conversation_signals(pool)
    return signals


def _conversation_signals(pool: Pool) -> Signals:
    """A turn is read with those around it. They add only what the turn lacks by itself, so that being part of a
    conversation is no advantage over a memory that stands alone."""
    fit, around = pool.keywords + pool.meaning, pool.neighbours()
    before = around[:, REACH - 1]
    shares = (pool.term_shares[around] * ((around >= 0) * _WEIGHTS_AROUND)[:, :, None]).max(axis=1).sum(axis=1)
    conversations, its = np.unique(pool.fields.conversation, return_inverse=True)
    best_in = np.zeros(len(conversations))
    np.maximum.at(best_in, its, fit)
    return {
        "neighbours": 0.24 * (shares - pool.term_shares.sum(axis=1)),
        "reply": 0.21 * fit[before] * ((before >= 0) & (pool.fields.asking[before] > 0)),
        "session": 0.3 * (best_in[its] - fit) * (pool.fields.conversation != 0),
    }


def by_reciprocal_ranks(pool: Pool) -> Signals:
    """Ranks have no scale, so the best memory is given the best fit of the pool."""
    signals = {}
    for name, part, weight in (
        ("keywords", pool.keywords, 1 - pool.vector_weight),
        ("meaning", pool.meaning, pool.vector_weight),
    ):
        ranks = np.argsort(np.lexsort((pool.fields.position, -part / np.maximum(weight, 1e-9)))) + 1
        signals[name] = weight * (part > 0) / (_RRF_K + ranks)
    factor = (pool.keywords + pool.meaning).max() / (totals(signals).max() or 1)
    return {name: part * factor for name, part in signals.items()}


def by_cross_encoder(size: int, places: Sequence[int], logits: Sequence[float]) -> Scores:
    """One more signal, because the cross-encoder knows nothing of dates, subjects or sessions. The memories that it has
    not read get the least that it gave."""
    # Its logits run from about -11 to 11, and tell most around the middle.
    verdicts = 0.35 * (1 / (1 + np.exp(-np.array(logits) / 4)) - 0.15)
    part = np.full(size, verdicts.min())
    part[list(places)] = verdicts
    return part


def keep_turns_in_their_place(pool: Pool, signals: Signals) -> None:
    if pool.has_episodes:
        _keep_turns_below_notes(pool, signals)
        _keep_captured_questions_below_answers(pool, signals)


def _keep_turns_below_notes(pool: Pool, signals: Signals) -> None:
    """Of thousands of turns, a few match anything well, and nothing says when one is out of date. So a turn gives way
    to each of the best notes, unless that is far weaker."""
    signals.pop("turn", None)
    total = totals(signals)
    ceiling = np.full(len(total), np.inf)
    for note in np.sort(total[~pool.fields.is_episode & (total >= _TOTAL_AT_FLOOR)])[::-1][:_NOTES_BEFORE_TURNS]:
        ceiling[pool.fields.is_episode & (_SHARE_TO_PASS_A_TURN * total <= note)] = note
    if (is_lowered := total >= ceiling).any():
        # They keep their order, and stay above the floor.
        lowered = np.maximum(np.minimum(ceiling, total) * (0.97 + 0.02 * np.tanh(total)), _TOTAL_AT_FLOOR)
        signals["turn"] = (lowered - total) * is_lowered


def _keep_captured_questions_below_answers(pool: Pool, signals: Signals) -> None:
    """A question that was asked before matches itself better than any answer can."""
    is_question = (pool.fields.asking == ONLY_ASKS) & pool.fields.is_episode
    if is_question.any():
        total = totals(signals)
        answers = np.sort(total[~is_question & (total >= _TOTAL_AT_FLOOR)])[-3:]
        if len(answers):
            lowered = np.minimum(0, 0.99 * answers[0] - total) * is_question
            signals["question"] = signals.get("question", 0) + lowered


def _nearness(moments: Scores, periods: list[Period]) -> Scores:
    """1 inside a period. It falls slowly after the end, because things are told after they happen."""
    nearness = np.zeros(len(moments))
    for start, end in ((period.start.timestamp(), period.end.timestamp()) for period in periods):
        days_away = np.where(moments < start, start - moments, np.abs(moments - end) / 7) / _DAY_SECONDS
        nearness = np.maximum(nearness, np.where((start <= moments) & (moments < end), 1, 0.7 * np.exp(-days_away)))
    return nearness
