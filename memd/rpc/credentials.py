"""Who is at the other end of a Unix socket."""

import os
import socket
import struct
import sys


def is_same_user(connection: socket.socket) -> bool:
    if sys.platform == "darwin":
        # SOL_LOCAL and LOCAL_PEERCRED give a struct xucred: a version, then the uid.
        _, uid = struct.unpack_from("II", connection.getsockopt(0, 1, 76))
    else:
        _, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(uid == os.geteuid())
