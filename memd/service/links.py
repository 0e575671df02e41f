"""Following the links between memories."""

from memd.records import Json
from memd.rpc.framing import MAX_ITEMS
from memd.service import params
from memd.service.audit import record_read
from memd.service.pausing import check_open, closed_scopes
from memd.service.reading import fetch
from memd.service.runtime import Caller


def links(caller: Caller, given: params.Links) -> Json:
    found: dict[tuple[str, str, str], Json] = {}
    reached = {str(given.id)}
    edge = list(reached)
    closed = closed_scopes(caller)
    with caller.queries() as queries:
        check_open(fetch(queries, given.id), closed)
        for depth in range(1, given.depth + 1):
            rows = queries.rows("links_of", ids=edge, limit=MAX_ITEMS)
            rows = [row for row in rows if row["memory"]["scope"] not in closed]
            for row in rows:
                found.setdefault((row["kind"], row["source"], row["target"]), row | {"depth": depth})
            edge = list({row["memory"]["id"] for row in rows} - reached)
            reached.update(edge)
        result = list(found.values())[:MAX_ITEMS]
        record_read(queries, "links", (link["memory"] for link in result))
    return {"links": result}
