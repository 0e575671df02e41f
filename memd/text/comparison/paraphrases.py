"""Whether two texts say the same thing.

Word order carries roles, so it is never ignored. Each text is instead rewritten in the few ways that keep
its meaning, and the two are the same if any of their forms match word for word.
"""

from collections.abc import Iterator
from itertools import takewhile

from memd.text.comparison import vocabulary
from memd.text.comparison.rewrites import IS, rewritings
from memd.text.comparison.words import CONTENT, Word, is_participle, read_words, roots_of

_CLASSIFIERS = roots_of(vocabulary.CLASSIFIERS)
_STORING = roots_of(vocabulary.STORING_VERBS)
_DISPENSABLE = {"use", "has", "we", "live", "由", *_CLASSIFIERS, *_STORING}  # Some forms drop these.
_PLACES = frozenset({"in", "on", "at"})
_EDGE = Word("", "", "other", "")
_DATES = roots_of(vocabulary.DATES)
_VENUES = roots_of(vocabulary.VENUES)
_VERBS = roots_of(vocabulary.VERBS)
_TOOL_VERBS = roots_of(vocabulary.TOOL_VERBS)
_FORMAT_VERBS = roots_of(vocabulary.FORMAT_VERBS)
_VOICELESS_VERBS = roots_of(vocabulary.VOICELESS_VERBS)


def is_paraphrase(old: list[Word], new: list[Word]) -> bool:
    old, new = _unhyphenated(old), _unhyphenated(new)
    content = _content(old)
    if not content or content != _content(new) or _past_verbs(old) != _past_verbs(new):
        return False
    if _is_foreign(old) or _is_foreign(new):
        spellings = [[words[0].text.lower(), *(word.text for word in words[1:])] for words in (old, new)]
        return spellings[0] == spellings[1]
    if _after_is(old, "the") & _after_is(new, "a", "an") or _after_is(new, "the") & _after_is(old, "a", "an"):
        return False  # "Ann is a lead" is not "Ann is the lead".
    if not (_spelling_agrees(old, new) and _spelling_agrees(new, old)):
        return False
    return not set(_forms(old)).isdisjoint(_forms(new))


def _unhyphenated(words: list[Word]) -> list[Word]:
    """Take "dark-mode" apart. It may be an identifier, so the parts count as names."""
    parts: list[Word] = []
    for word in words:
        if word.kind == "word" and "-" in word.text and word.key != "by-default":
            pieces = read_words(word.text.replace("-", " ").split())
            if word.text[-1] != "-" and all(len(piece.text) > 2 and piece.kind == "word" for piece in pieces):
                parts += [piece._replace(kind="name") for piece in pieces]
                continue
        parts.append(word)
    return parts


def _is_foreign(words: list[Word]) -> bool:
    return any(
        word.text.lower() in vocabulary.FOREIGN or (word.kind == "word" and not word.text.isascii()) for word in words
    )


def _content(words: list[Word]) -> list[str]:
    return sorted(word.key for word in words if word.kind in CONTENT and word.key not in _DISPENSABLE)


def _past_verbs(words: list[Word]) -> set[str]:
    """Stemming hides tense, so "lived" is told from "lives" here."""
    past, has_is = set(), False
    for at, word in enumerate(words):
        has_is = has_is or word.kind == "be"
        if at and is_participle(word) and word.text not in ("run", "set", "read"):
            is_passive = any(other.kind == "be" for other in words[max(at - 3, 0) : at])
            before = words[at - 1].kind
            if not (is_passive or before == "article" or (before == "joint" and has_is)):
                past.add(word.key)
    return past


def _after_is(words: list[Word], *articles: str) -> set[str]:
    triples = zip(words, words[1:], words[2:], strict=False)
    return {noun.key for verb, article, noun in triples if verb.key == "is" and article.key in articles}


