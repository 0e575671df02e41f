"""Read-only summaries, for browsing."""

from memd.records import Json
from memd.service import params
from memd.service.audit import record_read
from memd.service.pausing import check_open, closed_scopes
from memd.service.reading import fetch
from memd.service.runtime import Caller

_MOST_VALUES = 200


def facets(caller: Caller, _: params.Params) -> Json:
    closed = closed_scopes(caller)
    with caller.queries() as queries:
        return dict(queries.value("facets", closed=closed, limit=_MOST_VALUES))


def usage(caller: Caller, given: params.Usage) -> Json:
    closed = closed_scopes(caller)
    with caller.queries() as queries:
        fading = queries.value("fading_curve", id=given.id)
        check_open(fetch(queries, given.id), closed)
        return {**fading, "readers": queries.values("readers_of", id=given.id)}


def fading_soon(caller: Caller, given: params.Fading) -> Json:
    closed = closed_scopes(caller)
    with caller.queries() as queries:
        rows = queries.rows("fading_soon", days=given.days, limit=given.limit, closed=closed)
        memories = [row["memory"] for row in rows]
        record_read(queries, "list", memories)
    return {"memories": memories, "total": rows[0]["total"] if rows else 0}
