"""Whether one claim corrects another."""

from memd.text.comparison import vocabulary
from memd.text.comparison.claims import LIGHT, PRONOUNS, Claim
from memd.text.comparison.values import other_value
from memd.text.comparison.words import Word, roots_of

_MANY_VALUED = roots_of(vocabulary.MANY_VALUED)
_DUTIES = roots_of(vocabulary.DUTIES)
_TIMES = roots_of(vocabulary.DATES | vocabulary.MONTHS | {"noon", "midnight"})
_SIDES = [roots_of(side) for side in vocabulary.OPPOSITES]
_OPPOSITES = list(zip(_SIDES[::2], _SIDES[1::2], strict=True))
_NEGATING_PREFIXES = ("un", "in", "dis", "non-", "a")


def find_correction(old: Claim, new: Claim) -> str | None:
    """The reason why `new` corrects `old`, or None if both can hold."""
    shared = old.roots.keys() & new.roots.keys()
    gone, added = old.roots.keys() - shared, new.roots.keys() - shared
    if new.rejected & gone and not _subjects_differ(old, new, gone - new.rejected, added - old.rejected):
        return "one replaces the other"
    if not shared:
        return None
    if _detail_differs(old, new):
        return "a detail differs"
    opposites = _opposites(gone, added)
    gone, added = gone - opposites - LIGHT, added - opposites - LIGHT
    if _subjects_differ(old, new, gone, added):
        return "another holds the role" if _role_passed_on(old, new, gone, added) else None
    if (old.is_negated != new.is_negated) != bool(opposites):
        if _is_same_matter(old, new, shared - LIGHT, gone, added):
            return "they say opposite things" if opposites else "one negates the other"
        return None
    if opposites:
        return None
    if not gone and not added:
        return "the roles are swapped" if _roles_swapped(old, new) else None
    return other_value(old, new, gone, added) if gone and added else None


def _differences(old: Claim, new: Claim) -> list[tuple[int, Word, Word]]:
    """Where two texts of the same length differ, word for word."""
    if len(old.words) != len(new.words):
        return []
    pairs = enumerate(zip(old.words, new.words, strict=True))
    return [(at, one, other) for at, (one, other) in pairs if one.key != other.key]


def _detail_differs(old: Claim, new: Claim) -> bool:
    """Whether all that differs is one small word that sets the terms, or the case of a value."""
    differences = _differences(old, new)
    if len(differences) != 1:
        return False
    at, one, other = differences[0]
    if one.kind == other.kind == "link":
        following = old.words[at + 1 : at + 2]  # "By Friday" and "on Friday"
        is_measure = any(word.kind == "number" or word.root in _TIMES for word in following)
        if is_measure and not {one.key, other.key} <= {"in", "on", "at"}:
            return True
    if "code" in (one.kind, other.kind) and one.key.lower() == other.key.lower():
        return at > old.verb
    return any({one.key, other.key} <= row for row in vocabulary.CONTRASTS)


def _opposites(gone: set[str], added: set[str]) -> set[str]:
    for left, right in _OPPOSITES:
        if (gone & left and added & right) or (gone & right and added & left):
            return (gone | added) & (left | right)
    for one, other in ((gone, added), (added, gone)):
        for root in one:
            for prefix in _NEGATING_PREFIXES:
                if prefix + root in other:
                    return {root, prefix + root}
    return set()


def _is_same_matter(old: Claim, new: Claim, shared: set[str], gone: set[str], added: set[str]) -> bool:
    """Whether what one denies is what the other asserts, give or take some detail."""
    if gone and added:
        # "... no longer uses X; it uses Y": the old predicate is all there, and more.
        return new.is_update and bool(shared - old.subject) and len(gone) <= 1 < len(shared)
    if not gone and not added:
        return True
    return bool(shared) and len(gone) <= len(shared) + 1 and len(added) <= 2 * len(shared) + 1


def _subjects_differ(old: Claim, new: Claim, gone: set[str], added: set[str]) -> bool:
    old_only, new_only = (old.subject & gone) - LIGHT, (new.subject & added) - LIGHT
    if bool(old_only) == bool(new_only):
        return bool(old_only)
    # One subject has extra words: a narrower subject, unless the text announces a change to the same thing.
    longer, other = (old, new) if old_only else (new, old)
    if new.is_update:
        return not longer.subject & other.roots.keys() and bool(other.subject - PRONOUNS)
    return True


def _role_passed_on(old: Claim, new: Claim, gone: set[str], added: set[str]) -> bool:
    """Ann leads the team, then Bob does."""
    if not (gone <= old.subject and added <= new.subject) or _share_a_word(old, new):
        return False
    predicate = {word.root for word in old.words[old.verb : old.verb + 3]}
    is_role = bool(predicate & _DUTIES) and predicate.isdisjoint({"a", "an"})
    return is_role and old.is_negated == new.is_negated


def _share_a_word(old: Claim, new: Claim) -> bool:
    """Whether the subjects overlap. Two Chinese names may have a character in common."""
    return any(old.words[old.roots[root]].kind != "han" for root in old.subject & new.subject - PRONOUNS)


def _roles_swapped(old: Claim, new: Claim) -> bool:
    """The words are the same, but some changed sides around the verb or a word such as "before"."""
    if old.is_event:
        return False
    old_numbers, new_numbers = ([word.root for word in c.words if word.kind == "number"] for c in (old, new))
    if old_numbers != new_numbers and [word.kind for word in old.words] == [word.kind for word in new.words]:
        return all(a.root == b.root or a.kind == "number" for a, b in zip(old.words, new.words, strict=True))
    if len(differences := _differences(old, new)) == 2:
        (start, first, _), (end, second, _) = differences
        is_list = any(word.kind == "joint" or word.key == "or" for word in old.words[start:end])
        is_many_valued = any(word.root in _MANY_VALUED for word in old.verb_group)
        if end - start > 1 and first.kind == second.kind and not is_list and not is_many_valued:
            return True
    pivots = set(vocabulary.ORDERING_WORDS)
    verbs = [word.root for word in old.verb_group]
    if verbs == [word.root for word in new.verb_group] and _MANY_VALUED.isdisjoint(verbs):
        pivots.update(root for root in verbs if root in old.roots)
    for pivot in pivots:
        (old_left, old_right), (new_left, new_right) = _sides(old, pivot), _sides(new, pivot)
        if old_left & new_right and old_right & new_left:
            return True
    return False


def _sides(claim: Claim, pivot: str) -> tuple[set[str], set[str]]:
    middle = next((at for at, word in enumerate(claim.words) if word.root == pivot), 0)
    left = {root for root, at in claim.roots.items() if at < middle}
    return left, claim.roots.keys() - left
