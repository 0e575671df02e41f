"""Conflicts, side by side."""

from starlette.responses import Response

from memd.ui.visit import Visit

_SHOWN = 30


def show(visit: Visit) -> Response:
    return visit.show("conflicts.html", section="conflicts", **visit.client.call("conflict.list", limit=_SHOWN))


def settle(visit: Visit) -> Response:
    visit.client.call("conflict.resolve", id=visit.id, decision=visit.text("decision"))
    return visit.finish(visit.text("decision"), to="/conflicts")
