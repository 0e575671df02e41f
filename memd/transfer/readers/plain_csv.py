"""Reads CSV and its relatives. The delimiter is the one under which a header appears."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from memd.errors import InvalidParams
from memd.rpc.framing import MAX_LINE_BYTES
from memd.transfer.field_names import NO_CONTENT, fields_named, snake_case
from memd.transfer.source import BadLine, Entry, Source

# The tab comes first, so that a table of one column keeps the commas in its text.
_DELIMITERS = "\t,;|"
_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]

    @property
    def field_count(self) -> int:
        return len(fields_named(self.names))


def find_header(text: str) -> Header | None:
    declared = re.match(r'(?i)\s*"?sep=(.)', text)
    headers = []
    for delimiter in declared[1] if declared else _DELIMITERS:
        with suppress(BadLine):
            for line, cells in itertools.islice(_rows(text, delimiter, strict=False), _MOST_TITLE_ROWS):
                if "content" in fields_named(cells):
                    headers.append(Header(line, delimiter, list(map(snake_case, cells))))
    # A title such as "Notes" also looks like a header, but has fewer known names.
    return max(headers, key=lambda each: (each.field_count, sum(map(bool, each.names)) > 1, -each.line), default=None)


def read(source: Source) -> Iterator[Entry]:
    header = find_header(source.text)
    if header is None:
        raise InvalidParams(f"{source.path} has no header row that names a column of text. {NO_CONTENT}")
    for place, name in enumerate(header.names):
        if name and name in header.names[:place]:
            raise BadLine(header.line, f"Two columns are called `{name}`. Rename one.")
    names = [name or f"column_{place}" for place, name in enumerate(header.names, start=1)]
    for line, cells in _rows(source.text, header.delimiter, strict=True):
        if line <= header.line or list(map(snake_case, cells)) == header.names:
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            raise BadLine(line, f"It has more cells than the header. Quote text that holds {header.delimiter!r}.")
        yield Entry(line, dict(zip(names, cells, strict=False)))


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its first line."""
    csv.field_size_limit(MAX_LINE_BYTES)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except (csv.Error, ValueError):
        raise BadLine(line, 'A quoted cell does not end at its quote. Write a quote inside it as "".') from None
