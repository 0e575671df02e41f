"""Picks a speaker's own words out of a message, in a form that the daemon accepts."""

import re

# More could not be embedded in the time that a hook has.
_LONGEST_TURN_BYTES = 8000
_GAP = "\n…\n".encode()
# What Claude Code and its editor extensions put into a user's message.
_ADDED = re.compile(
    r"<(system-reminder|user-prompt-submit-hook|session-start-hook|task-notification|memories"
    r"|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+)(?:\s[^<>]*)?>.*?(?:</\1>|\Z)"
    r"|^\[Request interrupted by user[^\]\n]*\]$",
    re.DOTALL | re.MULTILINE,
)


def typed_by_user(message: str) -> str:
    return _ADDED.sub("", message).strip()


def sendable(text: str, most_bytes: int = _LONGEST_TURN_BYTES) -> str:
    """A long text loses its middle, because the question comes before or after what was pasted."""
    data = text.replace("\0", " ").strip().encode(errors="replace")
    if len(data) > most_bytes:
        half = (most_bytes - len(_GAP)) // 2
        data = data[:half] + _GAP + data[-half:]
    return data.decode(errors="ignore")
