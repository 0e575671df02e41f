"""Answers a panel's questions about the menu: the com.canonical.dbusmenu interface."""

from collections.abc import Callable
from typing import Any

from memd.tray.layout import Layout, Properties
from memd.tray.toolkit import MenuItem

INTERFACE = "com.canonical.dbusmenu"
PATH = "/MenuBar"
PROPERTIES: Properties = {
    "Version": ("u", 3),
    "TextDirection": ("s", "ltr"),
    "Status": ("s", "normal"),
    "IconThemePath": ("as", []),
}

# A D-Bus signature, and the values that it describes.
Reply = tuple[str, tuple[Any, ...]]


class MenuService:
    def __init__(self, layout: Layout, on_click: Callable[[MenuItem], None], on_open: Callable[[], None]) -> None:
        self._layout = layout
        self._on_click = on_click
        self._on_open = on_open

    def answer(self, method: str, arguments: tuple[Any, ...]) -> Reply | None:
        """None if there is no such method."""
        layout = self._layout
        match method, arguments:
            case "GetLayout", (int(parent), int(depth), list(names)):
                return "u(ia{sv}av)", (layout.revision, layout.tree(parent, depth, names))
            case "GetGroupProperties", (list(ids), list(names)):
                return "a(ia{sv})", ([(each, layout.properties(each, names)) for each in ids or layout.ids()],)
            case "GetProperty", (int(number), str(name)) if name in layout.properties(number):
                return "v", (layout.properties(number)[name],)
            case "Event", (int(number), str(event), _, _):
                self._handle(number, event)
                return "", ()
            case "EventGroup", (list(events),):
                for number, event, *_ in events:
                    self._handle(number, event)
                return "ai", ([],)
            case "AboutToShow", _:
                self._on_open()
                return "b", (False,)
            case "AboutToShowGroup", _:
                self._on_open()
                return "aiai", ([], [])
        return None

    def _handle(self, number: int, event: str) -> None:
        item = self._layout.item(number)
        if event == "opened":
            self._on_open()
        elif event == "clicked" and item and item.enabled:
            self._on_click(item)
