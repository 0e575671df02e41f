"""Picks a speaker's own words out of a message."""

import re

# More could not be embedded in the time that a hook has.
_LONGEST_TURN_BYTES = 8000
# Of one that is searched for, because a recall takes longer with every word.
LONGEST_PROMPT_BYTES = 600
# More than the longest private key, the longest token, and what stands between a password and its label.
_KEY_BYTES, _TOKEN_BYTES, _LABEL_BYTES = 16_000, 2000, 100
_GAP = "\n…\n".encode()
# What editors put into a user's message. A tag that is never closed was typed by the user.
_ADDED_TAGS = (
    "system[-_]reminder|user-prompt-submit-hook|session-start-hook|task-notification|memories|hook_context"
    "|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+|(?:session|environment)_context"
)
_TAG = re.compile(rf"<(/?)({_ADDED_TAGS})(?:\s[^<>]{{0,500}})?>")
_MARKS = re.compile(r"</?pasted_content(?:\s[^<>]{0,500})?>|^\[Request interrupted by user[^\]\n]*\]$", re.MULTILINE)
_PRIVATE = re.compile(r"<(/?)private\s*>", re.IGNORECASE)


def typed_by_user(message: str) -> str:
    kept: list[str] = []
    # For each tag that is open, how many pieces there were before it.
    opened: dict[str, int] = {}
    end = 0
    for tag in _TAG.finditer(message):
        kept.append(message[end : tag.start()])
        end = tag.end()
        if tag[1] and tag[2] in opened:
            del kept[opened.pop(tag[2]) :]
            opened = {name: place for name, place in opened.items() if place < len(kept)}
            continue
        if not tag[1]:
            opened[tag[2]] = len(kept)
        kept.append(tag[0])
    return without_private(_MARKS.sub("", "".join([*kept, message[end:]])))


def without_private(text: str) -> str:
    """A <private> that is never closed hides the rest."""
    kept, depth, end = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        kept += [] if depth else [text[end : tag.start()]]
        depth, end = max(0, depth + (-1 if tag[1] else 1)), tag.end()
    return "".join(kept + ([] if depth else [text[end:]])).strip()


def sendable(text: str, most_bytes: int = _LONGEST_TURN_BYTES) -> str:
    """A long text loses its middle, because the question comes before or after what was pasted."""
    data = text.replace("\0", " ").strip().encode(errors="replace")
    if len(data) > most_bytes:
        half = (most_bytes - len(_GAP)) // 2
        data = data[: _clear_of_secrets(data, half)[0]] + _GAP + data[_clear_of_secrets(data, len(data) - half)[1] :]
    return data.decode(errors="ignore")


def _clear_of_secrets(data: bytes, cut: int) -> tuple[int, int]:
    """The nearest places before and after `cut` that split no secret. Screening would not know a piece of one."""
    # Hooks import this module, and most texts are not cut.
    from memd.text.secrets import secrets_in

    reach = _KEY_BYTES if b"PRIVATE KEY" in data else _TOKEN_BYTES
    start = max(0, cut - reach)
    # One character for each byte.
    around = data[start : cut + reach].decode("latin-1")
    split = [each for each in secrets_in(around) if each.start - _LABEL_BYTES < cut - start < each.end]
    places = [cut, *(start + place for each in split for place in (each.start, each.end))]
    return min(places), max(places)
