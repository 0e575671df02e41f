"""pystray's model of an icon and its menu."""

import os
import sys
from collections.abc import Callable, Hashable

# On Linux, importing pystray would open the display for a backend that has no menu. memd brings its own.
os.environ["PYSTRAY_BACKEND"] = "darwin" if sys.platform == "darwin" else "dummy"

from pystray import Icon, Menu, MenuItem

__all__ = ["Command", "Icon", "Menu", "MenuItem"]


class Command(MenuItem):  # type: ignore[misc]
    """An item whose arguments are fixed when it is made, so that a click does what its label said."""

    def __init__(self, text: str, action: Callable[..., None], *arguments: Hashable, enabled: bool = True) -> None:
        super().__init__(text, lambda: action(*arguments), enabled=enabled)
        self.arguments = arguments
