"""Starts a daemon, and waits for one to end."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from memd import lock
from memd.errors import Unavailable
from memd.paths import Home
from memd.rpc.connection import Connection

_PATIENCE_SECONDS = 120
# They may be relative, and the daemon runs in another folder.
_MODEL_FOLDERS = {"HF_HOME", "HF_HUB_CACHE"}


def connect(home: Home, *, start: bool, timeout: float | None = None) -> Connection:
    daemon: subprocess.Popen[bytes] | None = None
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return Connection(home.socket, timeout)
        except (FileNotFoundError, ConnectionRefusedError, NotADirectoryError):
            pass
        except OSError as error:
            raise Unavailable(f"Cannot connect to {home.socket}: {error.strerror}.") from None
        # With the lock held, a daemon is about to listen or about to end.
        if lock.holder(home.lock) is None:
            if not start:
                raise Unavailable("memd is not running. Start it with `memd start`.")
            if daemon is None or daemon.returncode in (0, lock.ALREADY_RUNNING):
                daemon = _spawn(home)
            elif daemon.returncode is not None:
                raise Unavailable(f"memd did not start. {_last_words(home)}")
        time.sleep(0.02)
    raise Unavailable(f"A daemon holds {home.lock} but does not answer. See {home.log}.")


def wait_for_exit(home: Home, pid: int | None) -> None:
    while pid is not None and lock.holder(home.lock) == pid:
        time.sleep(0.01)


def _spawn(home: Home) -> subprocess.Popen[bytes]:
    home.create()
    model_folders = {
        name: str(Path(os.environ[name]).expanduser().absolute()) for name in _MODEL_FOLDERS & set(os.environ)
    }
    try:
        with open(home.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            # It shares no pipe, terminal or working folder with this process, and outlives it.
            daemon = subprocess.Popen(
                [sys.executable, "-P", "-m", "memd", "serve"],
                env=os.environ | model_folders | {"MEMD_HOME": str(home.root)},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
    except OSError as error:
        raise Unavailable(f"Cannot start memd: {error}.") from None
    threading.Thread(target=daemon.wait, name="memd reaper", daemon=True).start()
    return daemon


def _last_words(home: Home) -> str:
    lines = home.log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    return lines[-1].removeprefix("Error: ") if lines else "Run `memd serve` to see why."
