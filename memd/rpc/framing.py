"""One JSON text a line, in UTF-8."""

import json
import math
import re
from datetime import date
from io import BufferedIOBase
from itertools import islice
from typing import Any

from memd.errors import LimitExceeded, ParseError

MAX_LINE_BYTES = 16 * 1024 * 1024
MAX_ITEMS = 1000
LINE_TOO_LONG = "The request is over 16 MiB. Send fewer or smaller items in each call."
# Once parsed, a line full of tiny values would take thirty times its own size.
_MOST_PARTS = 1_000_000
_PART = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[{,]')


def read_line(stream: BufferedIOBase) -> bytes:
    """Read one line, or nothing at the end of the stream. Call `skip_line` after LimitExceeded."""
    line = stream.readline(MAX_LINE_BYTES + 1)
    if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
        raise LimitExceeded(LINE_TOO_LONG)
    return line


def skip_line(stream: BufferedIOBase) -> None:
    while (rest := stream.readline(1 << 16)) and not rest.endswith(b"\n"):
        pass


def decode(line: bytes) -> Any:
    if len(line) > _MOST_PARTS and any(islice(_PART.finditer(line), _MOST_PARTS, None)):
        raise LimitExceeded("The request has over a million parts. Send fewer or smaller items in each call.")
    try:
        return json.loads(line.decode(), parse_constant=_finite, parse_float=_finite)
    except UnicodeDecodeError as error:
        raise ParseError(f"Parse error: byte {error.start} is not UTF-8.") from None
    except json.JSONDecodeError as error:
        raise ParseError(f"Parse error: {error.msg}, character {error.pos}.") from None
    except ValueError:
        raise ParseError("Parse error: a number is not finite or is too large.") from None
    except RecursionError:
        raise LimitExceeded("The request is nested too deeply. Metadata may be 32 levels deep.") from None


def encode(message: object) -> bytes:
    # Half a surrogate pair cannot be UTF-8; this writes it as the JSON escape that it came from.
    return _ENCODER.encode(message).encode(errors="backslashreplace")


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError
    return number


def _as_text(value: object) -> str:
    from uuid import UUID

    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"a value of type {type(value).__name__} is not JSON")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_as_text)
