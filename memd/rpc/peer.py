"""The server's end of one connection, and who is at the other."""

import os
import socket
import struct
import sys
import threading
from collections.abc import Iterable

from memd.rpc import framing


def is_same_user(connection: socket.socket) -> bool:
    if sys.platform == "darwin":
        # SOL_LOCAL and LOCAL_PEERCRED give a struct xucred: a version, then the uid.
        _, uid = struct.unpack_from("II", connection.getsockopt(0, 1, 76))
    else:
        _, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(uid == os.geteuid())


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
