"""What to do about each neighbour of a memory, by the word rules and by how sure the network is."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from memd.judge.features import Features, Pair, describe
from memd.judge.network import Chances, Network
from memd.text.secrets import holds_mark, marks_in
from memd.text.terms import may_be_english, terms

# The thresholds are chances, chosen by cross-validation over the projects of the fitting data.
_REPEAT = 0.27
DISPUTE = 0.57
# A few words give the network little to go by, and it is too sure of them.
_REPEAT_OF_FEW_WORDS = 0.6
_DISPUTE_OF_FEW_WORDS = 0.7
_FEW_TERMS = 8
# The word rules are right about most tidy one-liners, so their conflicts need less support.
_DISPUTE_BY_RULES = 0.3
# Enough to bring a newer memory along in recall, whatever the query. It may come second.
LIKELY = 0.3
# Enough to put the newer first when both match the query about as well.
_POSSIBLE = 0.08
# Two texts of this length, such as summaries of two days, each hold many facts. One stands for the other only if they
# are largely alike. Few such pairs are in the fitting data.
_MANY_FACTS_CHARACTERS = 450
_LARGELY_ALIKE = 0.5
# Of the pairs in the fitting data that are not "neither", one in forty has a lower chance than this.
_WORTH_A_SECOND_LOOK = 0.02


class Doubt(NamedTuple):
    """What the first look leaves for the second."""

    chances: Chances
    is_short: bool
    # The reason, should the newer memory turn out to replace the older.
    sign_of_change: str


class Verdict(NamedTuple):
    # Only the word rules say "same", which merges.
    relation: Literal["same", "repeats", "replaces", "neither"]
    confidence: float = 1
    is_dispute: bool = False
    # A fixed phrase, which never quotes the texts.
    reason: str = ""
    # Set if the entailment model may know better.
    doubt: Doubt | None = None


def judge(pairs: Sequence[Pair], network: Network) -> list[Verdict]:
    """For the pairs of one memory with each of its neighbours."""
    if not pairs:
        return []
    described = describe(pairs)
    chances = network.chances(described)
    return [_verdict(*each, network) for each in zip(pairs, described, chances, strict=True)]


def _verdict(pair: Pair, features: Features, chances: Chances, network: Network) -> Verdict:
    if pair.by_rules.relation == "same":
        if holds_mark(pair.newer.text):
            return Verdict("repeats", reason="it says the same, but what was redacted may differ")
        return Verdict("same", reason=pair.by_rules.reason)
    holds_many_facts = min(len(pair.older.text), len(pair.newer.text)) >= _MANY_FACTS_CHARACTERS
    if holds_many_facts and features["likeness"] < _LARGELY_ALIKE:
        return Verdict("neither")
    if pair.by_rules.relation == "changed":
        support = chances.replaces
        if features["only_values_differ"]:
            # Among many earlier values of one fact none stands out, so the pair is also judged by itself.
            support = max(support, network.chances(describe([pair]))[0].replaces)
        if support >= _DISPUTE_BY_RULES:
            return Verdict("replaces", max(support, DISPUTE), True, pair.by_rules.reason)
    # A path is many terms and much of a short note's vector, but two notes on one file need not be one fact.
    # So it is with the mark of a secret.
    marks = marks_in(pair.older.text) | marks_in(pair.newer.text)
    incidental = set(terms(" ".join(pair.older.paths & pair.newer.paths | marks)))
    old, new = pair.older.terms - incidental, pair.newer.terms - incidental
    is_short = max(len(old), len(new)) <= _FEW_TERMS
    too_few = min(len(old), len(new)) / 2 if is_short else 0
    if incidental and len(old & new) <= too_few and not pair.newer.changes:
        return Verdict("neither")
    doubt = Doubt(chances, is_short, _sign_of_change(features))
    return by_chances(doubt)._replace(doubt=doubt if is_doubtful(pair.older.text, pair.newer.text, chances) else None)


def is_doubtful(older: str, newer: str, chances: Chances) -> bool:
    return 1 - chances.neither >= _WORTH_A_SECOND_LOOK and may_be_english(older) and may_be_english(newer)


def by_chances(doubt: Doubt) -> Verdict:
    chances, is_short, sign_of_change = doubt
    # Folding a correction into what it corrects would hide one of them.
    if chances.repeats >= (_REPEAT_OF_FEW_WORDS if is_short else _REPEAT) and chances.replaces < LIKELY:
        return Verdict("repeats", chances.repeats, reason="it says the same in other words")
    if chances.replaces >= _POSSIBLE:
        is_dispute = chances.replaces >= (_DISPUTE_OF_FEW_WORDS if is_short else DISPUTE)
        return Verdict("replaces", chances.replaces, is_dispute, sign_of_change)
    return Verdict("neither", chances.neither)


def _sign_of_change(features: Features) -> str:
    if features["share_of_announcement"] or features["gives_up_old_words"]:
        return "it tells of a change to the same thing"
    if features["value_swapped"]:
        return "a value differs"
    return "it says something else about the same thing"
