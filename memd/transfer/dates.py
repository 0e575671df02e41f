"""Reads a column of times, in the spellings of people, spreadsheets and programs."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from memd.transfer.source import BadLine

ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_CLOCK = re.compile(
    r"(?:t|\bat )?(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?"
    r"(?:(?P<half>[ap])\.?m\.?)? ?(?P<utc>z|utc|gmt)? ?(?P<offset>[+-]\d\d(?::?\d\d)?)?(?: ?\(.*\)| utc)?"
)
_NOISE = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\bof\b")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def read_column(cells: list[tuple[int, Any]], name: str, order: str | None) -> list[str]:
    """Each cell, given with its line, in ISO 8601. A date stays a date, and a time without a zone gets none."""
    readings = [_readings(" ".join(str(value).lower().split())) for _, value in cells]
    fitting = set(ORDERS).intersection(*filter(None, readings))
    # A column that mixes orders says nothing about any one cell.
    orders = {order} if order else fitting or set(ORDERS)
    times = []
    for (line, value), by_order in zip(cells, readings, strict=True):
        possible = {by_order[each] for each in orders & by_order.keys()}
        if not by_order:
            raise BadLine(line, f"`{name}` is not a time that memd knows. Write it as 2026-05-01T09:30:00+02:00.")
        if not possible:
            raise BadLine(line, f"`{name}` is {value}, which does not fit --date-order {order}.")
        if len(possible) > 1:
            choices = " or ".join(f"{each} for {by_order[each][:10]}" for each in sorted(orders & by_order.keys()))
            raise BadLine(line, f"`{name}` is {value}, which is ambiguous. Add --date-order {choices}.")
        times.append(possible.pop())
    return times


def _readings(text: str) -> dict[str, str]:
    """What the text means in each order in which it means anything."""
    readings = {}
    for order in ORDERS:
        with suppress(ValueError, OverflowError, OSError):
            readings[order] = _read(text, order).isoformat()
    return readings


def _read(text: str, order: str) -> date:
    if re.fullmatch(r"(19|20)\d{12}", text):
        return datetime.strptime(text, "%Y%m%d%H%M%S")
    if re.fullmatch(r"(\d{5}|\d{9,19})([.,]\d+)?", text):
        return _from_number(float(text.replace(",", ".")))
    if re.fullmatch(r"\d{8}(t.*)?", text):
        return datetime.fromisoformat(text.upper()) if "t" in text else date.fromisoformat(text)
    if clock := _CLOCK.search(text):
        return datetime.combine(_day(f"{text[: clock.start()]} {text[clock.end() :]}", order), _time(clock))
    return _day(text, order)


def _from_number(number: float) -> date:
    if number < 100_000:
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
        return moment.date() if number.is_integer() else moment
    # Milli-, micro- or nanoseconds: in seconds, this would be after the year 5000.
    while number >= 1e11:
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _day(text: str, order: str) -> date:
    parts = re.findall(r"\d+|[a-z]+", _NOISE.sub(" ", text))
    if len(parts) != 3:
        raise ValueError
    if len(parts[0]) == 4:
        order = "ymd"
    elif parts[0].isalpha():
        order = "mdy"
    elif parts[1].isalpha():
        order = "dmy"
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4):
        raise ValueError
    return date(datetime.strptime(year, "%Y" if len(year) == 4 else "%y").year, _month(month), int(day))


def _month(text: str) -> int:
    named = (number for number, name in enumerate(_MONTHS, start=1) if len(text) >= 3 and name.startswith(text))
    return next(named, 0) or int(text)


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    zone = clock["offset"] or ("Z" if clock["utc"] else "")
    return time.fromisoformat(f"{hour:02}:{clock['minute']}:{clock['second'] or '00'}.{clock['fraction'] or 0}{zone}")
