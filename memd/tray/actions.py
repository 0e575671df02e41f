"""What the menu's items do. Each returns at once and works in a thread, so the menu never freezes."""

import itertools
import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from memd.client.blocking import Client
from memd.errors import MemdError, Unavailable
from memd.install import program
from memd.paths import Home
from memd.records import Decision
from memd.tray.view import Ids, SharedView
from memd.tray.wording import counted

_BATCH = 1000
_REASON = "Chosen in the tray"


def downloads_folder() -> Path:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "user-dirs.dirs"
    try:
        text = os.fsdecode(settings.read_bytes())
    except OSError:
        text = ""
    if found := re.search(r'^\s*XDG_DOWNLOAD_DIR="(\$HOME|(?=/))(.*)"', text, re.MULTILINE):
        path = re.sub(r"\\(.)", r"\1", found[2])
        return Path.home() / path.lstrip("/") if found[1] else Path(path)
    return Path.home() / "Downloads"


def reserve_export_file() -> Path:
    """Create an empty file under a name that nothing had, because an export replaces what is at its path."""
    folder, stem = downloads_folder(), f"memd-{datetime.now():%Y-%m-%d}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            path = folder / (f"{stem}.jsonl" if number == 1 else f"{stem}-{number}.jsonl")
            try:
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            except FileExistsError:
                continue
            break
    except OSError as error:
        raise Unavailable(f"Cannot write to {folder}: {error.strerror}. Use `memd export FILE`.") from None
    return path


class Actions:
    def __init__(self, home: Home, view: SharedView, notify: Callable[[str, str], None]) -> None:
        """`notify` takes a message and a title, and raises Unavailable if it cannot show them."""
        self._home = home
        self._view = view
        self._notify = notify

    def start(self, anew: bool = False) -> None:
        """`anew` stops a running daemon first, because only a new one reads the settings and the code again."""

        def work(client: Client) -> None:
            try:
                if anew:
                    client.stop()
                with Client(home=self._home.root) as starter:
                    self._reach(starter)
                    starter.start()
            finally:
                self._view.change(is_starting=False)

        self._view.change(is_starting=True, start_failure=None)
        self._in_background("memd could not start", work)

    def pause(self, mode: Literal["writes", "all"], seconds: float | None) -> None:
        self._in_background("Could not pause", lambda client: client.pause(mode, seconds=seconds))

    def resume(self) -> None:
        self._in_background("Could not resume", lambda client: client.resume())

    def resolve(self, conflict: str, decision: Decision) -> None:
        self._in_background("Could not settle the conflict", lambda client: client.resolve(conflict, decision, _REASON))

    def forget(self, ids: Ids) -> None:
        def work(client: Client) -> None:
            forgotten: list[str] = []
            try:
                for batch in _batches(ids):
                    # As a filter, so that a memory erased since the count does not fail the others.
                    forgotten += client.forget(filter={"ids": batch}, reason=_REASON)["ids"]
            finally:
                if forgotten:
                    self._view.change(last_forgotten=tuple(forgotten))
            # The text is left out, because desktops keep a history of notifications.
            advice = "Undo is in the tray's menu." if forgotten else "They were gone already."
            self._tell(f"Forgot {counted(len(forgotten))}", advice)

        self._in_background("Could not forget everything", work, outlasts_quit=True)

    def undo(self, ids: Ids) -> None:
        def work(client: Client) -> None:
            count = 0
            for batch in _batches(ids):
                # Some may have been erased or restored since, and a second restore would revive a superseded one.
                if trashed := [memory["id"] for memory in client.memories({"ids": batch, "state": "trashed"})]:
                    count += client.restore(trashed, reason=_REASON)["count"]
            if self._view.current.last_forgotten == ids:
                self._view.change(last_forgotten=())
            self._tell(f"Restored {counted(count)}", "")

        self._in_background("Could not restore everything", work, outlasts_quit=True)

    def export(self) -> None:
        def work(client: Client) -> None:
            try:
                path = reserve_export_file()
                try:
                    count = client.call("memory.export", path=str(path))["count"]
                except MemdError:
                    path.unlink(missing_ok=True)
                    raise
            finally:
                self._view.change(is_exporting=False)
            self._tell(f"Exported {counted(count)}", str(path))

        self._view.change(is_exporting=True)
        self._in_background("Could not export", work, outlasts_quit=True)

    def open_memories(self) -> None:
        def work(_: Client) -> None:
            status = subprocess.call(
                [*program.command(), "ui"],
                env=os.environ | {"MEMD_HOME": str(self._home.root)},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            if status > 0:
                raise Unavailable("Run `memd ui` in a terminal to see why.")

        self._in_background("Could not open the memories", work)

    def _reach(self, starter: Client) -> None:
        """A daemon that answers names its own problems. One that does not leaves only this error."""
        try:
            starter.status()
        except MemdError as error:
            self._view.change(start_failure=error.message)
            raise

    def _in_background(self, failure: str, work: Callable[[Client], object], *, outlasts_quit: bool = False) -> None:
        def run() -> None:
            try:
                with Client(home=self._home.root, autostart=False) as client:
                    work(client)
            except (MemdError, OSError) as error:
                self._tell(failure, str(error))

        self._view.change(notice=None)
        threading.Thread(target=run, name="tray action", daemon=not outlasts_quit).start()

    def _tell(self, title: str, message: str) -> None:
        try:
            self._notify(message, title)
        except Unavailable:
            self._view.change(notice=f"{title}. {message}")


def _batches(ids: Ids) -> Iterator[list[str]]:
    return (list(ids[start : start + _BATCH]) for start in range(0, len(ids), _BATCH))
