"""The pages that list memories."""

from typing import get_args

from starlette.responses import Response

from memd.records import Json, State
from memd.ui.visit import Visit

_PAGE_SIZE = 50
_MOST_RESULTS = 30
FADING_DAYS = 30


def memories(visit: Visit) -> Response:
    return _listing(visit, "memories", visit.text("state") or "active")


def archive(visit: Visit) -> Response:
    return _listing(visit, "archive", "archived")


def trash(visit: Visit) -> Response:
    return _listing(visit, "trash", "trashed")


def fading(visit: Visit) -> Response:
    page = visit.client.call("decay.list", days=FADING_DAYS, limit=200)
    return visit.show("fading.html", section="fading", days=FADING_DAYS, **page)


def chosen_filter(visit: Visit, state: str) -> Json:
    wanted: Json = {**visit.given("scope", "agent", "kind", "since")}
    if tag := visit.text("tag"):
        wanted["tags"] = [tag]
    return wanted | {"state": list(get_args(State)) if state == "any" else state}


def _listing(visit: Visit, section: str, state: str) -> Response:
    wanted = chosen_filter(visit, state)
    if query := visit.text("q"):
        page = _search(visit, query, wanted)
    else:
        page = visit.client.call("memory.list", filter=wanted, limit=_PAGE_SIZE, cursor=visit.text("cursor") or None)
    # A refresh leaves the filters as they are.
    facets = {} if visit.is_refresh else visit.client.call("memory.facets")
    is_narrowed = bool(visit.given("q", "scope", "agent", "kind", "tag", "since", "state"))
    return visit.show("list.html", section=section, state=state, facets=facets, is_narrowed=is_narrowed, **page)


def _search(visit: Visit, query: str, wanted: Json) -> Json:
    options = {"filter": wanted, "limit": _MOST_RESULTS}
    page: Json = visit.client.call("memory.recall", query=query, reinforce=False, explain=True, **options)
    if not page["memories"]:
        # A word that is only half typed has no term and little meaning.
        page = visit.client.call("memory.list", filter=wanted | {"text": query[:500]}, limit=_MOST_RESULTS)
    found = page["memories"]
    return {"memories": found, "total": len(found), "is_cut": len(found) == _MOST_RESULTS, "cursor": None}


def memories_by_id(visit: Visit, ids: list[str]) -> dict[str, Json]:
    """In any state. Erased ones are missing."""
    if not ids:
        return {}
    page = visit.client.call("memory.list", filter={"ids": ids, "state": list(get_args(State))}, limit=len(ids))
    return {memory["id"]: memory for memory in page["memories"]}
