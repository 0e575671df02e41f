"""The calling end of the socket."""

import json
import select
import socket
from pathlib import Path
from typing import Any

from memd.errors import InvalidParams, LimitExceeded, NotPermitted, error_for
from memd.records import Json
from memd.rpc import framing
from memd.rpc.peer import is_same_user


def request_line(method: str, params: Json) -> bytes:
    try:
        # One call is under way at a time, so the id never has to tell replies apart.
        line = framing.encode({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidParams(f"The parameters cannot be sent as JSON: {error}.") from None
    if len(line) > framing.MAX_LINE_BYTES:
        raise LimitExceeded(framing.LINE_TOO_LONG)
    return line + b"\n"


def result_of(reply: Json) -> Any:
    if "error" in reply:
        raise error_for(reply["error"]["code"], reply["error"]["message"])
    return reply["result"]


class Connection:
    """Raises OSError when the daemon is not there or goes away, and MemdError when it refuses."""

    def __init__(self, path: Path, timeout: float | None = None) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(str(path))
            if not is_same_user(self._socket):
                raise NotPermitted(f"Another user is listening at {path}. Set MEMD_HOME to a home of your own.")
        except BaseException:
            self._socket.close()
            raise
        self._socket.settimeout(timeout)
        self._stream = self._socket.makefile("rb")

    def call(self, method: str, params: Json) -> Any:
        self._socket.sendall(request_line(method, params))
        while "id" not in (message := self.receive()):
            pass  # A notification.
        return result_of(message)

    def receive(self) -> Json:
        line = self._stream.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError("the daemon closed the connection")
        message: Json = json.loads(line)
        return message

    def has_ended(self) -> bool:
        """Between calls, the only thing that can arrive is the end of the stream."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return bool(poller.poll(0))

    def close(self) -> None:
        self._stream.close()
        self._socket.close()
