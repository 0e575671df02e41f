"""pystray's macOS backend, made safe for a menu that changes."""

import subprocess
from collections.abc import Callable

from PIL import Image
from PyObjCTools import AppHelper

from memd.errors import Unavailable
from memd.tray.toolkit import Icon, Menu

_REMEMBERED_ITEMS = 2000
_WITHOUT_DOCK_ICON = 1


class MacIcon(Icon):  # type: ignore[misc]
    def __init__(self, on_open: Callable[[], None], on_browse: Callable[[bool], None]) -> None:
        """pystray does not say when the menu opens, so neither is called."""
        super().__init__("memd")
        self._callbacks = _Callbacks()
        self._app.setActivationPolicy_(_WITHOUT_DOCK_ICON)

    def present(self, image: Image.Image, title: str, menu: Menu) -> None:
        def apply() -> None:
            self.icon, self.title, self.menu = image, title, menu
            self.visible = True

        # AppKit may only be used from the main thread.
        AppHelper.callAfter(apply)

    def run(self) -> None:
        # pystray's default setup would show the icon from another thread.
        super().run(setup=lambda _: None)

    def _update_menu(self) -> None:
        menu = self._create_menu(self.menu, self._callbacks)
        self._status_item.setMenu_(menu)
        self._menu_handle = (menu, self._callbacks)

    def _notify(self, message: str, title: str) -> None:
        try:
            super()._notify(message, title)
        except (subprocess.CalledProcessError, OSError):
            raise Unavailable("This desktop shows no notifications.") from None


class _Callbacks:
    """pystray numbers each menu's items from 0, so a click in an open, older menu would run another item.

    This stands in for its list, and numbers them on from one menu to the next.
    """

    def __init__(self) -> None:
        self._count = 0
        self._by_number: dict[int, Callable[..., None]] = {}

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> Callable[..., None]:
        return self._by_number.get(number, lambda *_: None)

    def append(self, callback: Callable[..., None]) -> None:
        self._by_number[self._count] = callback
        self._by_number.pop(self._count - _REMEMBERED_ITEMS, None)
        self._count += 1
