"""Turns text into words, each in one usual spelling and with its kind."""

import re
import threading
import unicodedata
from typing import NamedTuple

import Stemmer

from memd.text.comparison import vocabulary


class Word(NamedTuple):
    key: str  # Equal keys mean the same thing.
    root: str  # Equal roots are about the same thing: case and derivation are gone.
    kind: str  # One of CONTENT, or a class of vocabulary.GRAMMAR.
    text: str


CONTENT = frozenset({"word", "name", "code", "number", "han"})

_HAN = "\u3040-\u30ff\u3400-\u9fff"
_CHINESE_WORD = "|".join(sorted(vocabulary.CHINESE, key=len, reverse=True))
_TOKEN = re.compile(
    rf'`[^`]{{1,200}}`|(?:[^\s,;()"“”`、。！？：，；{_HAN}]|(?<=\d),(?=\d))+|{_CHINESE_WORD}|[^\s"“”]'
)
_PUNCTUATION = dict.fromkeys(",;、。，；！", ",") | {"：": ":", "？": "?"}
_CONTRACTION = re.compile(r"(?<=[a-zA-Z])(n't|'s|'m|'re|'ve|'ll)$|(?<=s)'$")
_EXPANSIONS = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'s": "'s", "'": "'s"}
_CLIPPED = {"ca": "can", "wo": "will"}
_AMOUNT = re.compile(r"(\d[\d.:]*)-?([a-zA-Z]+|%)")
_NUMBER = re.compile(r"[-+$€£¥v]?\d[\d.,:/-]*\+?")
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2}(,\d{3})+")
_INFLECTION = re.compile(r"(?:ing|ed|es|s|e)$")
_KINDS = {word: kind for kind, words in vocabulary.GRAMMAR.items() for word in words.split()}
_PHRASES = {tuple(other.split()): usual.split() for other, usual in vocabulary.WORDINGS.items()}
_LONGEST_PHRASE = {phrase[0]: len(phrase) for phrase in sorted(_PHRASES, key=len)}
_thread = threading.local()


def _stem(word: str) -> str:
    if not hasattr(_thread, "stemmer"):
        _thread.stemmer = Stemmer.Stemmer("english", 0)  # No cache: it would hold users' words.
    return str(_thread.stemmer.stemWord(word))


_SYNONYMS = {_stem(other): usual for other, usual in vocabulary.SYNONYMS.items() if other != "preferred"}


def roots_of(words: frozenset[str]) -> frozenset[str]:
    """The roots that the words of a list have when they are read in a text."""
    return frozenset(_plain_word(word, "word").root for word in words)


def split(text: str) -> list[str]:
    """Cut text into tokens. Only quotes, spacing and the marks that end a sentence are lost."""
    tokens: list[str] = []
    for token in _TOKEN.findall(unicodedata.normalize("NFC", text).replace("’", "'")):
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
        else:
            words.append(_read_word(token, before))
    return words


def _is_count(word: Word) -> bool:
    return word.key.isdecimal() and len(word.key) < 10


def _expand(tokens: list[str]) -> list[str]:
    """Open up contractions and amounts, and put known Chinese words into English."""
    expanded: list[str] = []
    for token in tokens:
        if len(token) > 2 and token[0] == token[-1] == "'":
            token = token[1:-1]
        if token in vocabulary.CHINESE:
            expanded += vocabulary.CHINESE[token].split()
        elif "'" in token and (ending := _CONTRACTION.search(token)):
            start = token[: ending.start()]
            expanded += [_CLIPPED.get(start.lower(), start), _EXPANSIONS[ending[0]]]
        elif token[0].isdigit() and (amount := _AMOUNT.fullmatch(token)):
            expanded += amount.groups()
        else:
            expanded.append(token)
    return expanded


def _usual_wording(tokens: list[str]) -> list[str]:
    lowered = [token.lower() for token in tokens]
    usual: list[str] = []
    at = 0
    while at < len(tokens):
        for length in range(_LONGEST_PHRASE.get(lowered[at], 0), 0, -1):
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
    if kind and (not is_capitalised or (len(token) > 1 and lower not in ("it", "may", "will"))):
        return Word(lower, lower, kind, token)
    if token[0] == "`" and len(token) > 2:
        token, lower = token[1:-1], lower[1:-1]
        if token.isalpha() and token == lower:
            return _plain_word(token, "name")
    elif token.isalpha() and token.isascii() and (token[1:] == lower[1:] or lower in ("pr", "db")):
        return _plain_word(token, "name" if is_capitalised else "word")
    if _NUMBER.fullmatch(token):
        number = token.replace(",", "") if _THOUSANDS.fullmatch(token) else token
        return Word(number, number.lstrip("v"), "number", number)
    if len(token) == 1 and "\u3040" <= token <= "\u9fff":
        return Word(token, token, "han", token)
    if lower in vocabulary.SYNONYMS:
        return _plain_word(vocabulary.SYNONYMS[lower], "word")
    if token[1:] == lower[1:] and token.replace("-", "").isalpha() and token[0] != "-":
        return Word(lower, lower, "name" if is_capitalised else "word", token)
    # Units keep their case even in the root: MB is not Mb.
    is_exact = token[0] == "-" or (before is not None and before.kind == "number" and lower[-1] == "b")
    return Word(token, token if is_exact else lower, "code", token)


def _plain_word(token: str, kind: str) -> Word:
    lower = token.lower()
    root = _stem(lower)
    if lower in vocabulary.SYNONYMS or (root in _SYNONYMS and len(lower) - len(root) < 4):
        root = _stem(vocabulary.SYNONYMS.get(lower) or _SYNONYMS[root])
        return Word(root, root, "word", lower)
    # The stemmer also joins "author" and "authority"; the key gives up inflection only.
    bare = _INFLECTION.sub("", lower)
    is_inflection = len(bare) <= len(root) or (bare[:-1] == root and bare[-1] == root[-1])
    return Word(root if is_inflection else bare, root, kind, token)
