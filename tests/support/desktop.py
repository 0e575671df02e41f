"""A desktop of the test's own: a display, a session bus, a window manager and a panel."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.support.daemons import MEMD, need, wait_for

if sys.platform == "linux":
    import jeepney
    from jeepney.io.blocking import open_dbus_connection

PROGRAMS = ("Xvfb", "dbus-daemon", "openbox", "xfce4-panel", "xdotool")
WATCHER = "org.kde.StatusNotifierWatcher"
ICON = (16, 16)
PANEL_SETTINGS = """<?xml version="1.0" encoding="UTF-8"?>
<channel name="xfce4-panel" version="1.0">
  <property name="configver" type="int" value="2"/>
  <property name="panels" type="array">
    <value type="int" value="1"/>
    <property name="dark-mode" type="bool" value="{dark}"/>
    <property name="panel-1" type="empty">
      <property name="position" type="string" value="p=6;x=0;y=0"/>
      <property name="length" type="uint" value="100"/>
      <property name="position-locked" type="bool" value="true"/>
      <property name="size" type="uint" value="32"/>
      <property name="plugin-ids" type="array"><value type="int" value="1"/></property>
    </property>
  </property>
  <property name="plugins" type="empty">
    <property name="plugin-1" type="string" value="systray">
      <property name="square-icons" type="bool" value="true"/>
    </property>
  </property>
