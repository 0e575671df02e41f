"""Tells open pages of changes, and knows when one was last open."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from memd.client.blocking import Client
from memd.errors import MemdError
from memd.paths import Home

_LOOK_SECONDS = 0.2
_RECONNECT_SECONDS = 1


class Live:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._last_visit = time.monotonic()
        # A page carries the count that it was made at, so it misses no change before its stream opens.
        self.changes = 0
        self.is_closing = False

    def note_visit(self) -> None:
        self._last_visit = time.monotonic()

    def idle_seconds(self) -> float:
        return time.monotonic() - self._last_visit

    def follow(self) -> None:
        """The daemon announces no reads, so a page's refresh cannot cause another."""
        while not self.is_closing:
            was_connected = False
            with contextlib.suppress(MemdError):
                for _ in Client(home=self._home.root, autostart=False).watch():
                    was_connected = True
                    self.changes += 1
            if was_connected:
                self.changes += 1
            time.sleep(_RECONNECT_SECONDS)

    async def stream(self, _: Request) -> Response:
        return StreamingResponse(self._events(), media_type="text/event-stream")

    async def _events(self) -> AsyncIterator[str]:
        told = None
        while not self.is_closing:
            self.note_visit()
            if told != self.changes:
                told = self.changes
                yield f"data: {told}\n\n"
            await asyncio.sleep(_LOOK_SECONDS)
