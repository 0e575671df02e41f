"""Turns text into words, each in one usual spelling and with its kind."""

import re
import unicodedata
from typing import NamedTuple

from memd.text.comparison import vocabulary
from memd.text.stems import stemmer


class Word(NamedTuple):
    key: str  # Equal keys mean the same thing.
    root: str  # Equal roots are about the same thing: case and derivation are gone.
    kind: str  # One of CONTENT, or a class of vocabulary.GRAMMAR.
    text: str


CONTENT = frozenset({"word", "name", "code", "number", "han"})

_HAN = "\u3040-\u30ff\u3400-\u9fff"
_CHINESE_WORD = "|".join(sorted(vocabulary.CHINESE, key=len, reverse=True))
_TOKEN = re.compile(rf'`[^`]{{1,200}}`|(?:[^\s,;()"“”`、。！？：，；{_HAN}]+|(?<=\d),(?=\d))+|{_CHINESE_WORD}|[^\s"“”]')
_QUOTED_WORD = re.compile(r"""["“'](?<!\w.)([a-z]+)["”'](?!\w)""")
_PUNCTUATION = dict.fromkeys(",;、。，；！", ",") | {"：": ":", "？": "?"}
_CONTRACTION = re.compile(r"(?<=[a-zA-Z])(n't|'s|'m|'re|'ve|'ll)$|(?<=s)'$")
_EXPANSIONS = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'s": "'s", "'": "'s"}
_CLIPPED = {"ca": "can", "wo": "will"}
_AMOUNT = re.compile(r"(\d[\d.:]*)-?([a-zA-Z]+|%)")
_REQUIREMENT = re.compile(r"([a-zA-Z][\w-]*)?([<>=~!]=|[<>])(\d[\d.]*)")
_ORDINAL = re.compile(r"(\d\d?)(?:st|nd|rd|th)")
_NUMBER = re.compile(r"[-+$€£¥v]?\d[\d.,:/-]*\+?")
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2}(,\d{3})+")
_INFLECTION = re.compile(r"(?:ing|ed|es|s|e)$")
_KINDS = {word: kind for kind, words in vocabulary.GRAMMAR.items() for word in words.split()}
_SMALL_WORDS = {word: Word(word, word, kind, word) for word, kind in _KINDS.items()}
_PHRASES = {tuple(other.split()): usual.split() for other, usual in vocabulary.WORDINGS.items()}
_PHRASE_LENGTHS = {phrase[0]: range(len(phrase), 0, -1) for phrase in sorted(_PHRASES, key=len)}
_BOUNDS = {tuple(other.split()): usual for other, usual in vocabulary.BOUNDS.items()}


def _stem(word: str) -> str:
    return stemmer.stem(word) if word.isascii() and word.isalpha() else word


def _key_and_root(lower: str) -> tuple[str, str]:
    # The stemmer also joins "author" and "authority"; the key gives up inflection only.
    root = _stem(lower)
    if root == lower:
        return root, root
    bare = _INFLECTION.sub("", lower)
    is_inflection = len(bare) <= len(root) or (bare[:-1] == root and bare[-1] == root[-1])
    return root if is_inflection else bare, root


_SYNONYMS = {
    _key_and_root(word)[0]: _stem(usual) for pair in vocabulary.SYNONYMS.items() for usual in pair[1:] for word in pair
}
_RISING_VERBS = frozenset(map(_stem, vocabulary.RISING_VERBS))


def roots_of(words: frozenset[str]) -> frozenset[str]:
    """The roots that the words of a list have when they are read in a text."""
    return frozenset((_SMALL_WORDS.get(word) or _plain_word(word, "word")).root for word in words)


def is_participle(word: Word) -> bool:
    ends_in_ed = word.text.endswith("ed") and not word.text.endswith("eed") and "-" not in word.text
    return word.kind == "word" and (ends_in_ed or word.text in vocabulary.PARTICIPLES)


def split(text: str) -> list[str]:
    """Cut text into tokens. Only quotes, spacing and the marks that end a sentence are lost."""
    tokens: list[str] = []
    text = _QUOTED_WORD.sub(r"`\1`", unicodedata.normalize("NFC", text).replace("’", "'"))
    for token in _TOKEN.findall(text):
        if len(token) > 1 and token[-1] in ".!?:" and token[-2] not in "./":
            tokens += [token[:-1], "," if token[-1] in ".!" else token[-1]]
        else:
            tokens.append(_PUNCTUATION.get(token, token))
    while tokens and (tokens[-1] == "," or (tokens[-1] == "." and text.rstrip()[-2:] != " .")):
        tokens.pop()
    return tokens


def read_words(tokens: list[str]) -> list[Word]:
    words: list[Word] = []
    for token in _usual_wording(_expand(tokens)):
        before = words[-1] if words else None
        if before and before.kind == "number" and token.lower() in vocabulary.SECONDS and _is_count(before):
            seconds = f"{int(before.key) * vocabulary.SECONDS[token.lower()]}s"
            words[-1] = Word(seconds, seconds, "number", seconds)
        elif token == "to" and any(word.key == "prefer" for word in words[-4:-1]):
            words.append(_SMALL_WORDS["over"])
        else:
            word = _SMALL_WORDS.get(token) or _read_word(token, before)
            if word.kind == "number":
                _shorten_bound(words)
            if before and before.key == "has" and (is_participle(word) or token in ("been", "switched")):
                words[-1] = before._replace(kind="past")
            elif token in ("in", "on", "at") and _ends_with_is_placed(words):
                words.pop()
            words.append(word)
    return words


