"""What passes between systemd and the daemon: a listening socket one way, and word of readiness the other."""

import contextlib
import os
import socket
import time
from pathlib import Path

from memd.errors import MemdError, Unavailable

_FIRST_DESCRIPTOR = 3
_TURN_AWAY_SECONDS = 5


class Activation:
    """Takes systemd's variables out of the environment, so that no child acts on them."""

    def __init__(self) -> None:
        self._notify_address = os.environ.pop("NOTIFY_SOCKET", "")
        given = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("LISTEN_")}
        self.listener: socket.socket | None = None
        if given.get("LISTEN_PID") == str(os.getpid()) and given.get("LISTEN_FDS", "0") != "0":
            self.listener = socket.socket(fileno=_FIRST_DESCRIPTOR)
            self.listener.set_inheritable(False)

    def listener_at(self, path: Path) -> socket.socket | None:
        """The inherited socket, if clients of `path` reach it. The caller must hold the lock."""
        if self.listener is None:
            return None
        address = self.listener.getsockname()
        if not isinstance(address, str) or Path(address).resolve() != path.resolve():
            raise Unavailable(f"systemd listens at {address}, not at {path}. Run `memd service install` again.")
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(str(path))
            except BlockingIOError:
                pass  # Its queue is full.
            except OSError:
                # Its file was deleted or replaced, and a socket cannot be given another.
                self.listener.close()
                self.listener = None
        return self.listener

    def say_ready(self) -> None:
        if address := self._notify_address:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(b"READY=1", "\0" + address[1:] if address.startswith("@") else address)

    def turn_away(self, error: MemdError) -> None:
        """Tell the waiting clients why. Left in the queue, they would have systemd start the daemon over and over."""
        if self.listener is None:
            return
        from memd.rpc import framing
        from memd.rpc.dispatch import refusal

        self.listener.settimeout(0.2)
        deadline = time.monotonic() + _TURN_AWAY_SECONDS
        while time.monotonic() < deadline:
            try:
                connection, _ = self.listener.accept()
            except OSError:
                return
            connection.settimeout(1)
            with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
                # A client reads only once it has sent its request.
                framing.skip_line(stream)
                connection.sendall(refusal(error) + b"\n")
