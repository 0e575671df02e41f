"""One memory's page, and editing it."""

from starlette.responses import Response

from memd.errors import MemdError, NotFound, Paused, Stale
from memd.records import OWNER, Json, Link, Memory
from memd.ui.visit import Visit
from memd.ui.wording import local_time

_CHART_WIDTH, _CHART_HEIGHT = 240, 80
_MOST_VERSIONS = 30
_SECTIONS = {"archived": "archive", "trashed": "trash"}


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
        section=_SECTIONS.get(memory["state"], "memories"),
        memory=memory,
        usage=usage,
        chart=_chart(usage["curve"], memory["strength"]),
        readers=[reader for reader in usage["readers"] if reader["agent"] != OWNER],
        steps=steps[::-1][:_MOST_VERSIONS],
        links=_telling_links(visit.client.links(visit.id)),
    )


def edit(visit: Visit) -> Response:
    memory = visit.client.get(visit.id)
    return visit.show("edit.html", draft=_draft(memory))


def save(visit: Visit) -> Response:
    """Whatever goes wrong, the form comes back with what was typed."""
    try:
        version = visit.whole_number("version")
        if visit.text("resume"):
            visit.client.resume()
        saved = visit.client.call("memory.update", id=visit.id, expected_version=version, **_changes(visit))
    except Stale:
        current = visit.client.get(visit.id)
        return visit.show("edit.html", 409, draft={**visit.fields, "version": current["version"]}, current=current)
    except Paused:
        return visit.show("edit.html", 409, draft=dict(visit.fields), is_paused=True)
    except MemdError as error:
        return visit.show("edit.html", 400, draft=dict(visit.fields), problem=error.message)
    return visit.finish("redact" if saved.get("redacted") else "save", to=f"/memory/{visit.id}")


def pin(visit: Visit) -> Response:
    pinned = visit.text("pinned") == "yes"
    visit.client.update(visit.id, pinned=pinned)
    return visit.finish("keep" if pinned else "unpin")


def revert(visit: Visit) -> Response:
    visit.client.restore(visit.id, version=visit.whole_number("version"))
    return visit.finish("revert")


def _draft(memory: Memory) -> Json:
    """A memory as the editor's fields hold it."""
    expiry = memory["expires_at"] and local_time(memory["expires_at"], "%Y-%m-%d %H:%M%z")
    return {**memory, "tags": ", ".join(memory["tags"]), "expires_at": expiry}


def _changes(visit: Visit) -> Json:
    """Only what differs, since a form alters line ends and cannot tell a tag's comma from a separator."""
    stored = _draft(visit.client.get(visit.id))
    typed = {
        "content": _unix_lines(visit.fields.get("content", "")),
        "reasoning": _unix_lines(visit.text("reasoning")) or None,
        "scope": visit.text("scope"),
        "kind": visit.text("kind"),
        "expires_at": visit.text("expires_at") or None,
        "tags": [tag.strip() for tag in visit.text("tags").split(",") if tag.strip()],
    }
    edited = [name for name in typed if _unix_lines(visit.text(name)) != _unix_lines(stored[name] or "").strip()]
    return {name: typed[name] for name in edited} | {"importance": visit.number("importance"), **visit.given("reason")}


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _telling_links(links: list[Link]) -> list[Link]:
    """A memory that this one is based on, or supersedes, need not be listed again as related."""
    closer = {link["memory"]["id"] for link in links if link["kind"] != "related"}
    return [link for link in links if link["kind"] != "related" or link["memory"]["id"] not in closer]


def _chart(curve: list[list[float]], strength: float) -> Json | None:
    if not curve:
        return None
    first, last = curve[0][0], curve[-1][0]

    def point(day: float, value: float) -> tuple[float, float]:
        return round((day - first) / (last - first) * _CHART_WIDTH, 1), round((1 - value) * _CHART_HEIGHT, 1)

    return {"line": " ".join("{},{}".format(*point(*each)) for each in curve), "today": point(0, strength)}
