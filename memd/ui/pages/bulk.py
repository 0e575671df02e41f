"""Acting on several memories: first a preview, and then exactly the ids that it held."""

from starlette.responses import Response

from memd.errors import InvalidParams
from memd.records import Json
from memd.rpc.framing import MAX_ITEMS
from memd.ui.pages.lists import chosen_filter, memories_by_id
from memd.ui.visit import Visit

_SHOWN = 50


def preview(visit: Visit) -> Response:
    if visit.text("all"):
        action, ids = _action(visit, "all"), _matching_ids(visit, chosen_filter(visit, visit.text("state")))
    else:
        action, ids = _action(visit, "action"), visit.fields.getlist("id")
    if not ids:
        return visit.finish("nothing")
    shown = list(memories_by_id(visit, ids[:_SHOWN]).values())
    return visit.show("preview.html", action=action, ids=ids, memories=shown)


def apply(visit: Visit) -> Response:
    action, ids = _action(visit, "action"), visit.text("ids").split()
    count = sum(_apply(visit, action, ids[start : start + MAX_ITEMS]) for start in range(0, len(ids), MAX_ITEMS))
    return visit.finish(action, count, to=_after_erasure(visit.back) if action == "erase" else None)


def _after_erasure(back: str) -> str:
    """Without the search, since repeating it would put the erased words back into the audit trail."""
    return "/" if back.startswith("/memory/") else back.partition("?")[0]


def _apply(visit: Visit, action: str, ids: list[str]) -> int:
    """Through a filter, so that a memory erased since the preview does not fail the others."""
    if action in ("forget", "erase"):
        return visit.client.forget(filter={"ids": ids}, erase=action == "erase")["count"]
    remaining = _matching_ids(visit, {"ids": ids})
    if action == "keep":
        return len([visit.client.update(each, pinned=True) for each in remaining])
    return visit.client.restore(remaining)["count"] if remaining else 0


def _matching_ids(visit: Visit, wanted: Json) -> list[str]:
    """Only a dry run of an erasure names every match, the trash included, without reading them."""
    return list(visit.client.call("memory.forget", filter=wanted, erase=True, dry_run=True)["ids"])


def _action(visit: Visit, name: str) -> str:
    if visit.text(name) not in ("forget", "restore", "erase", "keep"):
        raise InvalidParams("There is no such action.")
    return visit.text(name)
