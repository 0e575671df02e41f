"""Reads the CSV that `memd export` writes, also after a spreadsheet has saved it."""

import re
from collections.abc import Iterator

from memd.records import Json
from memd.transfer.readers import plain_csv
from memd.transfer.source import Entry, Source

_FORMULA_GUARD = re.compile(r"^'(?=[\t\n]|\s*[=+\-@＝＋－＠])")
# These describe a history that the file does not hold.
_HISTORY = ("updated_at", "version", "recall_count")


def recognises(header: plain_csv.Header) -> bool:
    return {"id", "content", "scope", "state", "agent"} <= set(header.names)


def read(source: Source) -> Iterator[Entry]:
    for row in plain_csv.read(source):
        yield entry_of(row.line, {name: _FORMULA_GUARD.sub("", cell) for name, cell in row.fields.items()})


def entry_of(line: int, cells: dict[str, str]) -> Entry:
    fields = {name: cell for name, cell in cells.items() if cell.strip() and name not in _HISTORY}
    if "id" not in fields:
        # A row that someone added.
        return Entry(line, fields)
    own: Json = {name: fields.pop(name).strip() for name in ("id", "agent", "state") if name in fields}
    own |= {"id": own["id"].lower(), "state": own.get("state", "active").lower()}
    own |= {name: fields[name] for name in ("content", "reasoning") if name in fields}
    own |= {name: re.split(r",\s*", fields.pop(name).strip()) for name in ("tags", "based_on") if name in fields}
    return Entry(line, fields, own)
