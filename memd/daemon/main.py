"""The daemon's first steps, which come before the slow imports."""

import logging
import os
import sys
from logging.handlers import RotatingFileHandler
from typing import NoReturn

from memd import lock
from memd.config import load_config
from memd.paths import Home


def serve(home: Home) -> NoReturn:
    os.umask(0o077)
    home.create()
    if not lock.take_for_life(home.lock):
        print(f"memd is already running for {home.root}.", file=sys.stderr)
        sys.exit(lock.ALREADY_RUNNING)
    config = load_config(home.config)
    _start_logging(home)
    # They are set for other work, and libpq would apply them to memd's own server.
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]

    from memd.rpc.server import listen_at

    # From here on, clients queue instead of failing.
    listener = listen_at(home.socket)

    from memd.daemon.supervisor import Supervisor

    Supervisor(home, config, listener).run()
    logging.shutdown()
    # A thread may still be inside the model, which does not survive the interpreter's clean-up.
    os._exit(0)


def _start_logging(home: Home) -> None:
    handlers: list[logging.Handler] = [RotatingFileHandler(home.log, maxBytes=1 << 20, backupCount=1, encoding="utf-8")]
    if not os.path.samestat(os.fstat(sys.stderr.fileno()), home.log.stat()):
        handlers.append(logging.StreamHandler())
    logging.basicConfig(level=logging.ERROR, format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    logging.getLogger("memd").setLevel(logging.INFO)
    # The driver's warnings pass on the server's messages, which can quote a row.
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    # A full disk must not turn a log line into a traceback.
    logging.raiseExceptions = False
