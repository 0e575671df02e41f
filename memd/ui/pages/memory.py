"""One memory's page, and editing it."""

from starlette.responses import Response

from memd.errors import MemdError, NotFound, Stale
from memd.records import OWNER, Json
from memd.ui.visit import Visit

_CHART_WIDTH, _CHART_HEIGHT = 240, 80
_MOST_VERSIONS = 30


def show(visit: Visit) -> Response:
    try:
        memory = visit.client.get(visit.id)
    except NotFound:
        raise NotFound("There is no such memory. It may have been erased.") from None
    usage = visit.client.call("memory.usage", id=visit.id)
    versions = visit.client.history(visit.id)["versions"]
    steps = list(zip([None, *versions], versions, strict=False))
    return visit.show(
        "memory.html",
        memory=memory,
        usage=usage,
        chart=_chart(usage["curve"], memory["strength"]),
        readers=[reader for reader in usage["readers"] if reader["agent"] != OWNER],
        steps=steps[::-1][:_MOST_VERSIONS],
        links=visit.client.links(visit.id),
    )


def edit(visit: Visit) -> Response:
    memory = visit.client.get(visit.id)
    return visit.show("edit.html", draft={**memory, "tags": ", ".join(memory["tags"])})


def save(visit: Visit) -> Response:
    """Whatever goes wrong, the form comes back with what was typed."""
    try:
        version = visit.whole_number("version")
        visit.client.call("memory.update", id=visit.id, expected_version=version, **_changes(visit))
    except Stale:
        current = visit.client.get(visit.id)
        return visit.show("edit.html", 409, draft={**visit.fields, "version": current["version"]}, current=current)
    except MemdError as error:
        return visit.show("edit.html", 400, draft=dict(visit.fields), problem=error.message)
    return visit.finish("save", to=f"/memory/{visit.id}")


def pin(visit: Visit) -> Response:
    pinned = visit.text("pinned") == "yes"
    visit.client.update(visit.id, pinned=pinned)
    return visit.finish("keep" if pinned else "unpin")


def revert(visit: Visit) -> Response:
    visit.client.restore(visit.id, version=visit.whole_number("version"))
    return visit.finish("revert")


def _changes(visit: Visit) -> Json:
    """Only what differs, since a form alters line ends and cannot tell a tag's comma from a separator."""
    memory: Json = dict(visit.client.get(visit.id))
    changes: Json = {}
    for name in ("content", "reasoning", "scope", "kind", "reason"):
        if (typed := _tidy(visit.text(name))) != _tidy(memory.get(name) or ""):
            changes[name] = typed or (None if name == "reasoning" else "")
    if visit.text("tags") != ", ".join(memory["tags"]):
        changes["tags"] = [tag.strip() for tag in visit.text("tags").split(",") if tag.strip()]
    return changes | {"importance": visit.number("importance")}


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _chart(curve: list[list[float]], strength: float) -> Json | None:
    if not curve:
        return None
    first, last = curve[0][0], curve[-1][0]

    def point(day: float, value: float) -> tuple[float, float]:
        return round((day - first) / (last - first) * _CHART_WIDTH, 1), round((1 - value) * _CHART_HEIGHT, 1)

    return {"line": " ".join("{},{}".format(*point(*each)) for each in curve), "today": point(0, strength)}
