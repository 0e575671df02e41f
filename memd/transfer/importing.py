"""Sends a file's records to the daemon: once to check them all, and once to store them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from memd.client.blocking import Client
from memd.errors import InvalidParams, LimitExceeded, MemdError
from memd.records import Json
from memd.rpc import framing
from memd.transfer import memd_export

# Yields the records of `memory.import`, each with the line that it came from.
Reader = Callable[[Path], Iterable[tuple[int, Json]]]
# Takes the task, the records done, and their total, which is 0 while it is not known.
Progress = Callable[[str, int, int], None]
Batch = list[tuple[int, Json]]

# A batch is one transaction, and other writers to its scopes wait for it.
_BATCH_RECORDS = 64
_BATCH_BYTES = 1 << 20


def import_file(
    client: Client, path: str | Path, *, read: Reader = memd_export.read, progress: Progress = lambda *_: None
) -> Json:
    """Returns what `memory.import` does, summed over the file. A file with a bad record adds nothing."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InvalidParams(f"{path} is not a regular file. It has to be read twice, so a pipe will not do.")
    total = 0
    for batch in _batches(read(path)):
        _check(client, path, batch)
        total += len(batch)
        progress("Checking", total, 0)

    added: Counter[str] = Counter()
    summary: Json = {"added": added, "known": 0, "newer": [], "redacted": [], "lacks_key": False}
    done = 0
    for batch in _batches(read(path)):
        progress("Importing", done, total)
        try:
            result = client.call("memory.import", records=[record for _, record in batch])
        except MemdError as error:
            raise type(error)(
                f"The import stopped at line {batch[0][0]}, and goes on from there if repeated. {error.message}"
            ) from None
        done += len(batch)
        added.update(result["added"])
        summary["known"] += result["known"]
        summary["newer"] += result["newer"]
        summary["redacted"] = sorted({*summary["redacted"], *result["redacted"]})
        summary["lacks_key"] |= result["lacks_key"]
    return summary


def _check(client: Client, path: Path, batch: Batch) -> None:
    try:
        client.call("memory.import", records=[record for _, record in batch], dry_run=True)
    except (InvalidParams, LimitExceeded) as error:
        if len(batch) == 1:
            problem = error.message.removeprefix("`records[0]`: ")
            raise type(error)(f"Line {batch[0][0]} of {path}: {problem} Nothing was imported.") from None
        for numbered in batch:
            _check(client, path, [numbered])


def _batches(records: Iterable[tuple[int, Json]]) -> Iterator[Batch]:
    batch: Batch = []
    batch_bytes = 0
    for number, record in records:
        size = len(framing.encode(record))
        if batch and (len(batch) == _BATCH_RECORDS or batch_bytes + size > _BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append((number, record))
        batch_bytes += size
    if batch:
        yield batch
