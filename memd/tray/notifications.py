"""Shows a notification on a Linux desktop."""

import html

from jeepney import DBusAddress, DBusErrorResponse, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from memd.errors import Unavailable
from memd.tray.host import BUS_PATIENCE_SECONDS

_NAME = "org.freedesktop.Notifications"
_SERVER = DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)
_DEFAULT_DURATION = -1


def notify(message: str, title: str) -> None:
    try:
        with open_dbus_connection(auth_timeout=BUS_PATIENCE_SECONDS) as bus:
            question = new_method_call(_SERVER, "GetCapabilities")
            (capabilities,) = unwrap_msg(bus.send_and_get_reply(question, timeout=BUS_PATIENCE_SECONDS))
            body = html.escape(message, quote=False) if "body-markup" in capabilities else message
            fields = ("memd", 0, "memd", title, body, list[str](), dict[str, object](), _DEFAULT_DURATION)
            request = new_method_call(_SERVER, "Notify", "susssasa{sv}i", fields)
            unwrap_msg(bus.send_and_get_reply(request, timeout=BUS_PATIENCE_SECONDS))
    except (DBusErrorResponse, OSError):
        raise Unavailable("This desktop shows no notifications.") from None