def _spelling_agrees(one: list[Word], other: list[Word]) -> bool:
    """Whether `other` keeps the spellings in `one` that equal keys would hide but that can matter."""
    spellings = {word.text for word in other} | {other[0].text.lower()}
    if all(text == text.lower() for text in spellings):
        spellings |= {text.title() for text in spellings if one[0].text.istitle()}  # Typed without capitals.
    exact = [word for word in one if word.kind == "name"]  # Roberts is not Robert, nor Apple apple.
    if len(one) > 2 and one[-2].key == "is" and not is_participle(one[-1]) and one[-1].kind in CONTENT:
        exact.append(one[-1])  # "The branch is prod" gives a value.
    if any(word.text not in spellings for word in exact):
        return False
    lowered = {text.lower() for text in spellings}
    plurals = [word for word in one if word.text[-1:] == "s" and word.text.lower() not in lowered]
    # "Every test" and "peanut allergy" are singular in form only.
    return any(word.key in ("every", "allergi") for word in other) or all(
        word.text.lower()[:-1] not in lowered or word.key in _VERBS or word.root in _DATES for word in plurals
    )


def _forms(words: list[Word]) -> Iterator[tuple[str, ...]]:
    # Files that live in a folder are in it; a person who is in Rome need not live there.
    if any(word.key in ("folder", "repo", "file") or "/" in word.key for word in words):
        words = [IS if word.key == "live" else word for word in words]
    for form in rewritings([word for word in words if word.key != "now"]):
        keys = list(_keys(form))
        yield tuple(key for key in keys if key != ",")
        yield tuple("and" if key == "," else key for key in keys)


def _is_venue(link: Word, words: list[Word]) -> bool:
    kinds = ("code",) if link.key == "at" else ("name", "code")  # To be at Slack is not to be on Slack.
    phrase = takewhile(lambda word: word.kind in ("article", "word", "name", "code"), words)
    return any(word.kind in kinds or word.root in _VENUES for word in phrase)


def _is_filler(before: Word, word: Word, rest: list[Word]) -> bool:
    """Whether the sentence means the same without this word."""
    after = rest[0] if rest else _EDGE
    if word.kind == "article":
        is_closing_particle = word.key == "'s" and before.kind == "han" and not rest
        return is_closing_particle or (after.kind in CONTENT and after.key not in ("few", "littl"))
    if word.key == "is":
        # "Is renewed yearly" is a habit, but a bare "is renewed" is a state.
        is_habit = after.key in _VOICELESS_VERBS and (len(rest) > 1 or not is_participle(after))
        return is_habit or _starts_recurring_date(rest[1:] if after.key == "in" else rest)
    if word.key in _PLACES:
        return (
            after.root in _DATES
            or _starts_recurring_date(rest)
            or ((before.key, word.key, after.kind) == ("is", "at", "code"))
        )
    if word.key in _STORING:
        return before.key == "is" and after.key in _PLACES and not word.text.endswith("ing")
    if word.key in _CLASSIFIERS:
        return before.kind in ("name", "code") and not rest
    return word.key == "of" and before.kind == "code" and before.root in ("KB", "MB", "GB", "TB")


def _starts_recurring_date(words: list[Word]) -> bool:
    return len(words) > 1 and words[0].key == "every" and words[1].root in _DATES


def _keys(words: list[Word]) -> Iterator[str]:
    """The keys that carry meaning, with interchangeable prepositions made equal."""
    for at, (before, word, after) in enumerate(zip([_EDGE, *words], words, [*words[1:], _EDGE], strict=False)):
        if _is_filler(before, word, words[at + 1 : at + 4]):
            continue
        if word.key == "," and before.kind == "not":
            yield "."  # "No, use tabs" is not "no use tabs".
        elif word.key in _PLACES and before.root != "work" and _is_venue(word, words[at + 1 : at + 5]):
            yield "in"
        elif before.key in ("like", "love", "hate", "prefer") and word.text.endswith("ing"):
            yield from ("to", word.key)  # "Likes fishing" is "likes to fish", not "likes fish".
        elif word.key == "every" and after.kind != "number" and after.root not in _DATES:
            yield "all"
        elif word.key == "with" or (word.key == "via" and is_participle(before)):
            yield "in" if before.root in _TOOL_VERBS else "with"
        elif word.key == "as" and before.root in _FORMAT_VERBS and after.kind == "code":
            yield "in"
        elif word.key == "never" and before is _EDGE and not is_participle(after):
            yield "not"  # As commands, "never" and "do not" agree.
        elif word.key == "run" and after.text.istitle():
            yield word.key  # "Is running Postgres"
        elif before.key == "is" and word.text.endswith("ing"):
            yield word.text  # "Is blocking" is not "is blocked".
        else:
            yield word.key
