"""Whether this desktop can show a tray icon."""

import os
import sys
import time
from typing import Any

WATCHER = "org.kde.StatusNotifierWatcher"
WATCHER_PATH = "/StatusNotifierWatcher"
BUS_PATIENCE_SECONDS = 10

_NO_DESKTOP = (
    "There is no desktop here to show a tray icon. Run `memd tray` in a desktop session, or use `memd pause`, "
    "`memd forget` and `memd export`."
)
_NO_BUS = (
    "The desktop's session bus cannot be reached. Run `memd tray` in a terminal of the desktop, "
    "where DBUS_SESSION_BUS_ADDRESS is set."
)
_NO_HOST = (
    "No panel here shows tray icons. On GNOME, install and turn on the AppIndicator extension "
    "(gnome-shell-extension-appindicator). Elsewhere, add a status tray (StatusNotifierItem) to the panel."
)


def tray_host_problem() -> str | None:
    """What is missing and what to do about it, or None if a tray host is there."""
    if sys.platform == "darwin":
        return _NO_DESKTOP if os.environ.get("SSH_CONNECTION") else None
    problem = _bus_problem()
    # The icon itself needs no display, and a service manager may not pass one on.
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return _NO_DESKTOP if problem and not has_display else problem


def wait_for_host(seconds: float) -> str | None:
    """At login the panel may start after the tray. Returns the problem that remains."""
    deadline = time.monotonic() + seconds
    if seconds and tray_host_problem() == _NO_HOST:
        print(f"Waiting up to {seconds:g} seconds for a panel that shows tray icons.", file=sys.stderr)
    while (problem := tray_host_problem()) == _NO_HOST and time.monotonic() < deadline:
        time.sleep(0.25)
    return problem


def _bus_problem() -> str | None:
    from jeepney.io.blocking import open_dbus_connection

    try:
        bus = open_dbus_connection(auth_timeout=BUS_PATIENCE_SECONDS)
    except (KeyError, ValueError, RuntimeError, OSError):
        return _NO_BUS
    with bus:
        return None if _has_host(bus) else _NO_HOST


def _has_host(bus: Any) -> bool:
    from jeepney import DBusAddress, MessageFlag, Properties

    question = Properties(DBusAddress(WATCHER_PATH, WATCHER, WATCHER)).get("IsStatusNotifierHostRegistered")
    question.header.flags |= MessageFlag.no_auto_start
    try:
        return bool(bus.send_and_get_reply(question, timeout=BUS_PATIENCE_SECONDS).body == (("b", True),))
    except OSError:
        return False
