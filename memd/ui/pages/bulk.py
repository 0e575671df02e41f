"""Acting on several memories: first a preview, and then exactly the ids that it held."""

from starlette.responses import Response

from memd.errors import InvalidParams
from memd.rpc.framing import MAX_ITEMS
from memd.ui.pages.lists import chosen_filter, memories_by_id
from memd.ui.visit import Visit

_SHOWN = 50


def preview(visit: Visit) -> Response:
    if visit.text("all"):
        action = _action(visit, "all")
        # Only a dry run of an erasure also names what is in the trash.
        wanted = chosen_filter(visit, visit.text("state"))
        ids = visit.client.call("memory.forget", filter=wanted, erase=action != "forget", dry_run=True)["ids"]
    else:
        action, ids = _action(visit, "action"), visit.fields.getlist("id")
    if not ids:
        return visit.finish("nothing")
    shown = list(memories_by_id(visit, ids[:_SHOWN]).values())
    return visit.show("preview.html", action=action, ids=ids, memories=shown)


def apply(visit: Visit) -> Response:
    action, ids = _action(visit, "action"), visit.text("ids").split()
    count = sum(_apply(visit, action, ids[start : start + MAX_ITEMS]) for start in range(0, len(ids), MAX_ITEMS))
    has_lost_its_page = action == "erase" and visit.back.startswith("/memory/")
    return visit.finish(action, count, to="/" if has_lost_its_page else None)


def _apply(visit: Visit, action: str, ids: list[str]) -> int:
    if action == "keep":
        return len([visit.client.update(each, pinned=True) for each in ids])
    if action == "restore":
        return visit.client.restore(ids)["count"]
    return visit.client.forget(ids, erase=action == "erase")["count"]


def _action(visit: Visit, name: str) -> str:
    if visit.text(name) not in ("forget", "restore", "erase", "keep"):
        raise InvalidParams("There is no such action.")
    return visit.text(name)
