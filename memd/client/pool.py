"""Runs blocking calls in threads, each on a connection that nothing else uses meanwhile."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from memd.client.blocking import Client

T = TypeVar("T")

MOST_CONNECTIONS = 8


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
