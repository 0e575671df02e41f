"""Reads the JSON Lines that `memd export` writes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from memd.errors import InvalidParams
from memd.records import Json
from memd.transfer.lines import numbered_objects

_NEWEST_VERSION = 1


def is_export(path: Path) -> bool:
    """Goes by the first line, since an export may be too large to load."""
    try:
        first = next(numbered_objects(path), (0, {}))[1]
    except InvalidParams:
        return False
    return first.get("format") == "memd" or {"type", "text_version"} <= first.keys()


def read(path: Path) -> Iterator[tuple[int, Json]]:
    if path.exists() and not path.is_file():
        raise InvalidParams(f"{path} is not a regular file. It has to be read twice, so a pipe will not do.")
    lines = numbered_objects(path)
    _check_header(path, next(lines, (0, {}))[1])
    counts: Counter[str] = Counter()
    for number, record in lines:
        if record.get("type") == "end":
            if record.get("counts") != dict(counts):
                raise InvalidParams(
                    f"The counts in line {number} of {path} are not those of its records, so lines were lost or "
                    "added. If you did that on purpose, correct the counts."
                )
            if extra := next(lines, None):
                raise InvalidParams(f"Line {extra[0]} of {path} comes after the end line. Import one export at a time.")
            return
        counts[str(record.get("type"))] += 1
        yield number, record
    raise InvalidParams(f"{path} is cut off: it has no end line. Export or copy it again.")


def _check_header(path: Path, header: Json) -> None:
    if (header.get("type"), header.get("format")) != ("header", "memd") or not isinstance(header.get("version"), int):
        raise InvalidParams(f"{path} does not begin with the header of a memd export in JSON Lines.")
    if header["version"] > _NEWEST_VERSION:
        raise InvalidParams(f"{path} is in format {header['version']}, from a newer memd. Upgrade memd.")
