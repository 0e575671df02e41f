"""Wordings that hint at how a note stands to earlier ones, in English and Chinese. None decides anything: the judge
has learned what each kind is worth."""

import re

# English and Chinese patterns, with commas between them. They are matched against lower-case text.
_CUES = {
    "change": (
        """switch(?:ed|ing), migrat(?:ed|ing), mov(?:ed|ing), chang(?:ed|ing), replac(?:ed|es|ing), upgraded,
        downgraded, renamed, increased, decreased, raised, lowered, reduced, bumped, updated, rewrote, rewritten,
        ported, relocated, rescheduled, reassigned, postponed, extended, shortened, tightened, relaxed, loosened,
        widened, narrowed, doubled, halved, swapped, cut, became, promoted, transferred, handed, converted,
        t(?:ook|aken|akes) over, reverted, revers(?:ed|es), supersed\\w+, went from, up from, down from, correction,
        back to, back on, rolled back""",
        """改[为成用到由在了走], 换[成到为用了], 迁[移到至], 调[整到成至], 升[级到至], 降[到为至], 提[高到至],
        缩短, 延长, 放宽, 收紧, 切[换到], 替换, 取代, 接手, 转给, 移交, 交接, 变更, 更正, 搬到, [上下]调""",
    ),
    "ending": (
        """no longer, any ?more, no more, dropped, removed, retired, deprecated, gone, obsolete, abandoned, stopped,
        lifted, deleted, decommissioned, scrapped, ditched, cancell?ed, discontinued, uninstalled, quit, left,
        shut down, (?:is|are) (?:out|dead|over|history), g[ai]ven? up, withdrawn, outdated, ended""",
        "不再, 停用, 废弃, 下线, 取消, 去掉, 移除, 删[除了掉], 作废, 弃用, 不用, 离职",
    ),
    "repair": ("fixed, solved, resolved, workaround, works again, re-?enabled", "修复, 修好, 解决, 恢复"),
    "past": (
        "previous(?:ly)?, formerly?, used to, old, earlier, was, instead, rather than, in favou?r of",
        "原[来先有], 之前, 以前, 此前, 旧",
    ),
    "present": (
        "now, as of, going forward, these days, effective, since, today, new",
        "现在, 目前, 即日, 已, 今后, 以后, 新",
    ),
    "addition": (
        """also, another, too, second, additional(?:ly)?, as well, besides, in addition, on top of, alongside, added,
        likewise""",
        "也, 还, 另, 此外, 同样, 新增",
    ),
    "contrast": (
        """separate(?:ly)?, unlike, except(?:ion)?, (?:its|their) own, other, different, still, stays?, unchanged,
        unaffected, remains?""",
        "单独, 分开, 不同, 除了, 仍, 不变, 独立",
    ),
    "reminder": ("remind(?:er|ed), again, remember, confirmed, reiterated, heads up", "提醒, 再次, 注意, 又"),
    "chat": (
        """thanks?, wow, hey, hi, glad, sounds, awesome, amazing, great, sorry, please, yeah, oh, you, your, my, me,
        i['’](?:m|ve|ll), feel\\w*, love[ds]?""",
        "谢谢, 你好, 哈哈, 您",
    ),
    "whole": ("all, only, sole, every, everything, always", "全部, 所有, 统一, 一律, 唯一, 都"),
    "negation": ("not, never, no, without, cannot, avoid, forbidden, banned, \\w+n['’]t", "不, 禁止, 别, 没"),
}
CUE_NAMES = (*_CUES, "transition")
_TRANSITION = re.compile(r"->|→|\bfrom\b[^.;]{1,40}\bto\b|[从由][^。，]{1,20}[到为成至]")


def _one_pattern(language: int) -> str:
    lists = {name: "|".join(each.strip() for each in cues[language].split(",")) for name, cues in _CUES.items()}
    return "|".join(f"(?P<{name}>{listed})" for name, listed in lists.items())


_ENGLISH = re.compile(rf"\b(?=[a-z])(?:{_one_pattern(0)})\b")
_CHINESE = re.compile(_one_pattern(1))


def count_cues(sentence: str) -> dict[str, int]:
    lower = sentence.lower()
    counts = dict.fromkeys(CUE_NAMES, 0)
    for pattern in (_ENGLISH,) if lower.isascii() else (_ENGLISH, _CHINESE):
        for found in pattern.finditer(lower):
            counts[str(found.lastgroup)] += 1
    counts["transition"] = len(_TRANSITION.findall(lower))
    return counts


_BEFORE_GIVEN_UP = r"from|instead of|than|was|were|replac\w+|dropped|removed|no longer|old|previously|not|retired"
_HAN_BEFORE_GIVEN_UP = "从|由|不再|原来|之前|原先"
_AFTER_GIVEN_UP = r"->|→|(?:is|are|was|were|has been) (?:out|gone|dead|no longer|re\w+ed)\b"
# What a note turns away from: "from Jest to", "instead of 24", "ESLint is out", "12 -> 36".
_GIVEN_UP = re.compile(
    rf"(?:\b(?:{_BEFORE_GIVEN_UP})\b|{_HAN_BEFORE_GIVEN_UP})"
    r"((?:[^.;,，。；\n]|\.(?=\w)){1,40}?)(?=\b(?:to|with)\b|[.,](?!\w)|[;，。；\n)到为成改换至]|$)"
    rf"|(?<!\S)(\S{{1,40}}(?: \S{{1,20}})?) ?(?:{_AFTER_GIVEN_UP})"
)
# Most notes have none of this, and it is far quicker to look for.
_GIVES_UP = re.compile(f"{_BEFORE_GIVEN_UP}|{_HAN_BEFORE_GIVEN_UP}|{_AFTER_GIVEN_UP}")


def given_up(lower: str) -> list[str]:
    return [found[1] or found[2] for found in _GIVEN_UP.finditer(lower)] if _GIVES_UP.search(lower) else []


# A number after one of these is mostly a version, where one after "room" tells two rooms apart.
SOFTWARE = """
    node nodejs python java jdk ruby php rust golang kotlin swift scala elixir erlang perl dotnet net typescript deno
    bun npm pnpm yarn gcc clang llvm cmake gradle maven xcode android ios macos windows ubuntu debian fedora alpine
    postgres postgresql mysql mariadb sqlite redis mongodb elasticsearch kafka react angular vue svelte django rails
    laravel spring flutter unity cuda pytorch tensorflow terraform kubernetes helm docker openssl tls version sdk api
"""
REQUIREMENTS = "required needed minimum least pinned installed target baseline must standard default"
