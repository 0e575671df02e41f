"""Wordings that hint at how a note stands to earlier ones, in English and Chinese. None decides anything: the judge
has learned what each kind is worth."""

import re


def _any_of(english: str, chinese: str) -> re.Pattern[str]:
    """Both are patterns with commas between them. They are matched against lower-case text."""
    words, characters = ("|".join(each.strip() for each in listed.split(",")) for listed in (english, chinese))
    return re.compile(rf"\b(?:{words})\b|{characters}")


CUES = {
    "change": _any_of(
        """switch(?:ed|ing), migrat(?:ed|ing), mov(?:ed|ing), chang(?:ed|ing), replac(?:ed|es|ing), upgraded,
        downgraded, renamed, increased, decreased, raised, lowered, reduced, bumped, updated, rewrote, rewritten,
        ported, relocated, rescheduled, reassigned, postponed, extended, shortened, tightened, relaxed, loosened,
        widened, narrowed, doubled, halved, swapped, cut, became, promoted, transferred, handed, converted,
        t(?:ook|aken|akes) over, reverted, revers(?:ed|es), supersed\\w+, went from, up from, down from, correction,
        back to, back on, rolled back""",
        """改[为成用到由在了走], 换[成到为用了], 迁[移到至], 调[整到成至], 升[级到至], 降[到为至], 提[高到至],
        缩短, 延长, 放宽, 收紧, 切[换到], 替换, 取代, 接手, 转给, 移交, 交接, 变更, 更正, 搬到, [上下]调""",
    ),
    "ending": _any_of(
        """no longer, any ?more, no more, dropped, removed, retired, deprecated, gone, obsolete, abandoned, stopped,
        lifted, deleted, decommissioned, scrapped, ditched, cancell?ed, discontinued, uninstalled, quit, left,
        shut down, (?:is|are) (?:out|dead|over|history), g[ai]ven? up, withdrawn, outdated, ended""",
        "不再, 停用, 废弃, 下线, 取消, 去掉, 移除, 删[除了掉], 作废, 弃用, 不用, 离职",
    ),
    "repair": _any_of("fixed, solved, resolved, workaround, works again, re-?enabled", "修复, 修好, 解决, 恢复"),
    "past": _any_of(
        "previous(?:ly)?, formerly?, used to, old, earlier, was, instead, rather than, in favou?r of",
        "原[来先有], 之前, 以前, 此前, 旧",
    ),
    "present": _any_of(
        "now, as of, going forward, these days, effective, since, today, new", "现在, 目前, 即日, 已, 今后, 以后, 新"
    ),
    "addition": _any_of(
        """also, another, too, second, additional(?:ly)?, as well, besides, in addition, on top of, alongside, added,
        likewise""",
        "也, 还, 另, 此外, 同样, 新增",
    ),
    "contrast": _any_of(
        """separate(?:ly)?, unlike, except(?:ion)?, (?:its|their) own, other, different, still, stays?, unchanged,
        unaffected, remains?""",
        "单独, 分开, 不同, 除了, 仍, 不变, 独立",
    ),
    "reminder": _any_of("remind(?:er|ed), again, remember, confirmed, reiterated, heads up", "提醒, 再次, 注意, 又"),
    "whole": _any_of("all, only, sole, every, everything, always", "全部, 所有, 统一, 一律, 唯一, 都"),
    "negation": _any_of("not, never, no, without, cannot, avoid, forbidden, banned, \\w+n['’]t", "不, 禁止, 别, 没"),
    "transition": re.compile(r"->|→|\bfrom\b[^.;]{1,40}\bto\b|[从由][^。，]{1,20}[到为成至]"),
}

# What a note turns away from: "from Jest to", "instead of 24", "ESLint is out", "12 -> 36".
GIVEN_UP = re.compile(
    r"(?:\b(?:from|instead of|than|was|were|replac\w+|dropped|removed|no longer|old|previously|not|retired)\b"
    r"|[从由]|不再|原来|之前|原先)((?:[^.;,，。；\n]|\.(?=\w)){1,40}?)(?=\b(?:to|with)\b|[.,](?!\w)|[;，。；\n)到为成改换至]|$)"
    r"|(?<!\S)(\S{1,40}(?: \S{1,20})?) ?(?:->|→|(?:is|are|was|were|has been) (?:out|gone|dead|no longer|re\w+ed)\b)"
)
