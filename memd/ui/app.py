"""The routes, and what a page shows when its calls fail."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memd.client.blocking import Client
from memd.errors import MemdError, NotFound, Paused, Stale, Unavailable
from memd.paths import Home
from memd.ui.live import Live
from memd.ui.pages import activity, bulk, conflicts, controls, lists, memory
from memd.ui.visit import Facets, Visit

Page = Callable[[Visit], Response]

_ROUTES: list[tuple[str, str, Page]] = [
    ("GET", "/", lists.memories),
    ("GET", "/fading", lists.fading),
    ("GET", "/archive", lists.archive),
    ("GET", "/trash", lists.trash),
    ("GET", "/memory/{id:uuid}", memory.show),
    ("GET", "/memory/{id:uuid}/edit", memory.edit),
    ("POST", "/memory/{id:uuid}/edit", memory.save),
    ("POST", "/memory/{id:uuid}/pin", memory.pin),
    ("POST", "/memory/{id:uuid}/revert", memory.revert),
    ("POST", "/preview", bulk.preview),
    ("POST", "/apply", bulk.apply),
    ("GET", "/conflicts", conflicts.show),
    ("POST", "/conflicts/{id:uuid}", conflicts.settle),
    ("GET", "/activity", activity.timeline),
    ("GET", "/replay", activity.replay),
    ("GET", "/controls", controls.show),
    ("POST", "/pause", controls.pause),
    ("POST", "/resume", controls.resume),
    ("POST", "/start", controls.start),
    ("POST", "/export", controls.export),
    ("GET", "/alive", lambda _: Response(status_code=204)),
]
_PROBLEMS: dict[type[MemdError], tuple[int, str]] = {
    NotFound: (404, "Not found"),
    Paused: (409, "memd is paused"),
    Stale: (409, "It has changed meanwhile"),
    Unavailable: (503, "memd cannot answer"),
}


def make_app(home: Home, live: Live) -> Starlette:
    facets = Facets()

    def route(method: str, path: str, page: Page) -> Route:
        async def endpoint(request: Request) -> Response:
            fields = QueryParams(await request.body()) if method == "POST" else request.query_params
            # Looking at a page must not start a daemon that the user has stopped.
            with Client(home=home.root, autostart=False) as client:
                visit = Visit(request, fields, client, home, dict(live.counts), facets)
                return await run_in_threadpool(_answer, page, visit)

        return Route(path, endpoint, methods=[method])

    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    routes = [route(*each) for each in _ROUTES]
    return Starlette(routes=[*routes, Route("/changes", live.stream), static, route("GET", "/{rest:path}", _missing)])


def _missing(_: Visit) -> Response:
    raise NotFound("There is no such page.")


def _answer(page: Page, visit: Visit) -> Response:
    try:
        return page(visit)
    except MemdError as error:
        code, title = _PROBLEMS.get(type(error), (400, "That did not work"))
        # The daemon words this one for an agent.
        message = "Nothing was changed. Resume, and then try again." if isinstance(error, Paused) else error.message
        return visit.show("problem.html", code, title=title, message=message)
    except Exception as error:
        # Without its message, which may quote a memory.
        print(*traceback.format_tb(error.__traceback__), type(error).__name__, sep="", file=sys.stderr)
        return visit.show("problem.html", 500, title="That did not work", message="This is a fault in memd.")
