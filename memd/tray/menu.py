"""Lays out and words the menu for a view."""

import re
import textwrap
from collections.abc import Callable, Iterator
from datetime import datetime

from memd.records import Conflict, Json
from memd.tray.actions import Actions
from memd.tray.toolkit import Command, Menu, MenuItem
from memd.tray.view import View

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONGEST_LABEL = 60
_PAUSE_MODES = {"writes": "Writes", "all": "Everything"}
_PAUSE_LENGTHS = {"for 15 minutes": 15 * 60, "for 1 hour": 60 * 60, "until resumed": None}
_DECISIONS = {"update": "Keep the new one", "reject": "Keep the old one", "append": "Keep both"}
_PARAGRAPH_WIDTH = 60
_LONGEST_PARAGRAPH = 300


def one_line(text: str, longest: int = _LONGEST_LABEL) -> str:
    flat = _CONTROL.sub("\ufffd", " ".join(text.split()))
    return flat if len(flat) <= longest else flat[: longest - 1] + "…"


def counted(count: int, one: str = "memory", many: str = "memories") -> str:
    return f"{count:,} {one if count == 1 else many}"


def status_line(view: View) -> str:
    status = view.status
    if view.problem:
        return "Needs attention"
    if status is None:
        return "Starting…" if view.is_starting else "Stopped"
    if pauses := status["pauses"]:
        others = f", and {len(pauses) - 1} more" if len(pauses) > 1 else ""
        return f"Paused: {_describe_pause(pauses[-1])}{others}"
    if status["state"] == "starting":
        return "Starting…"
    line = f"Running: {counted(status['counts']['active'])}"
    conflicts = status["counts"]["conflicts"]
    return f"{line}, {counted(conflicts, 'conflict', 'conflicts')}" if conflicts else line


def _describe_pause(pause: Json) -> str:
    words = ["writes" if pause["mode"] == "writes" else "everything"]
    words += [f"by {one_line(pause['agent'], 24)}"] if pause["agent"] else []
    words += [f"in {one_line(pause['scope'], 32)}"] if pause["scope"] else []
    return " ".join([*words, f"until {_clock_time(pause['until']) if pause['until'] else 'resumed'}"])


def _clock_time(stamp: str) -> str:
    moment = datetime.fromisoformat(stamp).astimezone()
    return moment.strftime("%H:%M" if moment.date() == datetime.now().date() else "%Y-%m-%d %H:%M")


def build_menu(view: View, actions: Actions, quit: Callable[[], None]) -> Menu:
    items = [_text(status_line(view))]
    if view.problem:
        items += _paragraph(view.problem)
    if view.notice and not (view.problem and view.problem in view.notice):
        items += _paragraph(view.notice)
    items.append(Menu.SEPARATOR)
    if view.status is None:
        items.append(Command("Start", actions.start, enabled=not view.is_starting))
    else:
        items += _controls(view, actions)
    return Menu(*items, Menu.SEPARATOR, Command("Quit", quit))


def _controls(view: View, actions: Actions) -> Iterator[MenuItem]:
    assert view.status
    if view.problem or view.status["restart_due"]:
        label = "Restart" if view.problem else "Restart to finish the upgrade"
        yield Command(label, actions.start, True, enabled=not view.is_starting)
    yield MenuItem("Pause", Menu(*_pauses(actions)))
    yield Command("Resume", actions.resume, enabled=view.status["paused"])
    yield Menu.SEPARATOR
    yield MenuItem("Forget", Menu(*_forgettable(view, actions)))
    if ids := view.last_forgotten:
        yield Command(f"Undo: restore {counted(len(ids))}", actions.undo, ids)
    yield Command("Exporting…" if view.is_exporting else "Export", actions.export, enabled=not view.is_exporting)
    yield Menu.SEPARATOR
    if view.conflicts:
        yield MenuItem("Conflicts", Menu(*(_conflict(each, actions) for each in view.conflicts)))
    yield Command("Open memories", actions.open_memories)


def _pauses(actions: Actions) -> Iterator[MenuItem]:
    for mode, what in _PAUSE_MODES.items():
        for length, seconds in _PAUSE_LENGTHS.items():
            yield Command(f"{what} {length}", actions.pause, mode, seconds)
        yield Menu.SEPARATOR


def _forgettable(view: View, actions: Actions) -> Iterator[MenuItem]:
    for name, ids in view.periods:
        yield Command(f"{name} ({counted(len(ids))})", actions.forget, ids, enabled=bool(ids))
    yield Menu.SEPARATOR
    yield _text("Latest memories" if view.latest else "No memories")
    for memory in view.latest:
        yield Command(one_line(memory["content"]), actions.forget, (memory["id"],))


def _conflict(conflict: Conflict, actions: Actions) -> MenuItem:
    old, new = conflict["old"]["content"], conflict["new"]["content"]
    decisions = (Command(text, actions.resolve, conflict["id"], decision) for decision, text in _DECISIONS.items())
    texts = [*_paragraph(f"Old: {old}"), *_paragraph(f"New: {new}")]
    return MenuItem(one_line(new), Menu(*texts, Menu.SEPARATOR, *decisions))


def _text(line: str) -> MenuItem:
    return MenuItem(line, None, enabled=False)


def _paragraph(text: str) -> list[MenuItem]:
    return [_text(line) for line in textwrap.wrap(one_line(text, _LONGEST_PARAGRAPH), _PARAGRAPH_WIDTH)]
