"""Looking memories up by id or by filter."""

from datetime import datetime
from uuid import UUID

from memd.errors import InvalidParams, NotFound
from memd.records import Json
from memd.service import params
from memd.service.audit import record_read
from memd.service.filters import readable_filter
from memd.service.pausing import check_open, closed_scopes
from memd.service.runtime import Caller
from memd.store.database import Queries


def get(caller: Caller, given: params.Get) -> Json:
    as_of = caller.time("as_of", given.as_of) if given.as_of is not None else None
    closed = closed_scopes(caller)
    with caller.queries() as queries:
        rows = queries.rows("get_standing", id=given.id, as_of=as_of)
        if as_of or not rows:
            check_open(fetch(queries, given.id), closed)
        if not rows:
            raise NotFound(f"Memory {given.id} was not there at that time. See its versions with memory.history.")
        memory, sealed = check_open(rows[0]["memory"], closed), rows[0]["sensitive"]
        if given.reveal:
            memory["sensitive"] = None if sealed is None else caller.runtime.cipher.decrypt(sealed)
        record_read(queries, "get", [memory], **({"revealed": True} if given.reveal else {}))
    return {"memory": memory}


def fetch(queries: Queries, memory_id: UUID) -> Json:
    memory: Json | None = queries.value("get_memory", id=memory_id)
    if memory is None:
        raise NotFound(f"There is no memory {memory_id}. Check the id with memory.list.")
    return memory


def list_memories(caller: Caller, given: params.List) -> Json:
    wanted = readable_filter(caller, given.filter)
    created_at, position = _read_cursor(given.cursor) if given.cursor else (None, None)
    with caller.queries() as queries:
        rows = queries.rows(
            "list_memories", filter=wanted, created_at=created_at, position=position, limit=given.limit + 1
        )
        total = queries.value("count_memories", filter=wanted)
        page = rows[: given.limit]
        record_read(queries, "list", (row["memory"] for row in page))
    cursor = f"{page[-1]['created_at'].isoformat()}/{page[-1]['position']}" if len(rows) > len(page) else None
    return {"memories": [row["memory"] for row in page], "cursor": cursor, "total": total}


def complete_id(caller: Caller, given: params.CompleteId) -> Json:
    closed_scopes(caller)
    digits = given.prefix.replace("-", "")[:32]
    low, high = (UUID(digits.ljust(32, filler)) for filler in "0f")
    with caller.queries() as queries:
        return {"ids": queries.values("ids_starting_with", low=low, high=high)}


def _read_cursor(cursor: str) -> tuple[datetime, int]:
    try:
        created_at, position = cursor.split("/")
        return datetime.fromisoformat(created_at), int(position[:18])
    except ValueError:
        raise InvalidParams("`cursor` must be the cursor that the page before returned.") from None
