"""Reads JSON Lines a line at a time, however an editor or a shell has saved the file."""

import io
from collections.abc import Iterator
from pathlib import Path

from memd.decoding import detect_encoding
from memd.errors import InvalidParams, MemdError
from memd.records import Json
from memd.rpc import framing


def numbered_objects(path: Path) -> Iterator[tuple[int, Json]]:
    try:
        with path.open("rb") as file:
            encoding = detect_encoding(file.peek())
            # Bad bytes are let through here, so that the line they are in can be named.
            errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
            text = io.TextIOWrapper(file, encoding, errors)
            for number, line in enumerate(iter(lambda: text.readline(framing.MAX_LINE_BYTES), ""), start=1):
                if line.strip():
                    yield number, _object(line, f"Line {number} of {path}")
    except UnicodeDecodeError:
        raise InvalidParams(f"{path} is cut off, or is not text.") from None
    except OSError as error:
        raise InvalidParams(f"Cannot read {path}: {error.strerror}.") from None


def _object(line: str, where: str) -> Json:
    if len(line) == framing.MAX_LINE_BYTES:
        raise InvalidParams(f"{where} is over 16 MiB.")
    try:
        value = framing.decode(line.encode())
    except UnicodeEncodeError:
        raise InvalidParams(f"{where} is not UTF-8 or UTF-16.") from None
    except MemdError as error:
        hint = "" if line.endswith("\n") else " The file may be cut off."
        raise InvalidParams(f"{where} is not JSON. {error.message}{hint}") from None
    if not isinstance(value, dict):
        raise InvalidParams(f"{where} is not a JSON object.")
    return value
