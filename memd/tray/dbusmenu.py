"""Answers a panel's questions about the menu: the com.canonical.dbusmenu interface."""

from collections.abc import Callable
from typing import Any

from memd.tray.layout import ROOT, Layout, Properties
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
    def __init__(
        self,
        layout: Layout,
        on_click: Callable[[MenuItem], None],
        on_open: Callable[[], None],
        on_browse: Callable[[bool], None],
    ) -> None:
        """`on_browse` is told whether any submenu is open."""
        self._layout = layout
        self._on_click = on_click
        self._on_open = on_open
        self._on_browse = on_browse
        self._open_submenus: set[int] = set()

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
            self._open_submenus |= {number} - {ROOT}
            self._on_open()
        elif event == "closed" and number != ROOT:
            self._open_submenus.discard(number)
        elif event in ("closed", "clicked") and not (item and item.submenu):
            self._open_submenus.clear()
        # A submenu that has left the menu is never reported as closed.
        self._open_submenus &= set(self._layout.ids())
        self._on_browse(bool(self._open_submenus))
        if event == "clicked" and item and item.enabled and not item.submenu:
            self._on_click(item)
