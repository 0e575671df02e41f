"""Lets in the one browser that brought the token, and nothing else."""

import secrets
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memd.ui.rendering import render

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, browsers would post forms with the Origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# What the page that turns a visitor away needs.
_PUBLIC = ("/static/style.css", "/static/icon.svg")


class Gate:
    def __init__(self, app: ASGIApp, port: int, on_visit: Callable[[], None], on_entry: Callable[[], None]) -> None:
        self._app = app
        self._on_visit = on_visit
        self._on_entry = on_entry
        self._host = f"127.0.0.1:{port}"
        self._origin = f"http://{self._host}"
        self._token: str | None = secrets.token_urlsafe(32)
        # Browsers share cookies between ports, so two servers need two names.
        self._cookie_name = f"memd-{port}"
        self._cookie = secrets.token_urlsafe(32)
        self.link = f"{self._origin}/enter?token={self._token}"

    @property
    def was_entered(self) -> bool:
        return self._token is None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Scripts and styles may be kept for a little while, but never a page.
        caching = "private, max-age=600" if scope["path"].startswith("/static/") else "no-store"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        answer = self._intercept(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        if request.headers.get("host") != self._host:
            return PlainTextResponse("This server answers only at its own address.", 403)
        only_reads = request.method in ("GET", "HEAD")
        if request.headers.get("origin", self._origin if only_reads else None) != self._origin:
            return PlainTextResponse("This request did not come from memd's own page.", 403)
        path = request.scope["path"]
        if path in _PUBLIC:
            return None
        is_known = _matches(request.cookies.get(self._cookie_name), self._cookie)
        if path == "/enter" and (is_known or _matches(request.query_params.get("token"), self._token)):
            return self._admit()
        if not is_known:
            return HTMLResponse(render("locked.html"), 403)
        # A page on another port counts as the same site, and so would be sent the cookie.
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return HTMLResponse(render("locked.html"), 403)
        self._on_visit()
        return None

    def _admit(self) -> Response:
        self._token = None
        self._on_entry()
        # After an HTTP redirect the visit would still count as cross-site, and a strict cookie be held back.
        response = HTMLResponse(render("redirect.html", target="/"))
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="strict")
        return response


def _matches(given: str | None, secret: str | None) -> bool:
    return given is not None and secret is not None and secrets.compare_digest(given.encode(), secret.encode())
