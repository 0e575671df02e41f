"""Looking memories up by id or by filter."""

from datetime import datetime
from uuid import UUID

from memd.errors import InvalidParams, NotFound
from memd.records import Json
from memd.service import params
from memd.service.filters import compile_filter
from memd.service.runtime import Caller
from memd.store.database import Queries


def get(caller: Caller, given: params.Get) -> Json:
    with caller.queries() as queries:
        return {"memory": fetch(queries, given.id)}


def fetch(queries: Queries, memory_id: UUID) -> Json:
    memory: Json | None = queries.value("get_memory", id=memory_id)
    if memory is None:
        raise NotFound(f"There is no memory {memory_id}. Check the id with memory.list.")
    return memory


def list_memories(caller: Caller, given: params.List) -> Json:
    wanted = compile_filter(caller, given.filter)
    created_at, position = _read_cursor(given.cursor) if given.cursor else (None, None)
    with caller.queries() as queries:
        rows = queries.rows(
            "list_memories", filter=wanted, created_at=created_at, position=position, limit=given.limit + 1
        )
        total = queries.value("count_memories", filter=wanted)
    page = rows[: given.limit]
    cursor = f"{page[-1]['created_at'].isoformat()}/{page[-1]['position']}" if len(rows) > len(page) else None
    return {"memories": [row["memory"] for row in page], "cursor": cursor, "total": total}


def complete_id(caller: Caller, given: params.CompleteId) -> Json:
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
