"""Whether two claims about one subject give one attribute different values.

`gone` holds the roots that only the old claim has, and `added` those that only the new one has.
"""

from memd.text.comparison import vocabulary
from memd.text.comparison.claims import LIGHT, PRONOUNS, Claim
from memd.text.comparison.words import is_participle, roots_of

_MANY_VALUED = roots_of(vocabulary.MANY_VALUED)
_NUMBERED_ITEMS = roots_of(vocabulary.NUMBERED_ITEMS)
_DATES = roots_of(vocabulary.DATES)
_ENVIRONMENTS = roots_of(vocabulary.ENVIRONMENTS)
_MEANS = frozenset({"by", "with", "via", "as", "to"})
_FAMILY = {root: number for number, family in enumerate(vocabulary.FAMILIES) for root in roots_of(family)}


def other_value(old: Claim, new: Claim, gone: set[str], added: set[str]) -> str | None:
    if old.is_event or new.is_event or any(word.key in ("also", "too") for word in new.words):
        return None
    if _names_a_case(old, gone) and _names_a_case(new, added):
        return None
    if _numbers(old, gone) and _numbers(new, added):
        return "a number differs" if _numbers_clash(old, new, gone, added) else None
    if old.is_negated or (_is_many_valued(old, gone) and not new.change) or _is_many_valued(new, added):
        return None
    old_families, new_families = ({_FAMILY[root] for root in roots & _FAMILY.keys()} for roots in (gone, added))
    if old_families & new_families:
        is_reworded = new.is_update or _slots(old, gone) == 1 or _slots(new, added) == 1
        return "a value differs" if is_reworded or old_families == new_families else None
    names_no_attribute = old.roots.keys() - gone - {"prefer"} <= LIGHT
    if names_no_attribute and bool(old_families) != bool(new_families) and _is_a(old, gone) and _is_a(new, added):
        return "a value differs"  # No list of occupations is complete.
    if (old_families or new_families) and names_no_attribute and not new.change:
        return None  # "We use React" and "we use Sentry"
    if old_families and new_families and new.is_update:
        return None
    if new.is_update:
        return "it announces a change" if _updates_same_attribute(old, new, gone, added) else None
    if _slots(old, gone) == _slots(new, added) == 1 and _fill_same_slot(old, new, gone, added):
        return "a value differs"
    return None


def _is_a(claim: Claim, roots: set[str]) -> bool:
    """Whether these words follow "is a"."""
    before = [word.key for word in claim.words[: _first(claim, roots)] if word.key != "now"]
    return before[-2:] in (["is", "a"], ["is", "an"])


def _names_a_case(claim: Claim, roots: set[str]) -> bool:
    """Rules "for uploads" and "for downloads", or "in staging" and "in production", cover different cases."""
    for root in roots:
        at = claim.roots[root]
        if claim.words[at].kind != "number" and root not in _DATES:
            link = claim.link_before(at)
            if link in vocabulary.SCOPING_LINKS or (link and root in _ENVIRONMENTS and len(roots) > 1):
                return True
    return False


def _numbers(claim: Claim, roots: set[str]) -> set[str]:
    numbers = {root for root in roots if claim.words[claim.roots[root]].kind == "number"}
    return numbers and numbers | (roots & _DATES) | (roots & {"am", "pm"})


def _numbers_clash(old: Claim, new: Claim, gone: set[str], added: set[str]) -> bool:
    old_numbers, new_numbers = _numbers(old, gone), _numbers(new, added)
    if any(old.roots[root] and old.words[old.roots[root] - 1].root in _NUMBERED_ITEMS for root in old_numbers):
        return False
    shared = old.roots.keys() - gone - LIGHT
    if gone == old_numbers or added == new_numbers:
        return bool(shared) or (gone == old_numbers and added == new_numbers)
    if new.is_update:
        return bool(shared)
    # Other words differ too. They may be a unit or a month beside the number, but not another attribute.
    is_one_value = _slots(old, gone) == 1 and len(gone - old_numbers) == 1
    return is_one_value and len(added - new_numbers) == 1 and not _is_many_valued(old, gone) and bool(shared)


def _slots(claim: Claim, roots: set[str]) -> int:
    """How many separate stretches of the text these words fill."""
    slots, is_inside = 0, False
    for word in claim.words:
        if word.root in roots:
            slots += not is_inside
            is_inside = True
        elif word.kind != "name" and word.key != "of":
            is_inside = False
    return slots


def _first(claim: Claim, roots: set[str]) -> int:
    return min(claim.roots[root] for root in roots)


def _is_many_valued(claim: Claim, roots: set[str]) -> bool:
    first = _first(claim, roots)
    is_passive = any(map(is_participle, claim.verb_group))
    link = claim.link_before(first)
    if (first and claim.words[first - 1].kind == "number") or (is_passive and link in _MEANS):
        return False  # A unit, the one who does it, or the way it is done.
    object_start = claim.verb + len(claim.verb_group)
    shares_object = any(object_start <= at < first for at in claim.roots.values())
    if link and shares_object and "has" not in claim.roots:
        return False  # What differs is how or where. But one can have a meeting on many days.
    return any((word.root in _MANY_VALUED and word.kind == "word") or word.key == "can" for word in claim.verb_group)


def _own_verb(claim: Claim, roots: set[str]) -> bool:
    """Whether the verb itself is among the words that differ."""
    group = [word for word in claim.verb_group if word.key != "now"]
    if not group or group[-1].root not in roots or group[-1].kind != "word":
        return False
    return group[0].kind not in ("be", "past") or is_participle(group[-1])


def _updates_same_attribute(old: Claim, new: Claim, gone: set[str], added: set[str]) -> bool:
    if _own_verb(old, gone) and _own_verb(new, added):
        return False
    if old.roots.keys() - gone - LIGHT:
        return _slots(old, gone) <= 2
    # Only the person is shared, so the verbs must fit each other.
    verb = old.verb_group[-1].root if old.verb_group else ""
    if new.change:
        return verb in (("live", "in") if new.change in ("move", "reloc") else ("use", "prefer"))
    return [word.root for word in old.verb_group] == [word.root for word in new.verb_group if word.key != "now"]


def _fill_same_slot(old: Claim, new: Claim, gone: set[str], added: set[str]) -> bool:
    old_at, new_at = _first(old, gone), _first(new, added)
    if _own_verb(old, gone) or _own_verb(new, added):
        return False  # "Logs are rotated" and "logs are encrypted" are two attributes.
    links = {old.link_before(old_at), new.link_before(new_at)}
    if len(links) > 1 and not links <= _MEANS | {"in", "on", "at"}:
        return False
    old_word, new_word = old.words[old_at], new.words[new_at]
    is_like_for_like = (old_word.kind == "word") == (new_word.kind == "word")
    if old.verb == 0 and old_at <= 3 and old.verb_group[-1].key not in ("use", "prefer"):
        # A command about another thing adds a rule; one that ends differently changes it.
        return bool(old.link_before(old_at))
    attribute = old.roots.keys() - gone - LIGHT - {"prefer"}
    if old.subject <= PRONOUNS and not attribute:
        # "The user is X" names no attribute, so only two names are taken for alternatives.
        return old_word.kind != "word" and new_word.kind != "word"
    return is_like_for_like or bool(attribute - {"work"})
