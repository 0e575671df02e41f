"""Whether two texts say the same thing.

Word order carries roles, so it is never ignored. Each text is instead rewritten in the few ways that keep
its meaning, and the two are the same if any of their forms match word for word.
"""

from collections.abc import Iterator

from memd.text.comparison import vocabulary
from memd.text.comparison.rewrites import REWRITES, is_participle
from memd.text.comparison.words import CONTENT, Word, read_words

_LONGEST_REWRITTEN = 30
_MOST_FORMS = 40
_DISPENSABLE = frozenset({"use", "has", "we"})  # Some rewrites drop these.
_PLACES = frozenset({"in", "on", "at"})


def is_paraphrase(old: list[Word], new: list[Word]) -> bool:
    if _is_foreign(old) or _is_foreign(new):
        return [word.text.lower() for word in old[:1]] + [word.text for word in old[1:]] == [
            word.text.lower() for word in new[:1]
        ] + [word.text for word in new[1:]]
    content = _content(old)
    if not content or content != _content(new) or _past_verbs(old) != _past_verbs(new):
        return False
    return _names_agree(old, new) and not set(_forms(old)).isdisjoint(_forms(new))


def _is_foreign(words: list[Word]) -> bool:
    return any(
        word.text in vocabulary.FOREIGN or (word.kind == "word" and not word.text.isascii()) for word in words
    )


def _content(words: list[Word]) -> list[str]:
    return sorted(word.key for word in words if word.kind in CONTENT and word.key not in _DISPENSABLE)


def _past_verbs(words: list[Word]) -> set[str]:
    """Stemming hides tense, so "lived" is told from "lives" here."""
    past = set()
    for at, word in enumerate(words):
        if word.kind == "word" and word.text.endswith("ed") and not word.text.endswith("eed") and at:
            is_passive = any(other.key in ("is", "was", "be") for other in words[max(at - 3, 0) : at])
            if not is_passive and words[at - 1].kind not in ("article", "joint"):
                past.add(word.key)
    return past


def _names_agree(old: list[Word], new: list[Word]) -> bool:
    """Names are not inflected: Roberts is not Robert."""
    for one, other in ((old, new), (new, old)):
        spellings = {word.text.lower() for word in other}
        if any(word.kind == "name" and word.text.lower() not in spellings for word in one):
            return False
    first, second = old[0], new[0]
    both_capitalised = first.text.istitle() and second.text.istitle()
    return not (both_capitalised and first.key == second.key and first.text != second.text)


def _forms(words: list[Word]) -> Iterator[tuple[str, ...]]:
    forms = [[word for word in words if word.key != "now"]]
    if len(words) <= _LONGEST_REWRITTEN:
        for rewrite in REWRITES:
            forms += [rewritten for form in forms[:_MOST_FORMS] if (rewritten := rewrite(form))]
    for form in forms:
        keys = list(_keys(form))
        yield tuple(key for key in keys if key != ",")
        yield tuple("and" if key == "," else key for key in keys)


def _keys(words: list[Word]) -> Iterator[str]:
    """The keys that carry meaning, with interchangeable prepositions made equal."""
    for at, word in enumerate(words):
        before = words[at - 1] if at else word
        after = words[at + 1] if at + 1 < len(words) else None
        if word.kind == "article" and after and (word.key != "a" or _can_follow_article(after)):
            continue
        if word.key == "is" and after and not (is_participle(after) and _has_object(words, at + 1)):
            continue
        if word.key == "," and before.kind == "not":
            yield "."
        elif word.key in _PLACES | {"with"} and after and after.kind != "number" and before.root != "work":
            yield "in" if word.key != "with" or is_participle(before) else "with"
        elif is_participle(word) and at + 1 == len(words) and before.key == "is":
            yield word.key + "ed"  # "Alice is blocked" is not "Alice blocks".
        else:
            yield word.key


def _can_follow_article(word: Word) -> bool:
    return word.kind in CONTENT and word.key not in ("few", "littl")


def _has_object(words: list[Word], verb: int) -> bool:
    """In "A is paid 5" the subject is on the other side of the verb than in "A pays 5"."""
    after = words[verb + 1] if verb + 1 < len(words) else None
    return after is not None and after.kind in CONTENT and after.key not in _FREQUENCIES


_FREQUENCIES = frozenset(word.key for word in read_words(sorted(vocabulary.FREQUENCIES)))
