"""A memory's text as the judge reads it."""

import re
from functools import cached_property
from itertools import pairwise

from memd.judge.cues import CUE_NAMES, count_cues, given_up
from memd.text.comparison import Reading, vocabulary
from memd.text.terms import terms
from memd.text.titles import forbids_what_follows

# What a note is about is said in its beginning, and reading more would slow a write.
_MOST_CHARACTERS = 1500
_MOST_FIRST_WORDS = 12
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+|[。；！]")
_NUMBER_WORDS = {word: digits for word, digits in vocabulary.WORDINGS.items() if digits.isdigit() and word != "one"}
_TIME_WORDS = (vocabulary.DATES | vocabulary.FREQUENCIES) - {"day", "week", "month", "year"}
_VALUE_WORDS = "|".join(sorted({*_NUMBER_WORDS, *_TIME_WORDS}))
_VALUE = re.compile(rf"(?<![a-z\d_.])(?:v?(\d+(?:[.,:]\d+)*)|({_VALUE_WORDS})s?\b|(周[一二三四五六日]))")
_WORD_BEFORE = re.compile(r"([a-z_]{3,}|[一-鿿]{2})[\s=:]*$")
_UNIT = re.compile(r"[ -]?([a-z%]+|[一-鿿])")
_CODE_OR_WORD = re.compile(r"`([^`\s]+)`|([A-Za-z][A-Za-z0-9]*(?:[_./:-][A-Za-z0-9]+)*)")
_LOOKS_LIKE_CODE = re.compile(r"[_./:]|[a-z][A-Z]")
_LABEL = re.compile(r"(?s)\W{0,3}([^:：.\n]{1,60}?)\W{0,3}(?::\W{0,2}\s|：)\s*(.+)")
_PATH = re.compile(r"(?<![\w./:-])[\w.-]+/[\w./-]*\.[a-z]\w*", re.ASCII)
_HAN = re.compile("[一-鿿]")


class Note:
    """Each part is worked out once, because a new memory meets several old ones."""

    def __init__(self, text: str, kind: str, heading: str = "") -> None:
        """`heading` is what an import put before the text, if that is known."""
        self.text = text
        self.kind = kind
        start = text[:_MOST_CHARACTERS]
        self._lower = start.lower()
        sentences = [each for each in _SENTENCE_END.split(start) if each.strip()] or [""]
        by_sentence = [terms(sentence) for sentence in sentences]
        in_order = [term for own in by_sentence for term in own]
        self.terms = set(in_order)
        self.words = {term for term in self.terms if not term[0].isdigit()}
        self.phrases = set(pairwise(in_order))
        self.is_prose = len(sentences) > 1
        self.first_sentence = set(by_sentence[0])
        self.first_words = [term for term in by_sentence[0] if term in self.words][:_MOST_FIRST_WORDS]
        # A Chinese word makes about three terms.
        self.opening = set(in_order[: 10 if _HAN.search(start) else 4])
        self.given_up = {term for part in given_up(self._lower) for term in terms(part)}

        counts = [count_cues(each) for each in sentences]
        self.cues = {name: sum(own[name] for own in counts) for name in CUE_NAMES} if self.is_prose else counts[0]
        self.first_cues = counts[0]
        self.changes = self.cues["change"] + self.cues["ending"]
        self.announcements = [
            set(its_terms) for its_terms, own in zip(by_sentence, counts, strict=True) if own["change"] or own["ending"]
        ]

        self.identifiers: set[str] = set()
        self.names: set[str] = set()
        self.spellings: set[str] = set()
        for sentence in sentences:
            for place, (quoted, word) in enumerate(_CODE_OR_WORD.findall(sentence)):
                self.spellings.add(lower := (quoted or word).lower())
                if word == lower and word.isalpha():
                    continue
                if quoted or _LOOKS_LIKE_CODE.search(word):
                    self.identifiers.add(lower)
                elif place and len(word) > 1 and word[0].isupper():
                    self.names.add(lower)

        # The "Gotcha" of "Gotcha: stale cache", or the heading that an import puts before a rule.
        labelled = _LABEL.fullmatch(text.strip()) if len(text) <= _MOST_CHARACTERS else None
        self.label = labelled[1].lower() if labelled else None
        self._body = labelled[2] if labelled else text
        if heading and text.startswith(f"{heading}:"):
            self.label, self._body = heading.lower(), text.removeprefix(f"{heading}:").strip()
        # Without its label, "Never: Use var" would say the opposite.
        if self.label and forbids_what_follows(self.label) and not count_cues(self._body)["negation"]:
            self._body = f"Do not {self._body[:1].lower()}{self._body[1:]}"
        self.paths = {path.rstrip(".") for path in _PATH.findall(self._lower)} if "/" in start else set()
        self.body_terms = self.terms - set(terms(self.label)) if self.label else self.terms

    def read_ahead(self) -> None:
        """Works out now what most comparisons would ask for."""
        _ = self.values, self.reading.content_roots, self.reading.claim

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.text)

    @cached_property
    def body(self) -> Reading:
        return Reading(self._body) if self.label else self.reading

    @cached_property
    def values(self) -> dict[str, set[str]]:
        """Each number or day, with what tells its role: its unit, the word before it, or its form."""
        values: dict[str, set[str]] = {}
        for found in _VALUE.finditer(self._lower):
            spelling = (found[1] or found[2] or found[3]).replace(",", "")
            value = _NUMBER_WORDS.get(spelling, spelling)
            roles = values.setdefault(value, set())
            if (unit := _UNIT.match(self._lower, found.end())) and unit[1] not in _SMALL_WORDS:
                roles.add(f"unit {unit[1].rstrip('s')}")
            before = _WORD_BEFORE.search(self._lower, max(0, found.start() - 30), found.start())
            if before and before[1] not in _SMALL_WORDS:
                roles.add(f"after {before[1]}")
            if not value.isdigit():
                roles.add("clock" if ":" in value else "version" if value[0].isdigit() else "day")
        return values


_SMALL_WORDS = frozenset(" ".join(vocabulary.GRAMMAR.values()).split()) | {"are"}
