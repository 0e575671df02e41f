"""Picks a speaker's own words out of a message, and tells whether they name any topic."""

import re

from memd.text import word_lists

_ACKNOWLEDGEMENTS = """
agree agreed ahead alright approved awesome carry cheers continue cool correct done exactly excellent fine go going
good got great hello hey hi hm hmm k keep kk let lgtm looks lot makes much n nah next nice nope oh ok okay perfect
please pls proceed retry right sense sorry sounds sure thank thanks thx try ty understood wait well y yeah yep yes yup
"""
_WORDS = word_lists.ENGLISH_STOP_WORDS | frozenset(_ACKNOWLEDGEMENTS.split())
_ENDING = re.compile(r"\b(?:can|won)['’]t\b|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b")
# Chinese has no spaces, so a run is filler if it is made up of these.
_HAN_ACKNOWLEDGEMENTS = "继续 繼續 谢谢 謝謝 多谢 感谢 可以 收到 明白 知道 没问题 没错 不错 好 对 對 行 嗯 哦 请 請 啦"
_HAN_FILLER = re.compile("|".join([*_HAN_ACKNOWLEDGEMENTS.split(), *sorted(word_lists.HAN_STOP_WORDS)]))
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


def is_filler(prompt: str) -> bool:
    rest = _HAN_FILLER.sub(" ", _ENDING.sub("", prompt.lower()))
    return _WORDS.issuperset(re.findall(r"\w+", rest))


def typed_by_user(message: str) -> str:
    return _ADDED.sub("", message).strip()


def sendable(text: str, most_bytes: int = _LONGEST_TURN_BYTES) -> str:
    """A long text loses its middle, because the question comes before or after what was pasted."""
    data = text.replace("\0", " ").strip().encode(errors="replace")
    if len(data) > most_bytes:
        half = (most_bytes - len(_GAP)) // 2
        data = data[:half] + _GAP + data[-half:]
    return data.decode(errors="ignore")
