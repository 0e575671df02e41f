"""Serves a method table on a Unix socket, with a thread for each connection."""

import contextlib
import logging
import selectors
import socket
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Generic

from memd.errors import LimitExceeded, NotPermitted
from memd.rpc import framing
from memd.rpc.dispatch import Dispatcher, Method, Session, refusal
from memd.rpc.peer import Peer, is_same_user

log = logging.getLogger(__name__)


def listen_at(path: Path) -> socket.socket:
    """Bind a socket at `path`. The caller must hold the lock that makes an older one there stale."""
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o600)
    listener.listen(socket.SOMAXCONN)
    return listener


class Server(Generic[Session]):
    def __init__(
        self,
        listener: socket.socket,
        methods: Mapping[str, Method[Session]],
        new_session: Callable[[Peer], Session],
    ) -> None:
        self._listener = listener
        self._dispatcher = Dispatcher(methods)
        self._new_session = new_session
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._stop_signal, self._stop_trigger = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, name="accept", daemon=True)

    def start(self) -> None:
        self._acceptor.start()

    def stop(self, grace_seconds: float = 5) -> None:
        """Take no more calls, and give those under way a moment to be answered."""
        self._stop_trigger.close()
        self._acceptor.join()
        self._listener.close()
        self._stop_signal.close()
        connections = self._connections.copy()
        for connection in connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
        deadline = time.monotonic() + grace_seconds
        for thread in connections.values():
            thread.join(max(0, deadline - time.monotonic()))

    def _accept(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._stop_signal, selectors.EVENT_READ)
            while all(key.fileobj is self._listener for key, _ in selector.select()):
                try:
                    connection, _ = self._listener.accept()
                except OSError as error:
                    # Out of descriptors, most likely: the client waits in the queue until one is free.
                    log.warning("Cannot accept a connection: %s", error.strerror)
                    time.sleep(0.5)
                    continue
                thread = threading.Thread(target=self._serve, args=(connection,), daemon=True)
                self._connections[connection] = thread
                thread.start()

    def _serve(self, connection: socket.socket) -> None:
        peer = Peer(connection)
        try:
            with contextlib.suppress(OSError), connection:
                if is_same_user(connection):
                    self._answer_lines(connection, peer)
                else:
                    connection.sendall(refusal(NotPermitted("This memd serves another user.")) + b"\n")
        finally:
            peer.has_left = True
            del self._connections[connection]

    def _answer_lines(self, connection: socket.socket, peer: Peer) -> None:
        session = self._new_session(peer)
        with connection.makefile("rb") as stream:
            while True:
                try:
                    line = framing.read_line(stream)
                except LimitExceeded as error:
                    peer.send([refusal(error), b"\n"])
                    framing.skip_line(stream)
                    continue
                if not line:
                    return
                if not line.isspace():
                    peer.send(self._dispatcher.answer(session, line))
