"""Keeps the view in step with the daemon, and never starts one."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from memd import lock
from memd.client.blocking import PROMPT_SECONDS, Client
from memd.errors import Frozen, MemdError
from memd.paths import Home
from memd.tray.view import SharedView

_LATEST = 8
_MOST_CONFLICTS = 10
_LOOK_FOR_DAEMON_SECONDS = 0.5
_SHUTDOWN_SECONDS = 30
_RETRY_SECONDS = 3
# Nothing announces an upgrade.
_STATUS_SECONDS = 30
# Not every panel says when its menu opens, so the periods are also counted by the clock.
_RECOUNT_SECONDS = 30
# Nor when it closes.
_LONGEST_HOLD_SECONDS = 30


class Follower:
    def __init__(self, home: Home, view: SharedView) -> None:
        self._home = home
        self._view = view
        self._is_stopped = False
        self._is_connected = False
        self._connection_changing = threading.Lock()
        self._status_due, self._memories_due, self._periods_due = (threading.Event() for _ in range(3))
        self._lists_may_move = threading.Event()
        self._lists_may_move.set()

    def start(self) -> None:
        """Each part has its own thread, so that a pause shows at once however slow the counting is."""
        for job in (
            self._watch,
            lambda: self._refresh_when(self._status_due, self._read_status, rest=0.2, every=_STATUS_SECONDS),
            lambda: self._refresh_when(self._memories_due, self._read_memories, rest=1),
            lambda: self._refresh_when(self._periods_due, self._count_periods, rest=0.2, every=_RECOUNT_SECONDS),
        ):
            threading.Thread(target=job, name="tray follower", daemon=True).start()

    def stop(self) -> None:
        """Each thread ends when it next wakes."""
        self._is_stopped = True

    def recount(self) -> None:
        self._periods_due.set()

    def hold_lists(self, is_held: bool) -> None:
        """While a submenu is open, a new memory must not push another row under the pointer."""
        if is_held:
            self._lists_may_move.clear()
        elif not self._lists_may_move.is_set():
            self._lists_may_move.set()
            self._status_due.set()

    def _watch(self) -> None:
        while not self._is_stopped:
            # The lock is asked first, because connecting to a service's socket would start the daemon.
            if pid := lock.holder(self._home.lock):
                freeze = None
                try:
                    # Unlike a watch, this gives up soon.
                    with self._client(PROMPT_SECONDS) as client:
                        client.status()
                    for _ in self._client().watch():
                        if self._is_stopped:
                            return
                        self._is_connected = True
                        self._status_due.set()
                        self._memories_due.set()
                except MemdError as error:
                    freeze = error.message if isinstance(error, Frozen) else None
                with self._connection_changing:
                    self._is_connected = False
                    self._view.change(status=None, latest=(), conflicts=(), periods=(), freeze=freeze)
                if not freeze:
                    self._let_exit(pid)
            else:
                self._view.change(freeze=None)
            time.sleep(_LOOK_FOR_DAEMON_SECONDS)

    def _let_exit(self, pid: int) -> None:
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        while lock.holder(self._home.lock) == pid and time.monotonic() < deadline:
            time.sleep(0.1)

    def _refresh_when(
        self, due: threading.Event, refresh: Callable[[Client], None], *, rest: float, every: float | None = None
    ) -> None:
        """Changes that come during a refresh, or the rest after it, cost one more refresh together."""
        while not self._is_stopped:
            due.wait(every)
            if due is self._memories_due and not self._lists_may_move.wait(_LONGEST_HOLD_SECONDS):
                self.hold_lists(False)
            due.clear()
            if self._is_stopped or not self._is_connected:
                continue
            began = time.monotonic()
            try:
                with self._client(PROMPT_SECONDS if due is self._status_due else None) as client:
                    refresh(client)
            except MemdError as error:
                if isinstance(error, Frozen):
                    self._status_due.set()
                    if due is self._status_due:
                        self._publish(freeze=error.message)
                time.sleep(_RETRY_SECONDS)
                due.set()
            else:
                # In a large store a refresh is slow, and should still take little of the daemon's time.
                time.sleep(min(max(rest, 3 * (time.monotonic() - began)), 10 * rest))

    def _read_status(self, client: Client) -> None:
        status, shown = client.status(), self._view.current.status
        # A panel puts a changed row in anew, and may move the open submenu as it does.
        if shown and not self._lists_may_move.is_set():
            status["counts"] = shown["counts"]
        self._publish(status=status, start_failure=None, freeze=None)

    def _read_memories(self, client: Client) -> None:
        """These reads are audited, so they are made only after a change."""
        self.recount()
        latest = client.list(limit=_LATEST)["memories"]
        has_conflicts = client.status()["counts"]["conflicts"]
        conflicts = client.call("conflict.list", limit=_MOST_CONFLICTS)["conflicts"] if has_conflicts else []
        self._publish(latest=tuple(latest), conflicts=tuple(conflicts))

    def _count_periods(self, client: Client) -> None:
        periods = [
            (name, tuple(client.forget(filter={"since": start}, dry_run=True)["ids"]))
            for name, start in _period_starts().items()
        ]
        self._publish(periods=tuple(periods))

    def _publish(self, **fields: object) -> None:
        # An answer may arrive after the news that its daemon has gone.
        with self._connection_changing:
            if self._is_connected:
                self._view.change(**fields)

    def _client(self, timeout: float | None = None) -> Client:
        return Client(home=self._home.root, autostart=False, timeout=timeout)


def _period_starts() -> dict[str, datetime]:
    now = datetime.now(UTC)
    return {
        "The last 15 minutes": now - timedelta(minutes=15),
        "The last hour": now - timedelta(hours=1),
        "Today": datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).astimezone(),
    }
