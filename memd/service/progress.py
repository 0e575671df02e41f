"""Slow work and its progress: what the daemon brings up in the background, and what a call does at length."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from memd.errors import Unavailable
from memd.models.files import Progress
from memd.records import Json

T = TypeVar("T")


class Activity:
    """The long call that is under way, such as an export, for `status` to show."""

    def __init__(self) -> None:
        self.progress: Json | None = None

    @contextmanager
    def reporting(self, first_task: str) -> Iterator[Progress]:
        def report(task: str, done: int, total: int) -> None:
            self.progress = {"task": task, "done": done, "total": total}

        report(first_task, 0, 0)
        try:
            yield report
        finally:
            self.progress = None


class Resource(Generic[T]):
    """Something that the daemon brings up in the background, and that calls wait for."""

    def __init__(self, task: str, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.value: T | None = None
        self.failure: str | None = None
        # What is being done for it: {task, done, total}.
        self.progress: Json | None = None
        # Set by a call that finds it failed, to ask its keeper for another try.
        self.wanted = threading.Event()
        self._failures = 0
        self._closed = False
        self._changed = threading.Condition()
        self.report(task)

    def get(self) -> T:
        """Wait while it is being brought up. After a failure, wait for one more try."""
        with self._changed:
            failures = self._failures
            if self.failure:
                self.wanted.set()
            self._changed.wait_for(lambda: self.value is not None or self._failures > failures or self._closed)
            if self.value is None:
                raise Unavailable(self.failure or "memd is restarting its database. Try again.")
            return self.value

    def wait(self) -> bool:
        """Wait until it is there or closed, without asking for another try. Returns whether it is there."""
        with self._changed:
            self._changed.wait_for(lambda: self.value is not None or self._closed)
            return not self._closed

    def report(self, task: str, done: int = 0, total: int = 0) -> None:
        self.progress = {"task": task, "done": done, "total": total}

    def provide(self, value: T) -> None:
        with self._changed:
            self.value, self.failure, self.progress = value, None, None
            self._changed.notify_all()
        self._on_change()

    def withdraw(self, task: str) -> None:
        with self._changed:
            self.value = None
            self.report(task)
        self._on_change()

    def fail(self, reason: str) -> None:
        """Record a failed try. A value that still works stays in use."""
        with self._changed:
            self.failure, self.progress = reason, None
            self._failures += 1
            self._changed.notify_all()
        self._on_change()

    def forget_failure(self) -> None:
        with self._changed:
            self.failure = None

    def close(self, reason: str) -> None:
        with self._changed:
            self.value, self._closed = None, True
            self.fail(reason)
