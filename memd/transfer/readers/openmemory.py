"""Reads OpenMemory's export: a zip that holds memories.jsonl.gz."""

import io
import zipfile
import zlib
from collections.abc import Iterator

from memd.errors import InvalidParams
from memd.transfer.readers import plain_json
from memd.transfer.source import Entry, Source

_MEMBER = "memories.jsonl.gz"


def read(source: Source) -> Iterator[Entry]:
    for entry in plain_json.read(_member(source)):
        yield Entry(entry.line, plain_json.with_metadata_lifted(entry.fields))


def _member(source: Source) -> Source:
    try:
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            for name in archive.namelist():
                # A zip that was unpacked and packed again has a folder in it.
                if name.rpartition("/")[2] == _MEMBER:
                    return Source(source.path, archive.read(name), source.encoding or "utf-8")
            is_spreadsheet = not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise InvalidParams(f"{source.path} is cut off, damaged or encrypted. Export or copy it again.") from None
    if is_spreadsheet:
        raise InvalidParams(f"{source.path} is a workbook. Save its sheet as CSV, and import that.")
    raise InvalidParams(f"{source.path} has no {_MEMBER}, so it is not an export of OpenMemory. Unpack it first.")
