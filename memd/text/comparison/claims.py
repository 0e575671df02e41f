"""Reads a text as a claim: what it is about, what it says of that, and what it turns down."""

from dataclasses import dataclass, field

from memd.text.comparison import vocabulary
from memd.text.comparison.words import CONTENT, Word, is_participle, roots_of

PRONOUNS = roots_of(vocabulary.PRONOUNS)
# Words whose coming or going says nothing about the subject or the value.
LIGHT = roots_of(vocabulary.LIGHT_VERBS) | PRONOUNS
_VERBS = roots_of(vocabulary.VERBS)
_CHANGE_VERBS = roots_of(vocabulary.CHANGE_VERBS)
_ENDING_VERBS = roots_of(vocabulary.ENDING_VERBS)
_ROLES = roots_of(vocabulary.ROLES)
_CLAUSE_STARTS = frozenset({"that", "which", "when", "if", "unless", "because", "while", "before", "after"})
_AUXILIARIES = frozenset({"be", "modal", "past", "not", "update"})
_BEFORE_VERB = _AUXILIARIES | {"other"}


@dataclass
class Claim:
    words: list[Word]
    verb: int  # Where the subject ends.
    roots: dict[str, int] = field(default_factory=dict)  # What is asserted, with its first position.
    rejected: set[str] = field(default_factory=set)  # "instead of X", "moved from X"
    is_negated: bool = False
    is_update: bool = False  # It says that something has changed.
    change: str = ""  # The verb that says so.
    is_event: bool = False

    @property
    def subject(self) -> set[str]:
        return {root for root, at in self.roots.items() if at < self.verb}

    @property
    def verb_group(self) -> list[Word]:
        """The verb with its auxiliaries, up to and including the first content word."""
        group = self.words[self.verb : self.verb + 4]
        end = next((at for at, word in enumerate(group) if word.kind not in _BEFORE_VERB), 3)
        return group[: end + 1]

    def link_before(self, at: int) -> str:
        """The preposition that governs the word at this position, if any."""
        for word in reversed(self.words[max(at - 4, 0) : at]):
            if word.kind not in CONTENT and word.kind != "article" and word.kind != "other":
                return word.key if word.kind == "link" else ""
        return ""


def read_claim(words: list[Word]) -> Claim:
    words = _role_first(words)
    claim = Claim(words, _find_verb(words))
    has_direction = any(word.key in ("to", "with", "by", "in", "into") for word in words)
    is_rejecting = False
    for at, word in enumerate(words):
        before = words[at - 1].key if at else ""
        if word.kind == "update" or (has_direction and _is_past_of(word, _CHANGE_VERBS)):
            claim.is_update = True
            claim.change = claim.change if word.key == "now" else word.root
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
            elif word.key != "on" or _governs_nothing(words[at + 1 : at + 2]):
                claim.roots.setdefault(word.root, at)
        elif word.kind in ("link", "joint"):
            is_rejecting = False
    claim.is_event = not claim.is_update and _is_event(words, claim.verb)
    return claim


def _governs_nothing(following: list[Word]) -> bool:
    """Whether a preposition before these words is a state, as in "is on by default"."""
    return all(word.kind in ("link", "joint", "update") or word.key == "by-default" for word in following)


def _role_first(words: list[Word]) -> list[Word]:
    """Read "Ann is the lead" as "the lead is Ann": "the" says that there is only one."""
    keys = [word.key for word in words[:7]]
    name_end = 4 if words and words[0].kind == "han" else 3
    if "is" in keys[1:name_end] and words[0].kind in CONTENT and words[0].key not in PRONOUNS:
        verb = keys.index("is")
        role = verb + 1 + (keys[verb + 1 : verb + 2] == ["now"])
        is_definite = keys[role : role + 1] in (["the"], ["our"], ["my"]) or "'s" in keys[role + 1 : role + 2]
        if is_definite or (words[-1].key in _ROLES and {"a", "an"}.isdisjoint(keys)):
            return words[role:] + words[verb:role] + words[:verb]
    return words


def in_active_voice(words: list[Word]) -> list[Word] | None:
    """Read "the API is owned by Ann" as "Ann owns the API"; None if the text is not such a passive."""
    keys = [word.key for word in words]
    if "由" in keys[1:-2] and words[-1].key in _VERBS:
        by = keys.index("由")
        return [*words[by + 1 :], *words[:by]]
    if "is" not in keys or "by" not in keys:
        return None
    verb, by = keys.index("is"), keys.index("by")
    if not (verb + 1 < by <= verb + 3 and is_participle(words[by - 1])):
        return None
    present = words[by - 1]._replace(text=words[by - 1].key + "s")
    return [*words[by + 1 :], *words[verb + 1 : by - 1], present, *words[:verb]]


def _is_past(word: Word) -> bool:
    text = word.text.lower()
    return text in vocabulary.IRREGULAR_PAST or (text.endswith("ed") and is_participle(word))


def _is_past_of(word: Word, verbs: frozenset[str]) -> bool:
    return word.root in verbs and (_is_past(word) or word.text in ("quit", "became", "rewritten"))


def _is_event(words: list[Word], verb: int) -> bool:
    if verb >= len(words) or any(word.text == "born" for word in words):
        return False
    return words[verb].kind == "past" or _is_past(words[verb])


def _find_verb(words: list[Word]) -> int:
    """Guess the position of the main verb; 0 for a command."""
    listed = None
    for at, word in enumerate(words):
        if word.kind in _AUXILIARIES or word.key == "always":
            # In "test runs are slow" the listed verb was a noun.
            return listed if listed and word.kind not in ("be", "past") else at
        if listed is not None and (word.kind == "joint" or word.key in _CLAUSE_STARTS):
            break
        is_verb = word.kind == "word" and (word.key in _VERBS or word.text in vocabulary.IRREGULAR_PAST)
        if is_verb and not listed and not (at and words[at - 1].kind == "article"):
            # A verb that opens the text ends in no "s"; one that follows such an opening must.
            has_s = word.text.endswith("s")
            if (at == 0 and not has_s) or (at > 0 and (listed is None or has_s)):
                listed = at
    if listed is not None:
        return listed
    for at, word in enumerate(words[1:], 1):
        if word.kind == "number" and at > 1:
            return at  # With no verb in sight, as in other languages, a late number is the value.
        looks_like_verb = word.kind == "word" and (word.text.endswith("s") or is_participle(word))
        if looks_like_verb and words[at - 1].kind in CONTENT:
            return at
    return (len(words) + 1) // 2
