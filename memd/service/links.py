"""Following the links between memories."""

from memd.records import Json
from memd.rpc.framing import MAX_ITEMS
from memd.service import params
from memd.service.reading import fetch
from memd.service.runtime import Caller


def links(caller: Caller, given: params.Links) -> Json:
    found: dict[tuple[str, str, str], Json] = {}
    reached = {str(given.id)}
    edge = list(reached)
    with caller.queries() as queries:
        fetch(queries, given.id)
        for depth in range(1, given.depth + 1):
            rows = queries.rows("links_of", ids=edge, limit=MAX_ITEMS)
            for row in rows:
                found.setdefault((row["kind"], row["source"], row["target"]), row | {"depth": depth})
            edge = list({row["memory"]["id"] for row in rows} - reached)
            reached.update(edge)
    return {"links": list(found.values())[:MAX_ITEMS]}
