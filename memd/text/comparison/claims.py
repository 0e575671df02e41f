"""Reads a text as a claim: what it is about, what it says of that, and what it turns down."""

from dataclasses import dataclass, field

from memd.text.comparison import vocabulary
from memd.text.comparison.rewrites import is_participle
from memd.text.comparison.words import CONTENT, Word, roots_of

_VERBS = roots_of(vocabulary.VERBS)
_CHANGE_VERBS = roots_of(vocabulary.CHANGE_VERBS)
_ENDING_VERBS = roots_of(vocabulary.ENDING_VERBS)
_AUXILIARIES = frozenset({"be", "modal", "past", "not", "update"})


@dataclass
class Claim:
    words: list[Word]
    verb: int  # Where the subject ends.
    roots: dict[str, int] = field(default_factory=dict)  # What is asserted, with its first position.
    rejected: set[str] = field(default_factory=set)  # "instead of X", "moved from X"
    is_negated: bool = False
    is_update: bool = False  # It says that something has changed.
    is_event: bool = False

    @property
    def subject(self) -> set[str]:
        return {root for root, at in self.roots.items() if at < self.verb}

    def link_before(self, at: int) -> str:
        """The preposition that governs the word at this position, if any."""
        for word in reversed(self.words[max(at - 4, 0) : at]):
            if word.kind not in CONTENT and word.kind != "article" and word.kind != "other":
                return word.key if word.kind == "link" else ""
        return ""


def read_claim(words: list[Word]) -> Claim:
    claim = Claim(words, _find_verb(words))
    has_direction = any(word.key in ("to", "with", "by") for word in words)
    is_rejecting = False
    for at, word in enumerate(words):
        before = words[at - 1].key if at else ""
        if word.kind == "update" or (has_direction and _is_past_of(word, _CHANGE_VERBS)):
            claim.is_update = True
            is_rejecting = word.root == "replac" and any(other.key == "with" for other in words[at : at + 6])
        elif _is_past_of(word, _ENDING_VERBS):
            claim.is_update = claim.is_negated = True
        elif word.key in ("instead-of", "over") or (word.key == "from" and claim.is_update):
            is_rejecting = word.key != "over" or "prefer" in claim.roots
        elif word.key == "not" and before in (",", "and") and at > claim.verb:
            is_rejecting = True
        elif word.kind == "not" or word.key == "without":
            claim.is_negated = True
        elif word.kind in CONTENT or word.key in ("before", "after") or (word.key, before) == ("on", "is"):
            if is_rejecting:
                claim.rejected.add(word.root)
            elif word.key != "on" or at + 1 == len(words) or words[at + 1].kind == "link":
                claim.roots.setdefault(word.root, at)
        elif word.kind in ("link", "joint"):
            is_rejecting = False
    claim.is_event = not claim.is_update and _is_event(words, claim.verb)
    return claim


def _is_past(word: Word) -> bool:
    return word.text.lower() in vocabulary.IRREGULAR_PAST or (
        word.kind == "word" and word.text.endswith("ed") and not word.text.endswith("eed")
    )


def _is_past_of(word: Word, verbs: frozenset[str]) -> bool:
    return word.root in verbs and (_is_past(word) or word.text in ("quit", "became"))


def _is_event(words: list[Word], verb: int) -> bool:
    if verb >= len(words) or any(word.text == "born" for word in words):
        return False
    return words[verb].kind == "past" or _is_past(words[verb])


def _find_verb(words: list[Word]) -> int:
    """Guess the position of the main verb; 0 for a command."""
    listed = None
    for at, word in enumerate(words):
        if word.kind in _AUXILIARIES or word.key == "always":
            # "Test runs are slow": a listed verb just before "is" was a noun.
            is_noun = listed is None or listed == 0 or (word.kind == "be" and at - listed <= 2)
            return at if is_noun or listed is None else listed
        if word.kind == "joint" and listed is not None:
            break
        if word.kind == "word" and word.root in _VERBS and not (at and words[at - 1].kind == "article"):
            is_plural_subject = at == 0 and word.text.endswith("s")
            if not listed and not is_plural_subject and (listed is None or word.text.endswith("s")):
                listed = at
    if listed is not None:
        return listed
    for at, word in enumerate(words[1:], 1):
        looks_like_verb = word.kind == "word" and (word.text.endswith("s") or is_participle(word))
        if looks_like_verb and words[at - 1].kind in CONTENT:
            return at
    return (len(words) + 1) // 2