def _shorten_bound(words: list[Word]) -> None:
    """Put a closing "no more than" or the like into its usual word."""
    for length in (3, 2, 1):
        usual = _BOUNDS.get(tuple(word.text.lower() for word in words[-length:]))
        if usual and _RISING_VERBS.isdisjoint(word.root for word in words[-length - 3 : -length]):
            words[-length:] = [_SMALL_WORDS.get(usual) or _plain_word(usual, "word")]
            return


def _ends_with_is_placed(words: list[Word]) -> bool:
    return len(words) > 1 and words[-2].key == "is" and words[-1].text in vocabulary.PLACING


def _is_count(word: Word) -> bool:
    return word.key.isdecimal() and len(word.key) < 10


def _expand(tokens: list[str]) -> list[str]:
    """Open up contractions and amounts, and put known Chinese words into English."""
    expanded: list[str] = []
    if tokens[1:2] in ([":"], [","]) and tokens[0].lower() in ("note", "fyi", "remember", "reminder"):
        tokens = tokens[2:]
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if token[0] == token[-1] == "'" and len(token) > 2:
            token = token[1:-1]
        if token in vocabulary.CHINESE:
            expanded += vocabulary.CHINESE[token].split()
        elif token.isalpha() and token not in ("called", "get", "gets"):
            expanded.append(token)  # Most words, without trying each pattern.
        elif token[0] == "`" and " " in token.strip("` "):
            expanded += [f"`{part}`" for part in token[1:-1].split()]
        elif token == "called" and expanded[-3:-1] in (["has", "a"], ["have", "a"]):
            expanded.append("named")  # "Has a cat called Tom"
        elif token in ("get", "gets") and following.endswith(("ed", *vocabulary.PARTICIPLES)):
            expanded.append("is")  # "Gets deployed", but not "gets a manager".
        elif requirement := _REQUIREMENT.fullmatch(token):
            expanded += filter(None, requirement.groups())
        elif (day := _ORDINAL.fullmatch(token)) and expanded and expanded[-1].lower() in vocabulary.MONTHS:
            expanded.append(day[1])
        elif "'" in token and (ending := _CONTRACTION.search(token)):
            start = token[: ending.start()]
            is_verb = token.lower() in ("it's", "that's", "there's") and not following.endswith(("ed", "en"))
            expanded += [_CLIPPED.get(start.lower(), start), "is" if is_verb else _EXPANSIONS[ending[0]]]
        elif token[0].isdigit() and (amount := _AMOUNT.fullmatch(token)):
            expanded += amount.groups()
        else:
            expanded.append(token)
    return expanded


def _usual_wording(tokens: list[str]) -> list[str]:
    lowered = list(map(str.lower, tokens))
    usual: list[str] = []
    at = 0
    while at < len(tokens):
        for length in _PHRASE_LENGTHS.get(lowered[at], ()):
            phrase = tuple(lowered[at : at + length])
            if phrase in _PHRASES and not tokens[at][1:].isupper():
                usual += _PHRASES[phrase]
                at += len(phrase)
                break
        else:
            usual.append(tokens[at])
            at += 1
    return usual


def _read_word(token: str, before: Word | None) -> Word:
    lower = token.lower()
    starts_sentence = before is None or before.key == ","
    is_capitalised = token != lower and not starts_sentence and token != "I"
    kind = _KINDS.get(lower)
    is_name = token == "IT" or (is_capitalised and token in ("A", "May", "Will"))
    if kind and not is_name:
        return Word(lower, lower, kind, token)
    if token[0] == "`" and len(token) > 2:
        token, lower = token[1:-1], lower[1:-1]
        if token.isalpha() and token == lower:
            return _plain_word(token, "name")._replace(kind="name")  # Quoted, so its spelling counts.
    elif token.isalpha() and token.isascii() and (token[1:] == lower[1:] or lower in ("am", "pm")):
        return _plain_word(token, "name" if is_capitalised and lower not in ("am", "pm") else "word")
    if _NUMBER.fullmatch(token):
        number = token.replace(",", "") if _THOUSANDS.fullmatch(token) else token
        return Word(number, number.lstrip("v"), "number", number)
    if len(token) == 1 and "\u3040" <= token <= "\u9fff":
        return Word(token, token, "han", token)
    if lower in vocabulary.SYNONYMS or lower in ("pr", "db", "js"):
        return _plain_word(token, "word")
    if token[1:] == lower[1:] and token.replace("-", "").isalpha() and token[0] != "-":
        return Word(lower, lower, "name" if is_capitalised else "word", token)
    # Units keep their case even in the root: MB is not Mb.
    is_exact = token[0] == "-" or (before is not None and before.kind == "number" and lower[-1] == "b")
    return Word(token, token if is_exact else _stem(lower), "code", token)


def _plain_word(token: str, kind: str) -> Word:
    key, root = _key_and_root(token.lower())
    if key in _SYNONYMS:
        return Word(_SYNONYMS[key], _SYNONYMS[key], "word", token if kind == "name" else token.lower())
    return Word(key, root, kind, token)
