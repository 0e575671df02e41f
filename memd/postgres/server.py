"""Runs Postgres as a child process."""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from memd import processes
from memd.errors import Unavailable
from memd.paths import POSTGRES_PORT, Home
from memd.postgres import data_folder
from memd.postgres.disk import Disk
from memd.postgres.programs import environment, server_command

# Given on the command line, where no file in the data folder can override them.
_SETTINGS = {
    "listen_addresses": "",
    "port": str(POSTGRES_PORT),
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    # The daemon restarts it, and makes room first. Left to itself on a full disk, it would neither serve nor end.
    "restart_after_crash": "off",
    "max_connections": "40",
    "shared_buffers": "128MB",
    # What these four reserve stays resident, used or not.
    "wal_buffers": "1MB",
    "max_worker_processes": "2",
    "autovacuum_worker_slots": "3",
    "max_pred_locks_per_transaction": "10",
    "work_mem": "32MB",
    "max_parallel_workers_per_gather": "0",
    # Otherwise three more processes wait for reads.
    "io_method": "sync",
    "max_logical_replication_workers": "0",
    "max_wal_senders": "0",
    "wal_level": "minimal",
    "max_wal_size": "256MB",
    "min_wal_size": "32MB",
    # A recycled log segment, a logged statement or an error's detail would keep text that was erased.
    "wal_recycle": "off",
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
# There fsync leaves the data in the drive's cache. Postgres applies this to its data files too.
_MACOS_SETTINGS = {"wal_sync_method": "fsync_writethrough"}
_LARGEST_LOG_BYTES = 1 << 20


class Postgres:
    """Call `start` from a thread that outlives the server: Linux signals the child when that thread ends."""

    def __init__(self, home: Home, settings: dict[str, str] | None = None) -> None:
        self._home = home
        self._settings = _SETTINGS | (settings or {})
        self._process: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    def start(self, on_exit: Callable[[], None]) -> None:
        """Launch the server. It takes connections once it has replayed its log; see `is_ready`."""
        home = self._home
        home.create()
        Disk(home).release_reserve_if_full()
        data_folder.prepare(home.postgres_data)
        (home.postgres_sockets / f".s.PGSQL.{POSTGRES_PORT}.lock").unlink(missing_ok=True)
        quoted_folder = '"' + str(home.postgres_sockets).replace('"', '""') + '"'
        settings = self._settings | {"unix_socket_directories": quoted_folder}
        if sys.platform == "darwin":
            settings |= _MACOS_SETTINGS
        arguments = [f"--{name}={value}" for name, value in settings.items()]
        with home.postgres_log.open("ab") as log:
            if log.tell() > _LARGEST_LOG_BYTES:
                log.truncate(0)
            self._log_start = home.postgres_log.stat().st_size
            self._process = subprocess.Popen(
                server_command("postgres", "-D", str(home.postgres_data), *arguments),
                env=environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C in a terminal is for the daemon, which stops Postgres in its own time.
                start_new_session=True,
            )
        threading.Thread(target=_watch, args=(self._process, on_exit), name="postgres", daemon=True).start()

    def start_and_wait(self) -> None:
        self.start(on_exit=lambda: None)
        while not self.is_ready():
            time.sleep(0.01)

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def is_ready(self) -> bool:
        """Whether the server has finished starting. Raises Unavailable if it has ended instead."""
        assert self._process
        if (status := self._process.poll()) is not None:
            raise Unavailable(f"Postgres did not start. {data_folder.describe_exit(status, self._output())}")
        return self._says_ready()

    @contextmanager
    def naming_illegal_instructions(self) -> Iterator[None]:
        """A caller sees only that its connection is lost. The server logs why, a moment later."""
        try:
            yield
        except Unavailable:
            deadline = time.monotonic() + 0.5
            while "Illegal instruction" not in self._output():
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
            raise Unavailable(data_folder.describe_exit(-signal.SIGILL, "")) from None

    def _output(self) -> str:
        return self._home.postgres_log.read_bytes()[self._log_start :].decode(errors="replace")

    def _says_ready(self) -> bool:
        try:
            # The eighth line is where pg_ctl looks too.
            return (self._home.postgres_data / "postmaster.pid").read_bytes().split(b"\n")[7].strip() == b"ready"
        except (OSError, IndexError):
            return False

    def stop(self, *, at_once: bool = False) -> None:
        """Return once the server has exited."""
        if self._process is None:
            return
        # A server that is still recovering has nothing to save.
        first = signal.SIGINT if self._says_ready() and not at_once else signal.SIGQUIT
        if not (_ends(self._process, first, 60) or _ends(self._process, signal.SIGQUIT, 10)):
            self._process.kill()
            self._process.wait()
        # Killed, it leaves its children behind.
        if self._process.returncode < 0:
            data_folder.end_leftover_servers(self._home.postgres_data)
        self._process = None


def _ends(process: subprocess.Popen[bytes], number: signal.Signals, seconds: int) -> bool:
    """The signal is repeated, because a server that was only just launched still ignores it."""
    for _ in range(2 * seconds):
        process.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
            return True
        with suppress(psutil.NoSuchProcess):
            processes.wake(processes.family(psutil.Process(process.pid)))
    return False


def _watch(process: subprocess.Popen[bytes], on_exit: Callable[[], None]) -> None:
    process.wait()
    on_exit()
