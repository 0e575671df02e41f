"""Changes of word order that keep a sentence's meaning. Each returns nothing when it does not apply."""

import re
from collections.abc import Callable

from memd.text.comparison import vocabulary
from memd.text.comparison.words import CONTENT, Word, roots_of

_IS = Word("is", "is", "be", "is")
_THE = Word("the", "the", "article", "the")
_TIMES = roots_of(vocabulary.FREQUENCIES)

# A sentence is matched by its shape, one letter a word. Any other content word is "n".
_LETTERS = {
    "is": "=",
    ",": ",",
    "the": "t",
    "'s": "t",
    "its": "t",
    "my": "t",
    "our": "t",
    "a": "a",
    "an": "a",
}
_LETTERS |= {"by": "b", "of": "o", "for": "f", "as": "s", "to": "2", "use": "u", "has": "h", "and": "&"}
_LETTERS |= {"in": "i", "on": "i", "at": "i", "we": "w"}
_PHRASE = "[tanpw]+"


def is_participle(word: Word) -> bool:
    return word.kind == "word" and (word.text.endswith("ed") or word.text in vocabulary.PARTICIPLES)


def _letter(word: Word) -> str:
    if word.key in _LETTERS:
        return "U" if is_participle(word) else _LETTERS[word.key]
    if word.kind not in CONTENT:
        return "l" if word.kind == "link" else "x"
    return "d" if word.root in _TIMES else "p" if is_participle(word) else "n"


def _rewrite(shape: str, *order: int | Word) -> Callable[[list[Word]], list[Word]]:
    """A rewrite that puts the groups of `shape`, and any extra words, in `order`."""
    pattern = re.compile(shape.replace("N", _PHRASE))

    def apply(words: list[Word]) -> list[Word]:
        match = pattern.fullmatch("".join(map(_letter, words)))
        parts = (
            words[slice(*match.span(part))] if isinstance(part, int) else [part] for part in order if match
        )
        return [word for part in parts for word in part]

    return apply


REWRITES = [
    _rewrite("([lif][^,]+),([^,]+)", 2, 1),  # Before committing, run the tests
    _rewrite("([^,&xd]*)(d),?([^,&xd]+)", 1, 3, 2),  # Backups run nightly at 02:00
    _rewrite("(N)=([pU])b(N)([^,&x]*)", 3, 2, 1, 4),  # The service is owned by Ann
    _rewrite("(N)=U[fs](N)", 2, _IS, 1),  # Redis is used for caching
    _rewrite("w?u(N)[fs](N)", 2, _IS, 1),  # We use Redis for caching
    _rewrite("(N)u(N)[fs](N)", _THE, 1, 3, _IS, 2),  # The project uses npm as its package manager
    _rewrite("(N)h(N)o(N)", _THE, 1, 2, _IS, 3),  # The API has a timeout of 30 seconds
    _rewrite("(N)=(t[^=,&xl]+)", 2, _IS, 1),  # Ann is the lead
    _rewrite("(N)[of](x?N)(=.+)", 2, 1, 3),  # The formatter for this repo is ruff
    _rewrite("(N)=(n)2(n+)", 1, _IS, 3, 2),  # Ann is allergic to peanuts
    _rewrite("(N)ha(nn+)", 1, _IS, 2),  # Ann has a peanut allergy
    _rewrite("([^,&]+[ni])(i[ta]?n+)(i[ta]?n+)", 1, 3, 2),  # Standup is at 9:30 on Mondays
]
