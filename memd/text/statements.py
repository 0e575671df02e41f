"""Finds the sentences of a user's turn that are plainly meant to last, in English and Chinese.

A false memory misleads every later conversation, and a missed one is still there as an episode. So a sentence
must begin in a known way, and must make sense by itself.
"""

import re
from typing import NamedTuple

from memd.records import Kind


class Statement(NamedTuple):
    kind: Kind
    text: str


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_WE = r"(?:i|we|the team|our team)"
_OFTEN = r"(?:(?:really|generally|usually|always|much|strongly|personally|definitely|do|just) )*"
# The first that matches decides. A group named `rest` is what to keep; without one, it is the sentence.
_OPENINGS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("preference", _pattern(r"remember to (?P<rest>(?:always|never) .+)")),
    (
        "fact",
        _pattern(
            r"(?:(?:remember|keep in mind|bear in mind|don'?t forget|do not forget)(?: that |(?: this)? ?[:,] ?)"
            r"|(?:remember|keep in mind|don'?t forget) (?=(?:i|we|my|our)\b.* (?:is|are|am|use|prefer|always|never)\b)"
            r"|(?:for future reference|for the record|note for (?:the future|later))[:,] ?)(?P<rest>.+)"
        ),
    ),
    (
        "fact",
        _pattern(r"(?:请你?|你要|帮我)?(?:记住|记一下|记下来|牢记|别忘了(?!吧))[，,：: ]*(?P<rest>[^了把先给].{3,})"),
    ),
    ("preference", _pattern(rf"{_WE} {_OFTEN}(?:prefers?|dislikes?|can't stand|(?:don't|do not) like|hate|like) ")),
    ("preference", _pattern(r"(?:i|we) (?:always|never) (?:use|want|write|put) ")),
    ("preference", _pattern(r"(?:my|our) (?:(?:favou?rite|preferred) [\w -]{1,30}|preference|convention) (?:is|are) ")),
    (
        "preference",
        _pattern(r"(?:from now on|going forward|in future|in the future,|as a rule)\b|.* from (?:now|here) on\W*$"),
    ),
    (
        "preference",
        _pattern(
            r"(?:always|never|don't ever) (?!mind|again|in |on |at |the |a |an |been|seen|heard|had|thought|knew"
            r"|good|nice|happy|fun|great|\w+[^se]s\b|\w+(?:ed|ing|ens|es)\b)\w+ "
        ),
    ),
    (
        "preference",
        _pattern(r"我们?(?:个人|一般|通常|一直|比较|更|最|很|不太?|特别)*(?:喜欢|偏好|偏爱|习惯(?!了)|倾向于|讨厌)"),
    ),
    ("preference", _pattern(r"(?:从现在(?:开始|起)|今后|以后(?!再|有))|(?:永远|一律|始终)(?:不要|别|都|使?用)")),
    ("decision", _pattern(r"(?:final )?decision: ?(?P<rest>.+)")),
    (
        "decision",
        _pattern(
            rf"{_WE}(?:'ve| have| has)? (?:finally |all )?"
            r"(?:decided|agreed (?:to|on|that)|settled on|standardi[sz]ed on|chose|chosen) "
            r"|(?:we're|we are|we'll|we will|let's) "
            r"(?:going|go|sticking|stick|standardi[sz]e|standardi[sz]ing) (?:with|on) "
        ),
    ),
    ("decision", _pattern(r"(?:我们?|团队|咱们)?(?:已经|最终|最后|一致)*(?:决定(?!不了|权|性)|敲定|商定|约定(?!的))")),
)
_LEAD_IN = _pattern(
    r"(?:[-*•] |(?:ok(?:ay)?|also|and|oh|so|btw|pls|anyway|in general|just so you know"
    r"|by the way|actually|please|just|alright)[,:]? "
    r"|(?:好的?|另外|对了|还有)[，, ])*"
)
# It points at something outside itself, or holds only for the moment, or is not meant firmly.
_DOES_NOT_STAND = _pattern(
    r"\b(?:it|them|these|those|here|your?|yours|option \w"
    r"|(?:first|second|third|last|other|that|this) (?:one|option|version)"
    r"|this(?! (?:repo|project|codebase|team|machine))|former|latter|above"
    r"|(?:like|prefer|hate|with|on|do|use|chose) (?:that|how|what|the (?:idea|way|look))\W*(?!\w+ (?:we|the|all))"
    r"|maybe|might|perhaps|probably|not sure|i guess|if|whether|for now|today|tonight|right now|tomorrow|lol|jk)\b"
    r"|[这那](?!个?(?:项目|仓库|团队))|你的|它|上面|第[一二三]|方案[A-C一二三]|也许|可能|大概|如果|要是|暂时|今天|明天|再说|[吗呢吧][。！!]?$"
)
# Code and quotations are not the user speaking.
_NOT_SPOKEN = re.compile(r"```.*?(?:```|\Z)|^(?:>| {4}|\t)[^\n]*", re.DOTALL | re.MULTILINE)
# What follows a line that ends in a colon, or a letter's greeting, is usually somebody else's text.
_INTRODUCES_PASTE = _pattern(r"(?m)(?<!remember)(?<!记住)[:：][ \t]*$|^(?:hi|hello|dear) [\w ]{1,30},[ \t]*$")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|\n")
_CLAUSE_END = re.compile(r"[,;] | and |[，；]")
_REQUEST = _pattern(r",? (?:so (?!that)|(?:and )?(?:can|could) you )|[，, ](?:先|把|帮我|这个)")
# What follows one of these is reported or supposed.
_NOT_ASSERTED = _pattern(
    r"\b(?:if|say|says|said|told|suppose|imagine|maybe|write|wrote|translate|reads?)\b|[:\"“：]|如果|假如|假设|说|写|翻译"
)
_LONGEST = 300
# A longer turn is mostly pasted, and its sentences are somebody else's.
_LONGEST_TURN = 2000


def lasting_statements(turn: str) -> list[Statement]:
    spoken = _NOT_SPOKEN.sub("", turn).replace("’", "'")
    if pasted := _INTRODUCES_PASTE.search(spoken):
        spoken = spoken[: pasted.start()]
    if len(spoken) > _LONGEST_TURN:
        return []
    return [found for sentence in _SENTENCE_END.split(spoken) if (found := _statement(sentence.strip()))]


def _statement(sentence: str) -> Statement | None:
    """People run a statement and a request together, so each clause may begin one, and a request ends it."""
    spoken = _REQUEST.split(sentence, maxsplit=1)[0]
    if len(spoken) > _LONGEST or spoken.endswith(("?", "？", ":", "：")):
        return None
    for start in (0, *(found.end() for found in _CLAUSE_END.finditer(spoken))):
        if _NOT_ASSERTED.search(spoken, 0, start):
            break
        if statement := _opening_statement(_LEAD_IN.sub("", spoken[start:], count=1)):
            return statement
    return None


def _opening_statement(clause: str) -> Statement | None:
    for kind, opening in _OPENINGS:
        if found := opening.match(clause):
            text = found.groupdict().get("rest") or clause
            if _DOES_NOT_STAND.search(text) or not _says_enough(text):
                return None
            # "Remember that I prefer tabs" is a preference.
            inner = _opening_statement(text) if text != clause else None
            return inner or Statement(kind, text)
    return None


def _says_enough(text: str) -> bool:
    return len(text.split()) >= 3 or sum(not letter.isascii() for letter in text) >= 4
