"""Reads the times that callers give: a timestamp, a date, or an age."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

_SPAN = re.compile(r"(\d+(?:\.\d+)?)\s*([smhdwy])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}


def parse_span(text: str) -> timedelta | None:
    found = _SPAN.fullmatch(text.strip())
    return timedelta(seconds=float(found[1]) * _SECONDS[found[2]]) if found else None


def parse_time(text: str, zone: tzinfo | None, *, ahead: bool = False, end_of_day: bool = False) -> datetime:
    """Raises ValueError for anything else.

    Without an offset, a time is in `zone`, or the machine's zone if that is None. A span such as "7d"
    counts back from now, or forward with `ahead`.
    """
    try:
        if (span := parse_span(text)) is not None:
            return datetime.now(UTC) + (span if ahead else -span)
        try:
            moment = datetime.combine(date.fromisoformat(text.strip()), time.max if end_of_day else time.min)
        except ValueError:
            moment = datetime.fromisoformat(text.strip().upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (OverflowError, OSError):
        raise ValueError("out of range") from None
