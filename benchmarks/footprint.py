"""What the daemon and its Postgres take of the machine, and how soon a command answers."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.harness import Stopwatch
from memd import Client

MEGABYTE = 1e6
# Long enough for spare connections to be closed, and for autovacuum to catch up with the writes before.
_SETTLE_SECONDS = 100
# One round of autovacuum.
_IDLE_SECONDS = 60


def run_memd(home: Path, *arguments: str) -> None:
    program = Path(sys.executable).with_name("memd")
    subprocess.run([program, *arguments], env=os.environ | {"MEMD_HOME": str(home)}, check=True, capture_output=True)


def processes(client: Client) -> list[psutil.Process]:
    daemon = psutil.Process(client.status()["pid"])
    return [daemon, *daemon.children(recursive=True)]


def describe_size(family: list[psutil.Process]) -> str:
    daemon, *postgres = (_size(process) for process in family)
    return f"{daemon + sum(postgres):.0f} MB (daemon {daemon:.0f}, Postgres {sum(postgres):.0f})"


def idle(client: Client) -> str:
    family = processes(client)
    time.sleep(_SETTLE_SECONDS)
    before = _cpu_seconds(family[0])
    time.sleep(_IDLE_SECONDS)
    share = (_cpu_seconds(family[0]) - before) / _IDLE_SECONDS
    return f"{describe_size([family[0], *family[0].children(recursive=True)])}, {share:.2%} of a core"


@contextlib.contextmanager
def daemon_sizes(client: Client) -> Iterator[list[float]]:
    """Its resident megabytes, sampled while the block runs."""
    daemon, done = processes(client)[0], threading.Event()
    sizes = [daemon.memory_info().rss / MEGABYTE]

    def sample() -> None:
        while not done.wait(0.2):
            sizes.append(daemon.memory_info().rss / MEGABYTE)

    threading.Thread(target=sample).start()
    try:
        yield sizes
    finally:
        done.set()


def time_starts(client: Client, home: Path, scope: str, queries: list[str]) -> Stopwatch:
    """`memd recall` as a whole process, each time with the daemon stopped."""
    watch = Stopwatch()
    for query in queries:
        client.stop()
        with watch.lap():
            run_memd(home, "recall", "--scope", scope, "--", query)
    return watch


def time_commands(home: Path, scope: str, queries: list[str]) -> Stopwatch:
    watch = Stopwatch()
    for query in queries:
        with watch.lap():
            run_memd(home, "recall", "--scope", scope, "--", query)
    return watch


def _size(process: psutil.Process) -> float:
    """The proportional set size where the system reports one."""
    try:
        memory = process.memory_full_info()
    except psutil.NoSuchProcess:
        return 0
    return float(getattr(memory, "pss", memory.rss)) / MEGABYTE


def _cpu_seconds(daemon: psutil.Process) -> float:
    total = 0.0
    for process in (daemon, *daemon.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
