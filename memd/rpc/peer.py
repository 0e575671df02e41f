"""The server's end of one connection."""

import socket
import threading
from collections.abc import Iterable

from memd.rpc import framing


class Peer:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self.has_left = False

    def send(self, pieces: Iterable[bytes]) -> None:
        """Send one line. It is locked while the pieces are made too, so a call's answer precedes what it causes."""
        with self._sending:
            for piece in pieces:
                self._connection.sendall(piece)

    def notify(self, method: str) -> None:
        self.send([framing.encode({"jsonrpc": "2.0", "method": method, "params": {}}), b"\n"])
