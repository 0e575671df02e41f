"""Starts a daemon, through its service if it has one, and waits for one to end."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memd import lock
from memd.errors import Unavailable
from memd.paths import Home, default_home, service_file
from memd.rpc.connection import Connection

_PATIENCE_SECONDS = 120
# They may be relative, and the daemon runs in another folder.
_MODEL_FOLDERS = {"HF_HOME", "HF_HUB_CACHE"}
_LAUNCHD_PATIENCE_SECONDS = 15
# Starts the comment in which the unit says, as JSON, what it runs.
SERVICE_RECORD = "# Written by `memd service install`: "


@dataclass(frozen=True)
class Service:
    command: list[str]
    environment: dict[str, str]

    @property
    def home(self) -> Home:
        return Home(self.environment.get("MEMD_HOME") or default_home())


def connect(home: Home, *, start: bool, timeout: float | None = None) -> Connection:
    daemon: subprocess.Popen[bytes] | None = None
    service_starts = _service_starts(home)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            # Where systemd listens, merely connecting starts a daemon.
            if start or (lock.holder(home.lock) is not None and not home.stop_mark.exists()):
                return Connection(home.socket, timeout)
        except (FileNotFoundError, ConnectionRefusedError, NotADirectoryError):
            pass
        except OSError as error:
            raise Unavailable(f"Cannot connect to {home.socket}: {error.strerror}.") from None
        # With the lock held, a daemon is about to listen or about to end.
        if lock.holder(home.lock) is None:
            if not start:
                raise Unavailable("memd is not running. Start it with `memd start`.")
            if next(service_starts, False):
                continue
            if daemon is None or daemon.returncode in (0, lock.ALREADY_RUNNING):
                daemon = _spawn(home)
            elif daemon.returncode is not None:
                raise Unavailable(f"memd did not start. {_last_words(home)}")
        time.sleep(0.02)
    raise Unavailable(f"A daemon holds {home.lock} but does not answer. See {home.log}.")


def wait_for_exit(home: Home, pid: int | None) -> None:
    while pid is not None and lock.holder(home.lock) == pid:
        time.sleep(0.01)


def installed_service() -> Service | None:
    try:
        content = service_file().read_bytes()
        if sys.platform == "darwin":
            import plistlib

            agent = plistlib.loads(content)
            return Service(agent["ProgramArguments"][:-1], agent.get("EnvironmentVariables", {}))
        return Service(**json.loads(content.decode().partition(SERVICE_RECORD)[2].partition("\n")[0]))
    except Exception:
        # However the file is missing or damaged, memd must still start.
        return None


def ask_manager(*arguments: str) -> str | None:
    """Run launchctl or systemctl, and return its complaint if it fails."""
    program = ["launchctl"] if sys.platform == "darwin" else ["systemctl", "--user"]
    # Editors start their tools without it, and systemctl finds the manager by it.
    environment = {"XDG_RUNTIME_DIR": f"/run/user/{os.geteuid()}", **os.environ}
    try:
        done = subprocess.run(
            [*program, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"


def launchd_target(label: str = "") -> str:
    return f"gui/{os.geteuid()}/{label}".removesuffix("/")


def model_folders() -> dict[str, str]:
    return {
        name: str(Path(os.environ[name]).expanduser().absolute()) for name in _MODEL_FOLDERS if os.environ.get(name)
    }


def _service_starts(home: Home) -> Iterator[bool]:
    """Yields after each try at having this home's service start the daemon, and ends when none is left."""
    service = installed_service()
    if service is None or service.home.root != home.root:
        return
    if sys.platform == "darwin":
        if ask_manager("kickstart", launchd_target("memd.daemon")) is None:
            deadline = time.monotonic() + _LAUNCHD_PATIENCE_SECONDS
            while lock.holder(home.lock) is None and time.monotonic() < deadline:
                time.sleep(0.02)
            yield True
    else:
        # A unit that is active although its socket's file is gone needs the restart.
        for verb in ("start", "restart"):
            if ask_manager(verb, "memd.socket") is not None:
                return
            yield True


def _spawn(home: Home) -> subprocess.Popen[bytes]:
    home.create()
    try:
        with open(home.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            # It shares no pipe, terminal or working folder with this process, and outlives it.
            daemon = subprocess.Popen(
                [sys.executable, "-P", "-m", "memd", "serve"],
                env=os.environ | model_folders() | {"MEMD_HOME": str(home.root)},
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