</channel>
"""


class Desktop:
    def __init__(self, home, *, dark=False):
        need(sys.platform == "linux" and all(map(shutil.which, PROGRAMS)), ", ".join(PROGRAMS))
        self.home = home
        self.notifications = []
        self._processes = []
        self._cleanup = contextlib.ExitStack()
        settings = home / ".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml"
        settings.parent.mkdir(parents=True)
        settings.write_text(PANEL_SETTINGS.format(dark=str(dark).lower()))
        # Nothing is inherited that could lead to the user's own desktop.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "NO_AT_BRIDGE": "1"}

    def __enter__(self):
        try:
            # A socket's path must be short.
            runtime = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="memd-desktop-", dir="/tmp")))
            self.env["XDG_RUNTIME_DIR"] = str(runtime)
            display = self._first_line("Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp")
            self.env["DISPLAY"] = f":{display}"
            self.env["DBUS_SESSION_BUS_ADDRESS"] = self._first_line(
                "dbus-daemon", "--session", "--nofork", "--print-address", f"--address=unix:path={runtime}/bus"
            )
            self._bus = self._connect()
            self._start("openbox")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            self.end(process)
        self._cleanup.close()

    def _start(self, *command, env=None, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        process = subprocess.Popen(
            command, env=self.env | (env or {}), stdout=stdout, stderr=stderr, text=True, start_new_session=True
        )
        self._processes.append(self._cleanup.enter_context(process))
        return process

    def _first_line(self, *command):
        return self._start(*command, stdout=subprocess.PIPE).stdout.readline().strip()

    def _connect(self):
        return self._cleanup.enter_context(open_dbus_connection(self.env["DBUS_SESSION_BUS_ADDRESS"], auth_timeout=60))

    def end(self, process):
        """With its process group, which holds a panel's plugins and the services that a bus started."""
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM if process.args[0] == "Xvfb" else signal.SIGKILL)
            process.wait()

    def start_panel(self):
        return self._start("xfce4-panel", "--disable-wm-check", "--sm-client-disable")

    def start_tray(self, store, *options):
        # A daemon that the tray starts must find the model, although HOME has moved.
        from huggingface_hub.constants import HF_HUB_CACHE

        env = {"MEMD_HOME": str(store.root), "HF_HUB_CACHE": HF_HUB_CACHE}
        return self._start(*MEMD, "tray", *options, env=env, stderr=subprocess.PIPE)

    def collect_notifications(self):
        """Stand in for a notification server, and keep each (title, body)."""
        bus = self._connect()
        bus.send_and_get_reply(jeepney.message_bus.RequestName("org.freedesktop.Notifications"))

        def serve():
            with contextlib.suppress(OSError, ValueError):
                while True:
                    call = bus.receive()
                    method = call.header.fields.get(jeepney.HeaderFields.member)
                    if method == "GetCapabilities":
                        bus.send(jeepney.new_method_return(call, "as", (["body", "body-markup"],)))
                    elif method == "Notify":
                        self.notifications.append(call.body[3:5])
                        bus.send(jeepney.new_method_return(call, "u", (1,)))

        threading.Thread(target=serve, daemon=True).start()

    def _ask(self, message):
        reply = self._bus.send_and_get_reply(message, timeout=60)
        return reply.body if reply.header.message_type is jeepney.MessageType.method_return else None

    def _property(self, address, name):
        reply = self._ask(jeepney.Properties(address).get(name))
        return reply and reply[0][1]

    def tray_name(self):
        """The bus name of the icon that the panel knows, if any."""
        watcher = jeepney.DBusAddress("/StatusNotifierWatcher", WATCHER, WATCHER)
        items = self._property(watcher, "RegisteredStatusNotifierItems")
        return items[0].split("/")[0] if items else None

    def tooltip(self):
        item = jeepney.DBusAddress("/StatusNotifierItem", wait_for(self.tray_name), "org.kde.StatusNotifierItem")
        return self._property(item, "ToolTip")[2]

    def labels(self, *path):
        """The labels of the menu or of a submenu, without the separators."""
        menu = jeepney.DBusAddress("/MenuBar", wait_for(self.tray_name), "com.canonical.dbusmenu")
        _, node = self._ask(jeepney.new_method_call(menu, "GetLayout", "iias", (0, -1, [])))
        for label in path:
            node = dict(_children(node)).get(label, (0, {}, []))
        return [label for label, _ in _children(node)]

    def xdotool(self, *arguments):
        done = subprocess.run(["xdotool", *map(str, arguments)], env=self.env, capture_output=True, text=True)
        return done.stdout

    def _open_menus(self):
        """The (x, y, width, height) of each, from left to right."""
        search = ("search", "--onlyvisible", "--maxdepth", 1, "--class", "wrapper")
        lines = self.xdotool(*search, "getwindowgeometry", "--shell", "%@").split()
        values = [int(line.split("=")[1]) for line in lines]
        boxes = [tuple(values[start + 1 : start + 5]) for start in range(0, len(values), 6)]
        # The tooltip is a window too, of one line.
        return sorted(box for box in boxes if box[3] > 50)

    def _settled_menus(self, count, seconds=60):
        """Wait until so many menus are open and have kept their size for a moment. Empty if that does not happen."""
        deadline = time.monotonic() + seconds
        last, since = None, 0
        while (now := time.monotonic()) < deadline:
            menus = self._open_menus()
            if menus != last:
                last, since = menus, now
            elif len(menus) == count and now - since > 0.3:
                return menus
            time.sleep(0.05)
        return []

    def _open_root_menu(self):
        # A click is lost if the panel has not drawn the icon yet.
        if not self._open_menus():
            self.xdotool("mousemove", *ICON, "click", 1)
        return self._settled_menus(1, seconds=3)

    def point_at(self, *path):
        """Open the menu with the mouse, and move through its submenus to an item."""
        wait_for(lambda: path[-1] in self.labels(*path[:-1]))
        wait_for(self._open_root_menu)
        for depth, label in enumerate(path):
            x, y, width, height = self._settled_menus(depth + 1)[-1]
            labels = self.labels(*path[:depth])
            # Separators are so thin that the rows are as good as evenly spaced.
            row_middle = y + int(height * (labels.index(label) + 0.5) / len(labels))
            self.xdotool("mousemove", x + width // 2 - 1, row_middle, "mousemove", x + width // 2, row_middle)

    def click(self, *path):
        self.point_at(*path)
        self.xdotool("click", 1)
        wait_for(lambda: not self._open_menus())


def _children(node):
    return [(child[1]["label"][1].replace("__", "_"), child) for _, child in node[2] if "label" in child[1]]
