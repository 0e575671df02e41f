"""Runs the server until it is idle or interrupted."""

import contextlib
import socket
import threading
import time
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn

from memd.client.blocking import Client
from memd.errors import Unavailable
from memd.paths import Home, written_whole
from memd.ui.app import make_app
from memd.ui.gate import Gate
from memd.ui.live import Live
from memd.ui.rendering import render

IDLE_SECONDS = 600.0


def run(say: Callable[[str], None], *, opens_browser: bool) -> None:
    home = Home()
    with Client(home=home.root) as client:
        client.status()
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    redirect = home.root / f"ui-{port}.html"
    live = Live(home)
    gate = Gate(make_app(home, live), port, on_visit=live.note_visit, on_entry=lambda: redirect.unlink(missing_ok=True))
    # No log at all, since addresses hold the token and what is searched for.
    config = uvicorn.Config(
        gate, log_config=None, log_level="critical", access_log=False, lifespan="off", ws="none", proxy_headers=False
    )
    server = uvicorn.Server(config)
    no_browser = threading.Event()

    def open_browser() -> None:
        if not webbrowser.open(redirect.as_uri()):
            no_browser.set()

    def stop_when_unused() -> None:
        while not (server.should_exit or no_browser.is_set() or live.idle_seconds() > IDLE_SECONDS):
            time.sleep(0.1)
        redirect.unlink(missing_ok=True)
        live.is_closing = server.should_exit = True

    if opens_browser:
        _write_redirect(redirect, gate.link)
        say("Opening your browser. If it shows nothing, use `memd ui --no-browser`. Ctrl-C ends this.")
        threading.Thread(target=open_browser, daemon=True).start()
    else:
        say(gate.link)
    threading.Thread(target=live.follow, daemon=True).start()
    threading.Thread(target=stop_when_unused, daemon=True).start()
    with listener, contextlib.suppress(KeyboardInterrupt):
        server.run([listener])
    if no_browser.is_set():
        raise Unavailable("No browser could be opened. `memd ui --no-browser` prints a link.")


def _write_redirect(path: Path, link: str) -> None:
    """The browser is given this private file, because every user can read its command line."""
    with written_whole(path) as file:
        file.write(render("redirect.html", target=link).encode())
