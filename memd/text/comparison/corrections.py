"""Whether one claim corrects another."""

from memd.text.comparison import vocabulary
from memd.text.comparison.claims import Claim
from memd.text.comparison.words import roots_of

_MANY_VALUED = roots_of(vocabulary.MANY_VALUED)
_NUMBERED_ITEMS = roots_of(vocabulary.NUMBERED_ITEMS)
_DATES = roots_of(vocabulary.DATES)
_PRONOUNS = roots_of(vocabulary.PRONOUNS)
_LIGHT = roots_of(vocabulary.LIGHT_VERBS) | _PRONOUNS | {"be", "been"}
_OPPOSITES = [(roots_of(left), roots_of(right)) for left, right in vocabulary.OPPOSITES]


def find_correction(old: Claim, new: Claim) -> str | None:
    """The reason why `new` corrects `old`, or None if both can hold."""
    shared = old.roots.keys() & new.roots.keys()
    gone, added = old.roots.keys() - shared, new.roots.keys() - shared
    if new.rejected & gone and not _subjects_differ(old, new, gone - new.rejected, added - old.rejected):
        return "one replaces the other"
    if not shared:
        return None
    opposites = _opposites(gone, added)
    gone, added = gone - opposites - _LIGHT, added - opposites - _LIGHT
    if _subjects_differ(old, new, gone, added):
        return "another holds the role" if _role_passed_on(old, new, gone, added) else None
    if (old.is_negated != new.is_negated) != bool(opposites):
        if not (gone and added) or (new.is_update and not gone - old.subject and shared - _LIGHT):
            is_about_the_same = (
                bool(shared - _LIGHT) and len(gone) <= len(shared) and len(added) <= 2 * len(shared)
            )
            if is_about_the_same or not (gone or added):
                return "they say opposite things" if opposites else "one negates the other"
        return None
    if old.is_negated or opposites:
        return None
    if not gone and not added:
        return _reordering(old, new)
    return _other_value(old, new, gone, added) if gone and added else None


def _opposites(gone: set[str], added: set[str]) -> set[str]:
    for left, right in _OPPOSITES:
        if (gone & left and added & right) or (gone & right and added & left):
            return (gone | added) & (left | right)
    prefixed = {(prefix + root, root) for root in gone | added for prefix in ("un", "in", "dis", "non-", "a")}
    return {root for pair in prefixed if set(pair) & gone and set(pair) & added for root in pair}


def _subjects_differ(old: Claim, new: Claim, gone: set[str], added: set[str]) -> bool:
    old_only, new_only = (old.subject & gone) - _LIGHT, (new.subject & added) - _LIGHT
    if old_only and new_only:
        return True
    if not old_only and not new_only:
        return False
    # One subject has extra words. That is a rewording if the rest of it is there, or a narrower subject.
    longer, other = (old, new) if old_only else (new, old)
    if new.is_update:
        return not longer.subject & other.roots.keys() and bool(other.subject - _PRONOUNS)
    return True


def _role_passed_on(old: Claim, new: Claim, gone: set[str], added: set[str]) -> bool:
    """ "Ann is the lead", then "Bob is the lead": "the" says there is only one."""
    if not (gone <= old.subject and added <= new.subject) or old.subject & new.subject - _PRONOUNS:
        return False
    after_subject = [word.root for word in old.words[old.verb : old.verb + 3]]
    is_role = after_subject[:1] == ["is"] and not {"the", "our", "my", "'s"}.isdisjoint(after_subject[1:2])
    is_role = is_role or not {"own", "lead", "manag"}.isdisjoint(after_subject[:1])
    return is_role and old.is_negated == new.is_negated


def _reordering(old: Claim, new: Claim) -> str | None:
    """The words are the same, but two may have changed places around "over", "from", "before" and the like."""
    if old.is_event or list(old.roots) == list(new.roots):
        return None
    old_shape, new_shape = ([word.kind == "link" for word in claim.words] for claim in (old, new))
    is_ordered = any(word.key in vocabulary.ORDERING_WORDS for word in old.words)
    has_numbers = sum(word.kind == "number" for word in old.words) > 1
    is_mutual = not _MANY_VALUED.isdisjoint(old.roots)
    if sum(old_shape) == sum(new_shape) and (is_ordered or has_numbers or not is_mutual):
        moved = [pair for pair in zip(old.roots, new.roots, strict=False) if pair[0] != pair[1]]
        if len(moved) == 2 or is_ordered:
            return "the roles are swapped"
    return None


def _other_value(old: Claim, new: Claim, gone: set[str], added: set[str]) -> str | None:
    shared = old.roots.keys() & new.roots.keys()
    if old.is_event or new.is_event or any(word.key in ("also", "too") for word in new.words):
        return None
    if _scope_differs(old, gone) and _scope_differs(new, added):
        return None
    old_numbers, new_numbers = _numbers(old, gone), _numbers(new, added)
    if old_numbers and new_numbers:
        if any(at and old.words[at - 1].root in _NUMBERED_ITEMS for at in old_numbers):
            return None
        if len(gone) == len(old_numbers) or len(added) == len(new_numbers) or new.is_update:
            return "a number differs"
        if _slots(old, gone) > 1 or not _MANY_VALUED.isdisjoint(shared) or len(gone) > len(old_numbers) + 1:
            return None
        return "a number differs" if len(shared) >= len(gone) else None
    if new.is_update:
        is_on_topic = bool(shared - _LIGHT) or _place(old) == _place(new) is True
        return "it announces a change" if is_on_topic and _slots(old, gone) <= 2 else None
    if _is_many_valued(old, gone) or _is_many_valued(new, added) or _predicates_differ(old, new, gone, added):
        return None
    if _slots(old, gone) == 1 and _slots(new, added) == 1:
        return "a value differs"
    return None


def _place(claim: Claim) -> bool:
    return any(word.key in ("in", "at", "to") for word in claim.words[claim.verb : claim.verb + 3])


def _numbers(claim: Claim, roots: set[str]) -> list[int]:
    return [at for root in roots if claim.words[at := claim.roots[root]].kind == "number"]


def _slots(claim: Claim, roots: set[str]) -> int:
    """How many separate stretches of the text these words fill."""
    places = {
        at for at, word in enumerate(claim.words) if word.root in roots and at == claim.roots[word.root]
    }
    return sum(at - 1 not in places for at in places)


def _scope_differs(claim: Claim, roots: set[str]) -> bool:
    """ "... for staging" and "... for production" are rules for different cases."""
    for root in roots:
        at = claim.roots[root]
        is_value = claim.words[at].kind == "number" or root in _DATES
        if not is_value and claim.link_before(at) in vocabulary.SCOPING_LINKS:
            return True
    return False


def _is_many_valued(claim: Claim, roots: set[str]) -> bool:
    first = min(claim.roots[root] for root in roots)
    if first and claim.words[first - 1].kind == "number" and "has" not in claim.roots:
        return False  # A unit.
    verb_group = claim.words[claim.verb : claim.verb + 3]
    return any(word.root in _MANY_VALUED or word.key == "can" for word in verb_group if word.kind != "name")


def _predicates_differ(old: Claim, new: Claim, gone: set[str], added: set[str]) -> bool:
    """ "Logs are rotated" and "Logs are encrypted" give two attributes, not two values of one."""
    old_first, new_first = min(old.roots[root] for root in gone), min(new.roots[root] for root in added)
    if old_first == old.verb or new_first == new.verb:
        return True
    old_link, new_link = old.link_before(old_first), new.link_before(new_first)
    return bool(old_link) != bool(new_link)
