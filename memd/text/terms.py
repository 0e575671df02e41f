"""The terms that keyword search matches, for prose, code and scripts without spaces."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from memd.text import word_lists
from memd.text.stems import stemmer
from memd.text.word_lists import BASE_FORMS

# Raise this with any change to what `describe_passage` makes of a text. Each store then makes that anew, in the
# background.
TERMS_VERSION = 2

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Han, kana, Hangul, Thai, Lao, Myanmar and Khmer.
_UNSPACED = f"{_HAN}\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7a3\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"
# \w leaves out the vowel signs of Indic scripts.
_WORD = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+"
_TOKEN = re.compile(
    rf"(?P<run>[{_UNSPACED}]+)"
    r"|(?P<symbolic>(?<![A-Za-z0-9])(?:[A-Za-z]{1,7}\+\+|[A-Za-z]#)(?![A-Za-z]))"
    rf"|(?P<words>{_WORD}(?:(?:[-./\\:@]|_+|::){_WORD})*)(?P<ending>['’](?:t|s|re|ve|ll|d|m)\b)?"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])")
# From the widest to the narrowest. The dots of a version number do not split it.
_SEPARATORS = (re.compile(r"[/\\:@]+"), re.compile(r"(?<!\d)\.|\.(?!\d)"), re.compile(r"[-_]+"), _HUMP)
_IS_HAN = re.compile(f"[{_HAN}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def terms(text: str) -> list[str]:
    found: list[str] = []
    for piece in _without_accents(text).split():
        # Most are one plain word, and the pattern is slow.
        if piece.isalpha() and piece.isascii():
            found += _word_terms(piece)
            continue
        for run, symbolic, words, ending in _TOKEN.findall(piece):
            if run:
                found += _character_terms(run)
            elif symbolic:
                found.append(symbolic.lower())
            elif ending not in ("'t", "’t"):
                found += _word_terms(words)
    return found


def term_id(term: str) -> int:
    """A fixed-width stand-in, which keeps the index small however long the term is."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), signed=True)


def term_counts(text: str) -> dict[int, int]:
    return {term_id(term): count for term, count in Counter(terms(text)).items()}


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def _character_terms(run: str) -> Iterator[str]:
    """Overlapping pairs find any word without a dictionary. A Han character is often a word alone."""
    for index, character in enumerate(run):
        pair = run[index : index + 2]
        if len(pair) == 2 and not word_lists.HAN_STOP_WORDS.issuperset(pair):
            yield pair
        if character not in word_lists.HAN_STOP_WORDS and (len(run) == 1 or _IS_HAN.match(character)):
            yield character


def _word_terms(token: str) -> list[str]:
    """A path or a name in code counts whole and at each level: src/getUser.py, getUser.py, getUser, user."""
    if token.isalpha() and (token.islower() or token.istitle()):
        if (lower := token.lower()) in word_lists.ENGLISH_STOP_WORDS:
            return []
        return [_stem(lower) if token.isascii() else _normal(token)]
    forms, level = [token], [token]
    for separator in _SEPARATORS:
        level = [part for form in level for part in separator.split(form) if part]
        forms += level
    # In capitals, a common word is more likely a name: US, IT, WHO.
    is_name = token.isupper() and len(token) > 1
    kept = (
        form
        for form in dict.fromkeys(forms)
        if form.lower() not in word_lists.ENGLISH_STOP_WORDS or (is_name and form == token)
    )
    return list(dict.fromkeys(map(_normal, kept)))


def _normal(form: str) -> str:
    # Without - and _, get_user, get-user and getUser are one term.
    word = form.casefold().replace("_", "").replace("\\", "/")
    word = word if word.isascii() else word.translate(_PLAIN_LETTERS)
    word = re.sub(r"(?<!\d)-|-(?!\d)", "", word) if "-" in word else word
    return _stem(word) if word.isalpha() else word


def _stem(word: str) -> str:
    return stemmer.stem(BASE_FORMS.get(word, word))


def may_be_english(text: str) -> bool:
    """By its script alone. The cross-encoder and the entailment model read nothing else."""
    return len(text.encode("ascii", "ignore")) >= 0.8 * len(text)
