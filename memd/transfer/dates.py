"""Reads a column of times, in the spellings of people, spreadsheets and programs."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

from dateutil import parser

from memd.transfer.source import BadLine

ORDERS = ("dmy", "mdy", "ymd")
# Spellings that dateutil refuses or misreads, and what it takes instead. To it, GMT+1 is an hour behind.
_RESPELLINGS = (
    (re.compile(r"(?<=[+-]\d\d)(:?\d\d)? ?(?:\(.*\)|UTC)$"), r"\1"),
    (re.compile(r"(?:GMT|UTC) ?(?=[+-])"), " "),
    (re.compile(r"\(.*\)|\b(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?|[^ -~]+|_|,(?!\d+$)|(?<!:\d\d),"), " "),
    (re.compile(r"([AP])\.M\.?"), r"\1M"),
    (re.compile(r"((?:1[3-9]|2\d)(?::\d\d)+) ?PM"), r"\1"),
)
_DAY_IN_NUMBERS = re.compile(r"(?<![\d:])(\d{1,4})[-./ ]+(\d\d?)[-./ ]+(\d{1,4})(?![\d:])")
# A part that the text lacks is filled in from these, and so comes out differently with each.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3, 3, 3))
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


class _Years(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own choice of century moves with today's date, and can lie far in the future."""
        return year if century_specified or year > 99 else datetime.strptime(f"{year:02}", "%y").year


def read_column(cells: list[tuple[int, Any]], name: str, order: str | None) -> list[str]:
    """Each cell, given with its line, in ISO 8601. A date stays a date, and a time without a zone gets none."""
    readings = [_readings(" ".join(str(value).upper().split())) for _, value in cells]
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
    if re.fullmatch(r"(\d{5}|(?!(19|20)\d{10}(\d\d)?$)\d{9,19})([.,]\d+)?", text):
        return _from_number(float(text.replace(",", ".")))
    for spelling, usual in _RESPELLINGS:
        text = spelling.sub(usual, text)
    numbers = _DAY_IN_NUMBERS.search(text)
    if not numbers or len(numbers[1]) == 4:
        order = "ymd" if numbers else "mdy"
    moment, again = (
        parser.parse(text, _Years(), default=default, dayfirst=order == "dmy", yearfirst=order == "ymd", tzinfos=_zone)
        for default in _DEFAULTS
    )
    # dateutil takes an order as a wish, and tries the others if the numbers do not fit it.
    is_in_order = not numbers or [moment.month, moment.day] == [int(numbers[order.index(part) + 1]) for part in "md"]
    # It would read "09-30-00" as nine o'clock in some zone.
    is_odd_clock = moment.minute != again.minute and moment.tzinfo
    if moment.date() != again.date() or not is_in_order or is_odd_clock:
        raise ValueError
    return moment if moment.hour == again.hour else moment.date()


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("A name such as CST stands for several zones.")
    return offset


def _from_number(number: float) -> date:
    if number < 100_000:
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
        return moment.date() if number.is_integer() else moment
    # Milli-, micro- or nanoseconds: in seconds, this would be after the year 5000.
    while number >= 1e11:
        number /= 1000
    return datetime.fromtimestamp(number, UTC)
