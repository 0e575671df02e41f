"""The numbers by which the judge knows a pair of memories. After a change here, run `make judge`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Sized
from itertools import chain, repeat
from typing import NamedTuple

from memd.judge.cues import REQUIREMENTS, SOFTWARE
from memd.judge.note import Note
from memd.models.calibration import Calibration
from memd.text.comparison import Verdict, compare, vocabulary
from memd.text.terms import terms

Features = dict[str, float]
Weigh = Callable[[set[str]], float]


def _terms_of(words: Iterable[str]) -> frozenset[str]:
    return frozenset(terms(" ".join(words)))


_FAMILIES = [_terms_of(family) for family in vocabulary.FAMILIES]
_SIDES = [_terms_of(side) for side in vocabulary.OPPOSITES]
_IN_A_FAMILY, _ON_A_SIDE = frozenset(chain(*_FAMILIES)), frozenset(chain(*_SIDES))
_MANY_VALUED = _terms_of(vocabulary.MANY_VALUED)
_ENVIRONMENTS = _terms_of(vocabulary.ENVIRONMENTS)
_DUTIES = _terms_of(vocabulary.DUTIES | vocabulary.ROLES)
_ITEMS = {f"after {item}" for item in vocabulary.NUMBERED_ITEMS}
_SOFTWARE = {f"after {name}" for name in SOFTWARE.split()}
_REQUIREMENTS = _terms_of(REQUIREMENTS.split())
_PARTS = re.compile("[a-z]{2,}")
_UNRELATED = Verdict("distinct", "they are about different things")
# What a neighbour is measured against when it has too few rivals: the values of an unrelated one.
_BACKGROUND = {"closeness": 0.2, "likeness": 0.05, "shared": 0.5}


class Pair(NamedTuple):
    older: Note
    newer: Note
    # Of their vectors: 0 for unrelated texts and 1 for equal ones, whatever the model.
    closeness: float
    # How far the model reads both, from 0 to 1.
    readable: float
    by_rules: Verdict


def pair_up(older: Note, newer: Note, cosine: float, calibration: Calibration) -> Pair:
    closeness = (cosine - calibration.unrelated) / (1 - calibration.unrelated)
    readable = min(calibration.readable_share(note.text) for note in (older, newer))
    by_rules = _UNRELATED if _is_beyond_rules(older, newer) else compare(older.reading, newer.reading)
    return Pair(older, newer, closeness, readable, by_rules)


def _is_beyond_rules(old: Note, new: Note) -> bool:
    """The rules are slow, and in long texts that share so little they are wrong more often than right."""
    most_terms, least_share = (12, 0.35) if old.is_prose or new.is_prose else (10, 0.25)
    is_long = len(old.terms | new.terms) > most_terms
    return is_long and len(old.terms & new.terms) < least_share * max(len(old.terms), len(new.terms))


def describe(pairs: Sequence[Pair]) -> list[Features]:
    """For the pairs of one memory with each of its neighbours.

    A term that many of the neighbours share says little. Judging rarity among them, and not in the whole store,
    gives the same features whatever the store's size.
    """
    holders = Counter(chain(*(note.terms for note in {note for pair in pairs for note in pair[:2]})))

    weights = {term: (count - 1) ** -0.5 for term, count in holders.items() if count > 2}

    def weigh(some: set[str]) -> float:
        return math.fsum(map(weights.get, some, repeat(1)))

    described = [
        _overlap(pair.older, pair.newer, weigh, holders)
        | _particulars(pair.older, pair.newer)
        | _parallels(pair.older, pair.newer)
        | _announcement(pair.older, pair.newer, weigh)
        | _small_edit(pair)
        | {"closeness": pair.closeness, "readable": pair.readable, "meaning": pair.closeness * pair.readable}
        for pair in pairs
    ]
    for name, background in _BACKGROUND.items():
        values = [features[name] for features in described]
        for place, features in enumerate(described):
            rivals = [*sorted(values[:place] + values[place + 1 :], reverse=True), *[background] * 3]
            features[f"{name}_lead"] = values[place] - rivals[0]
            features[f"{name}_lead_over_third"] = values[place] - rivals[2]
    return described


def _share(part: set[str], within: set[str], weigh: Weigh = len) -> float:
    return weigh(part & within) / weigh(part) if part else 0


def _size(some: Sized) -> float:
    return math.log1p(len(some))


def _overlap(old: Note, new: Note, weigh: Weigh, holders: Counter[str]) -> Features:
    """Whether the two are about one thing."""
    shared = old.words & new.words
    of_new, of_old = _share(new.words, old.words, weigh), _share(old.words, new.words, weigh)
    return {
        "shared": math.log1p(weigh(shared)),
        "shared_with_no_other": _size([term for term in shared if holders[term] == 2]),
        "likeness": math.sqrt(of_new * of_old),
        "share_of_new": of_new,
        "share_of_old": of_old,
        "share_of_new_first_sentence": _share(new.first_sentence, old.terms, weigh),
        "share_of_old_first_sentence": _share(old.first_sentence, new.terms, weigh),
        "share_of_new_opening": _share(new.opening, old.terms, weigh),
        "share_of_old_opening": _share(old.opening, new.terms, weigh),
        "shared_phrases": _size(old.phrases & new.phrases),
        "share_of_phrases": len(old.phrases & new.phrases) / max(1, min(len(old.phrases), len(new.phrases))),
        "new_length": _size(new.terms),
        "old_length": _size(old.terms),
        # 0 for an ordinary note. Beyond that length, what two texts share by chance grows fast.
        "both_long": math.log(max(1, min(len(old.terms), len(new.terms)) / 32)),
        "same_kind": old.kind == new.kind,
        "old_is_error": old.kind == "error",
        "new_is_error": new.kind == "error",
        "new_is_preference": new.kind == "preference",
    }


def _particulars(old: Note, new: Note) -> Features:
    """Which identifiers, names and values stay, come and go."""
    features: Features = {}
    old_values, new_values = set(old.values), set(new.values)
    for name, kept, added, gone in (
        ("identifiers", *_kept_added_gone(old.identifiers, new.identifiers, old.spellings, new.spellings)),
        ("names", *_kept_added_gone(old.names, new.names, old.spellings, new.spellings)),
        ("values", *_kept_added_gone(old_values, new_values, old_values, new_values)),
    ):
        features |= {f"{name}_kept": _size(kept), f"{name}_added": _size(added), f"{name}_gone": _size(gone)}
        features[f"{name}_exchanged"] = bool(added and gone)
    roles_added = {role for value, roles in new.values.items() if value not in old.values for role in roles}
    roles_gone = {role for value, roles in old.values.items() if value not in new.values for role in roles}
    added, gone = new.words - old.words, old.words - new.words
    return features | {
        "value_swapped": _size(roles_added & roles_gone),
        "value_rivalled": _size(roles_added & set().union(*old.values.values())),
        "item_renumbered": bool(roles_added & roles_gone & _ITEMS),
        "version_swapped": bool(roles_added & roles_gone & _SOFTWARE),
        "both_name_a_requirement": bool(_REQUIREMENTS & old.words and _REQUIREMENTS & new.words),
        "alternative_named": not _IN_A_FAMILY.isdisjoint(added)
        and any(family & added and family & old.words for family in _FAMILIES),
        "opposite_named": not (_ON_A_SIDE.isdisjoint(added) or _ON_A_SIDE.isdisjoint(gone))
        and any(side & added and _SIDES[place ^ 1] & gone for place, side in enumerate(_SIDES)),
        "other_environment": bool(_ENVIRONMENTS & added and _ENVIRONMENTS & gone),
        "both_name_a_duty": bool(_DUTIES & old.words and _DUTIES & new.words),
    }


def _kept_added_gone(
    old: set[str], new: set[str], all_of_old: set[str], all_of_new: set[str]
) -> tuple[set[str], set[str], set[str]]:
    return (old | new) & all_of_old & all_of_new, new - all_of_old, old - all_of_new


def _parallels(old: Note, new: Note) -> Features:
    """Whether one thing has taken another's place in the same frame: "the sales table" and "the stock table".

    Early in a note that makes it about another thing. Later, it is more often a new value.
    """
    features: Features = {}
    for side, step in (("before", 1), ("after", -1)):
        own, other = _beside_own_word(old, new, step), _beside_own_word(new, old, step)
        places = [max(own[word], other[word]) for word in own.keys() & other.keys()]
        features |= {f"swaps_{side}": _size(places), f"early_swap_{side}": 1 / (1 + min(places)) if places else 0}
    for name, note, counterpart in (("old", old, new), ("new", new, old)):
        is_shared = [word in counterpart.terms for word in note.first_words]
        features[f"{name}_opens_with_own_words"] = math.log1p([*is_shared, True].index(True))
        features[f"{name}_opens_with_shared_words"] = math.log1p([*is_shared, False].index(False))
    gone, added = (
        {part for identifier in one.identifiers - other.spellings for part in _PARTS.findall(identifier)}
        for one, other in ((old, new), (new, old))
    )
    return features | {"kindred_identifiers": _size(gone & added)}


def _beside_own_word(note: Note, other: Note, step: int) -> dict[str, int]:
    """The words next to one that the other note lacks, each with the first place of such a word."""
    words = note.first_words
    return {
        words[place + step]: place
        for place in reversed(range(len(words)))
        if words[place] not in other.terms and 0 <= place + step < len(words)
    }


def _announcement(old: Note, new: Note, weigh: Weigh) -> Features:
    """Whether the new one tells of a change, and whether that is a change to what the old one says."""
    replaced = new.given_up & old.terms - old.given_up
    return {f"cue_{name}": min(2, count) for name, count in new.cues.items()} | {
        "opens_with_change": bool(new.first_cues["change"] or new.first_cues["ending"]),
        "opens_with_addition": bool(new.first_cues["addition"]),
        "old_opens_with_change": bool(old.first_cues["change"] or old.first_cues["ending"]),
        "old_has_addition": bool(old.cues["addition"] or old.cues["contrast"]),
        "changes_beyond_old": min(2, max(0, new.changes - old.changes)),
        "chattiness": math.log1p(min(old.cues["chat"], new.cues["chat"])),
        "old_chattiness": math.log1p(old.cues["chat"]),
        "both_negate": bool(old.cues["negation"] and new.cues["negation"]),
        "negation_differs": bool(old.cues["negation"]) != bool(new.cues["negation"]),
        "first_negation_differs": bool(old.first_cues["negation"]) != bool(new.first_cues["negation"]),
        "share_of_announcement": max((_share(each, old.terms, weigh) for each in new.announcements), default=0),
        "gives_up_old_words": math.log1p(weigh(replaced)),
        "share_of_given_up": _share(new.given_up, old.terms, weigh),
        "gives_up_old_value": any(term[0].isdigit() for term in replaced),
        "gives_up_other_value": any(term[0].isdigit() for term in new.given_up - old.terms),
        "keeps_what_old_gave_up": math.log1p(weigh(old.given_up & new.terms - new.given_up)),
    }


def _small_edit(pair: Pair) -> Features:
    """What matters between one-liners: the word rules' verdict, and whether it rests on more than a label."""
    old, new = pair.older, pair.newer
    has_label = (old.label or new.label) and pair.by_rules is not _UNRELATED
    without_labels = compare(old.body, new.body) if has_label else pair.by_rules
    added, gone = new.words - old.words, old.words - new.words
    return {
        "rules_see_change": pair.by_rules.relation == "changed",
        "rules_see_change_without_labels": without_labels.relation == "changed",
        "rules_see_repeat_without_labels": without_labels.relation == "same",
        "same_label": old.label is not None and old.label == new.label,
        "other_label": None not in (old.label, new.label) and old.label != new.label,
        "one_label": (old.label is None) != (new.label is None),
        "share_without_labels": max(_share(old.body_terms, new.body_terms), _share(new.body_terms, old.body_terms)),
        "length_without_labels": _size(old.body_terms | new.body_terms),
        "words_added": _size(added),
        "words_gone": _size(gone),
        "only_values_differ": not added and not gone and old.terms != new.terms,
        "shares_many_valued_verb": bool(_MANY_VALUED & old.words & new.words),
        "reassigned": bool(_DUTIES & old.words and new.changes),
        "redone": any(word.startswith("re") and word[2:].lstrip("-") in old.spellings for word in new.spellings),
    }
