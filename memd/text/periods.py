"""The dates and periods that a query names, in English and Chinese.

A wrong period misleads recall more than a missed one, so doubtful forms name nothing.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple


class Period(NamedTuple):
    start: datetime
    end: datetime  # exclusive


_Match = re.Match[str]
_Resolver = Callable[[_Match, datetime], Period]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern hemisphere
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_ORDINALS = ("first", "second", "third", "fourth")
_NUMBERS = {word: n for words in (_COUNTS, _ORDINALS, "一二三四五六七八九") for n, word in enumerate(words, 1)}
_NUMBERS |= {"": 1, "a": 1, "两": 2, "日": 7, "天": 7}  # 周日 and 周天 are the seventh day
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "季度": "quarter", "年": "year"}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_OFFSETS = {"last": -1, "previous": -1, "this past": -1, "yesterday": -1, "next": 1, "tomorrow": 1}
_OFFSETS |= {
    "day before yesterday": -2,
    "上": -1,
    "上上": -2,
    "下": 1,
    "昨": -1,
    "去": -1,
    "前": -2,
    "大前": -3,
    "明": 1,
}
_DAYS_OF_PART = {"early": (0, 10), "mid": (10, 20), "late": (20, 31), "first": (0, 7), "second": (7, 14)}
_DAYS_OF_PART |= {"third": (14, 21), "fourth": (21, 28)}

_MONTH_NAMES = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_MONTH = f"(?P<month>{_MONTH_NAMES})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_OF_YEAR = rf"(?:,? (?:of )?(?:{_YEAR}|(?P<year_shift>last|this|next) year))"
_WEEKDAY = "(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
_SEASON = "(?P<season>spring|summer|autumn|fall|winter)"
_COUNT = rf"(?P<count>\d{{1,3}}|a|{'|'.join(_COUNTS)})"
_UNIT = "(?P<unit>day|week|month|quarter|year)"
_NO_QUANTITY = r"(?! (?:ms|[kmg]i?b|px|(?:milli)?seconds|bytes|(?:token|row|line|file|request|step|char|item|user)s)\b)"
_NO_PRODUCT = r"(?! (?:boot|framework|security|data|cloud|mvc|batch|back|through)\b)"
_ZH_NUMBER = r"(?:\d{1,3}|[一二两三四五六七八九十]{1,3})"
_ZH_YEAR = rf"(?:{_YEAR} ?年|(?P<year_shift>[今去前明])年)"
_ZH_UNIT = "个?(?P<unit>天|周(?!期)|星期|礼拜|月|季度|年)"
# Keeps 以上, 线上, 版本 and the like from lending their last character to a period.
_ZH_SHIFT = "(?<![以线加马版脚成样文一])(?P<shift>上上|[上下本这])"


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


def _words(pattern: str) -> re.Pattern[str]:
    """Match whole words that are no part of an identifier, path or version."""
    return _compile(rf"(?:(?<![\w./#=@-])|(?<=mid-))(?:{pattern})(?!\w|[-./:]\w)")


def _field(match: _Match, name: str) -> str:
    return (match.groupdict().get(name) or "").lower()


def _number(word: str) -> int:
    tens, ten, ones = word.partition("十")
    if ten:
        return _number(tens) * 10 + (_number(ones) if ones else 0)
    return _NUMBERS.get(word) or int(word)


def _unit(match: _Match) -> str:
    word = _field(match, "unit") or "day"
    return _UNITS.get(word, word)


def _offset(match: _Match, name: str = "shift") -> int:
    return _OFFSETS.get(_field(match, name), 0)


def _add(moment: datetime, count: int, unit: str) -> datetime:
    if unit not in _MONTHS_IN:
        return moment + timedelta(days=count * (7 if unit == "week" else 1))
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * _MONTHS_IN[unit], 12)
    first = moment.replace(year=year, month=month + 1, day=1)
    last = (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    return first.replace(day=min(moment.day, last.day))


def _whole(unit: str, moment: datetime, offset: int = 0) -> Period:
    """The calendar unit that holds the moment, or the one `offset` units later."""
    start = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit == "week":
        start -= timedelta(days=start.weekday())
    elif unit in _MONTHS_IN:
        start = start.replace(month=start.month - (start.month - 1) % _MONTHS_IN[unit], day=1)
    return Period(_add(start, offset, unit), _add(start, offset + 1, unit))


def _in_year(match: _Match, year: int, now: datetime) -> Period:
    month, day, season, quarter = (_field(match, name) for name in ("month", "day", "season", "quarter"))
    if season or quarter:
        start = datetime(year, _SEASON_STARTS[season] if season else _number(quarter) * 3 - 2, 1, tzinfo=now.tzinfo)
        return Period(start, _add(start, 3, "month"))
    month_number = _MONTHS.index(month[:3]) + 1 if month[:3] in _MONTHS else _number(month)
    unit = "day" if day else "month" if month else "year"
    return _whole(unit, datetime(year, month_number, _number(day), tzinfo=now.tzinfo))


def _calendar(match: _Match, now: datetime) -> Period:
    if year := _field(match, "year"):
        return _in_year(match, int(year), now)
    if _field(match, "year_shift"):
        return _in_year(match, now.year + _offset(match, "year_shift"), now)
    shift = _field(match, "shift")
    if shift == "this" and _field(match, "season") != "winter":
        return _in_year(match, now.year, now)
    for candidate in range(now.year, now.year - 9, -1):  # 29 February can be eight years back
        with suppress(ValueError):
            period = _in_year(match, candidate, now)
            if (period.end if shift == "last" else period.start) <= now:
                return period
    raise ValueError("no such date")


def _shifted(match: _Match, now: datetime) -> Period:
    return _whole(_unit(match), now, _offset(match))


def _ago(match: _Match, now: datetime) -> Period:
    return _whole(_unit(match), now, -_number(_field(match, "count")))


def _trailing(match: _Match, now: datetime) -> Period:
    today = _whole("day", now)
    return Period(_add(today.start, -_number(_field(match, "count")), _unit(match)), today.end)


def _weekend(match: _Match, now: datetime) -> Period:
    week = _whole("week", now, _offset(match))
    return Period(_add(week.end, -2, "day"), week.end)


def _latest_weekday(match: _Match, now: datetime) -> Period:
    days_back = (now.weekday() - _WEEKDAYS.index(_field(match, "weekday")[:3])) % 7
    return _whole("day", now, -(days_back or (7 if _offset(match) else 0)))


def _weekday_of_week(match: _Match, now: datetime) -> Period:
    name = _field(match, "weekday")[:3]
    index = _WEEKDAYS.index(name) if name in _WEEKDAYS else _number(name) - 1
    return _whole("day", _whole("week", now, _offset(match)).start, index)


# A pattern marked `bare` counts only after a preposition. Of overlapping matches the leftmost, then longest, wins.
_PATTERNS: tuple[tuple[re.Pattern[str], _Resolver], ...] = (
    (_words(rf"{_YEAR}(?P<mark>[-/])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?:T[\d:.]{{5,15}}Z?)?"), _calendar),
    (_words(rf"{_YEAR}-(?P<month>\d\d)"), _calendar),
    (_words(rf"{_DAY} (?:of )?{_MONTH}{_OF_YEAR}?"), _calendar),
    (_words(rf"{_MONTH}\.? {_DAY}{_OF_YEAR}?"), _calendar),
    (_words(rf"{_MONTH}{_OF_YEAR}"), _calendar),
    (_words(rf"{_SEASON}{_OF_YEAR}"), _calendar),
    (_words(rf"q(?P<quarter>[1-4]){_OF_YEAR}"), _calendar),
    (_words(rf"{_YEAR}[ -]q(?P<quarter>[1-4])"), _calendar),
    (_words(rf"(?P<quarter>{'|'.join(_ORDINALS)}) quarter{_OF_YEAR}"), _calendar),
    (_words(rf"(?P<shift>last|this(?! (?-i:may))) (?:{_MONTH}|{_SEASON}{_NO_PRODUCT})"), _calendar),
    (_words(rf"(?P<bare>{_MONTH}|{_YEAR}{_NO_QUANTITY}|q(?P<quarter>[1-4]))"), _calendar),
    (_words(rf"(?P<bare>(?:the )?(?!(?-i:Spring)){_SEASON}){_NO_PRODUCT}(?! of)"), _calendar),
    (_words("(?P<shift>today|tonight|yesterday|tomorrow|day before yesterday)"), _shifted),
    (_words("(?P<shift>last|this) (?:night|morning|afternoon|evening)"), _shifted),
    (_words(rf"(?<!the )(?P<shift>last|this|next) (?!day){_UNIT}"), _shifted),
    (_words("(?P<shift>last|this|this past|next) weekend"), _weekend),
    (_words(rf"(?<!the )(?P<shift>last|this past) {_WEEKDAY}"), _latest_weekday),
    (_words(rf"(?P<bare>{_WEEKDAY})"), _latest_weekday),
    (_words(rf"(?P<shift>this|next) {_WEEKDAY}"), _weekday_of_week),
    (_words(rf"{_WEEKDAY} (?:of )?(?P<shift>last|this|next) week"), _weekday_of_week),
    (_words(rf"{_COUNT} {_UNIT}s? ago"), _ago),
    (_words(rf"(?:past|(?:the )?last(?= \w+ \w+s\b)|the last) (?:{_COUNT} )?{_UNIT}s?(?! of)"), _trailing),
    (_compile(rf"(?<!\d){_ZH_YEAR} ?(?:(?P<month>{_ZH_NUMBER}) ?月(?: ?(?P<day>{_ZH_NUMBER}) ?[日号])?)?"), _calendar),
    (_compile(rf"(?<![\d年])(?P<month>{_ZH_NUMBER}) ?月(?: ?(?P<day>{_ZH_NUMBER}) ?[日号]|份)"), _calendar),
    (_compile(rf"(?<!\d){_ZH_YEAR}?第(?P<quarter>[一二三四1-4])季度"), _calendar),
    (_compile("(?<![之以目提当如说证过])(?P<shift>大前|[今昨前明])[天晚]"), _shifted),
    (_compile(rf"{_ZH_SHIFT}(?!个?[天年]){_ZH_UNIT}"), _shifted),
    (_compile(rf"{_ZH_SHIFT}个?周末"), _weekend),
    (_compile(rf"{_ZH_SHIFT}个?(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])(?![直共些起次个志])"), _weekday_of_week),
    (_compile(rf"(?<![\d.])(?P<count>{_ZH_NUMBER}) ?(?!月){_ZH_UNIT}[之以]?前"), _ago),
    (_compile(rf"(?:最近|过去|近)的? ?(?P<count>{_ZH_NUMBER}) ?{_ZH_UNIT}"), _trailing),
)
# Every pattern needs one of these, so most queries cost a single scan.
_HINT = _compile(
    rf"\b(?:(?:19|20)\d\d|(?:{_MONTH_NAMES}|{_SEASON}|q[1-4]|last|next|past|ago|tonight|tomorrow)\b"
    r"|this (?:week|month|quarter|year|morning|afternoon|evening|night))|day\b|[天晚周月年]|星期|礼拜|季度"
)
_LEAD_LENGTH = 32
_PREPOSITION = _compile(r"\b(?:(?:in|on|during|since|between|throughout|early|late|mid|week of) |mid-)$")
_PART = _compile(r"\b(?:(early|mid|late)[ -]|(first|second|third|fourth|last) week (?:of|in) )$")
_NEIGHBOUR = _compile(rf"\b{_UNIT} (?P<side>before|after|of) (?:the )?$")
_SINCE = _compile(r"\bsince (?:the )?$")
_RANGE = _compile(r"(?:\bbetween (?:the )?\0 and |\0 (?:to|until|through) |\0 ?[到至] ?)(?:the )?$")
_RANGE_WORD = _compile(r"\b(?:and|to|until|through) $")
_AROUND = _compile(
    rf"\b(?:(?:since|early|mid|late|first|second|third|fourth|last|before|after|of|in|the|{_UNIT})[ -])+$"
)
_VERB_MAY = re.compile(r"\d+ may|may \d+")  # "step 8 may fail"


def _matches(text: str) -> Iterator[tuple[_Match, _Resolver]]:
    found = [(match, resolve) for pattern, resolve in _PATTERNS for match in pattern.finditer(text)]
    end = 0
    for match, resolve in sorted(found, key=lambda item: (item[0].start(), -item[0].end())):
        if match.start() >= end:
            end = match.end()
            yield match, resolve


def _lead(match: _Match) -> str:
    return match.string[max(0, match.start() - _LEAD_LENGTH) : match.start()]


def _stands_alone(match: _Match) -> bool:
    doubtful = _field(match, "bare") or _VERB_MAY.fullmatch(match[0])
    return not doubtful or bool(_PREPOSITION.search(_lead(match)))


def _joined(first: _Match, second: _Match) -> bool:
    gap = first.string[first.end() : second.start()]
    return len(gap) < _LEAD_LENGTH and bool(_RANGE.search(f"{_lead(first)}\0{gap}"))


def _modified(period: Period, match: _Match, now: datetime) -> Period:
    """Apply the words around a period: "late", "the week before", "since"."""
    start, end = period
    lead = _lead(match)
    if part := _PART.search(lead):
        lead, name = lead[: part.start()], (part[1] or part[2]).lower()
        if name == "last":
            start = max(start, _add(end, -1, "week"))
        elif part[2] or period == _whole("month", start):
            first, last = _DAYS_OF_PART[name]
            start, end = _add(start, first, "day"), min(end, _add(start, last, "day"))
        elif period == _whole("year", start):
            start = _add(start, 4 * ("early", "mid", "late").index(name), "month")
            end = _add(start, 4, "month")
    elif neighbour := _NEIGHBOUR.search(lead):
        side, unit = _field(neighbour, "side"), _unit(neighbour)
        if side == "before":
            start, end = _add(start, -1, unit), start
        elif side == "after":
            start, end = end, _add(end, 1, unit)
        elif period == _whole("day", start):
            start, end = _whole(unit, start)
    if _SINCE.search(lead) or match.string.startswith(("以来", "至今"), match.end()):
        end = _whole("day", now).end
    return Period(start, end)


def named_periods(query: str, now: datetime) -> list[Period]:
    """The distinct periods that the query names, in order and in `now`'s zone. Weeks start on Monday."""
    text = " ".join(query.split())
    if not _HINT.search(text):
        return []
    periods: list[Period] = []
    previous: tuple[_Match, _Resolver] | None = None
    for match, resolve in _matches(text):
        opener = previous if previous and _joined(previous[0], match) else None
        previous = None
        if not opener and not _stands_alone(match):
            continue
        with suppress(ValueError, OverflowError):  # impossible dates name nothing
            period = _modified(resolve(match, now), match, now)
            if opener:
                start = periods[-1].start
                # In "between March and May 2023" the end supplies the year.
                if opener[1] is _calendar and not _field(opener[0], "year_shift"):
                    start = _modified(_calendar(opener[0], period.start), opener[0], now).start
                if start < period.end:
                    periods.pop()
                    period = Period(start, period.end)
            if period.start < period.end:
                periods.append(period)
                previous = match, resolve
    return list(dict.fromkeys(periods))


def without_periods(query: str) -> str:
    """The query without the phrases that name periods, and without words such as "late" and "since" before them."""
    text = " ".join(query.split())
    for match, _ in reversed(list(_matches(text))):
        if _stands_alone(match) or _RANGE_WORD.search(_lead(match)):
            text = f"{_AROUND.sub('', text[: match.start()])} {text[match.end() :]}"
    return text
