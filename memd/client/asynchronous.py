"""The client for asyncio. It runs blocking calls in threads, each on a connection of its own."""

import asyncio
import functools
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from memd.client.blocking import PAGE_SIZE, Client
from memd.paths import Home
from memd.records import EventFilter, Filter, Json, Memory

MOST_CONNECTIONS = 8
P = ParamSpec("P")
T = TypeVar("T")


class ClientPool:
    def __init__(self, new_client: Callable[[], Client]) -> None:
        self.process = os.getpid()
        self._new_client = new_client
        self._threads = ThreadPoolExecutor(MOST_CONNECTIONS, thread_name_prefix="memd client")
        self._lock = threading.Lock()
        self._idle: list[Client] = []
        self._is_closed = False

    def submit(self, work: Callable[[Client], T]) -> Future[T]:
        return self._threads.submit(self._run, work)

    def close(self) -> None:
        """Returns at once. Calls already submitted finish, and then close their own connections."""
        self._threads.shutdown(wait=False)
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()

    def _run(self, work: Callable[[Client], T]) -> T:
        # The thread holds the client, not the caller, so an answer that nobody waits for is still read here.
        with self._lock:
            client = self._idle.pop() if self._idle else self._new_client()
        try:
            return work(client)
        finally:
            with self._lock:
                if self._is_closed:
                    client.close()
                else:
                    self._idle.append(client)


def _in_thread(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def awaitable(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(lambda client: method(client, *args, **kwargs))

    return awaitable


class AsyncClient:
    """Client's arguments and calls, to be awaited. Concurrent calls run on separate connections.

    A call that is cancelled after it was sent may still take effect.
    """

    def __init__(
        self,
        agent: str | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        autostart: bool = True,
        timeout: float | None = None,
    ) -> None:
        # The home is settled now, so that every connection goes to the same one.
        self._new_client = functools.partial(Client, agent, home=Home(home).root, autostart=autostart, timeout=timeout)
        self._pool: ClientPool | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections, each once its call has ended. The daemon goes on."""
        pool, self._pool = self._pool, None
        if pool:
            pool.close()

    async def _run(self, work: Callable[[Client], T]) -> T:
        # A pool's threads do not survive a fork.
        if self._pool is None or self._pool.process != os.getpid():
            self._pool = ClientPool(self._new_client)
        return await asyncio.wrap_future(self._pool.submit(work))

    call = _in_thread(Client.call)
    status = _in_thread(Client.status)
    start = _in_thread(Client.start)
    stop = _in_thread(Client.stop)
    store = _in_thread(Client.store)
    store_many = _in_thread(Client.store_many)
    capture = _in_thread(Client.capture)
    recall = _in_thread(Client.recall)
    recall_many = _in_thread(Client.recall_many)
    context = _in_thread(Client.context)
    links = _in_thread(Client.links)
    get = _in_thread(Client.get)
    list = _in_thread(Client.list)
    history = _in_thread(Client.history)
    feedback = _in_thread(Client.feedback)
    forget = _in_thread(Client.forget)
    restore = _in_thread(Client.restore)
    decay = _in_thread(Client.decay)
    replay = _in_thread(Client.replay)
    pause = _in_thread(Client.pause)
    resume = _in_thread(Client.resume)
    update = _in_thread(Client.update)
    conflicts = _in_thread(Client.conflicts)
    resolve = _in_thread(Client.resolve)
    resolve_many = _in_thread(Client.resolve_many)
    reopen = _in_thread(Client.reopen)
    conflict_report = _in_thread(Client.conflict_report)

    def memories(self, filter: Filter | None = None) -> AsyncIterator[Memory]:
        """Every memory that passes the filter, newest first, fetched a page at a time."""
        return self._all_pages("memory.list", "memories", filter=filter)

    def events(self, **wanted: Unpack[EventFilter]) -> AsyncIterator[Json]:
        """Every event of the audit trail that matches, newest first."""
        return self._all_pages("audit.list", "events", **wanted)

    async def _all_pages(self, method: str, field: str, **params: Any) -> AsyncIterator[Any]:
        cursor = None
        while True:
            page = await self.call(method, limit=PAGE_SIZE, cursor=cursor, **params)
            for entry in page[field]:
                yield entry
            if not (cursor := page["cursor"]):
                return
