"""Drives real daemons, as a user would."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import psycopg
import pytest

from memd import Client, processes
from memd.models import files, registry
from memd.paths import Home
from memd.postgres.programs import SUPERUSER
from memd.store import embedded
from tests.support.folders import holding, make_like

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
# Unless a test sets them. A second look would change conflicts while a test is counting them, and an automatic backup
# would be there or not by chance.
_QUIET = {"entailment": "false", "backup_hours": "0"}
_TABLES = ("memories", "shelves", "events", "pauses", "projects", "erasure_marks")
MEMD = [sys.executable, "-m", "memd"]


class Store:
    """A memd home, and the ways into it."""

    def __init__(self, root):
        self.home = Home(root)
        self.root = self.home.root
        self.env = os.environ | {"MEMD_HOME": str(self.root)}
        self._clients = []
        self.owner = self.client()

    def client(self, agent=None, **options):
        self._clients.append(Client(agent, home=self.root, **options))
        return self._clients[-1]

    def close_clients(self):
        for client in self._clients:
            client.close()

    def run(self, *arguments, status=0, cwd="/", env=None, stdin=None, with_errors=False):
        done = subprocess.run(
            [*MEMD, *map(str, arguments)],
            env=self.env | (env or {}),
            cwd=cwd,
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr if status or with_errors else done.stdout

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def connect(self, user=SUPERUSER):
        return psycopg.connect(embedded.address(self.home.postgres_sockets, user), autocommit=True)

    def sql(self, query, *params):
        with self.connect() as connection:
            cursor = connection.execute(query, params or None)
            return cursor.fetchall() if cursor.description else None

    def empty(self):
        empty_tables(self.sql)
        # An erasure would tell of them.
        shutil.rmtree(self.home.backups, ignore_errors=True)
        self.home.create()

    def multiply(self, scope, copies):
        """Copy the one memory of a scope, with its index. Embedding so many would take minutes."""
        with self.connect() as connection:
            connection.execute("SET session_replication_role = replica")
            for statement in (DATA / "multiply.sql").read_text().split(";")[:-1]:
                connection.execute(statement, {"scope": scope, "copies": copies})

    def configure(self, text):
        """Write config.toml, for the next start."""
        self.owner.stop()
        self.home.create()
        self.home.config.write_text(quiet(text))

    def daemon(self):
        return psutil.Process(self.owner.status()["pid"])

    def postgres_processes(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.name() == "postgres" and process.cwd() == str(self.home.postgres_data):
                    found.append(process)
        return found

    def postmasters(self):
        processes = self.postgres_processes()
        pids = {process.pid for process in processes}
        found = []
        for process in processes:
            # A backend may end at any moment.
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.ppid() not in pids:
                    found.append(process)
        return found

    def files_holding(self, trace):
        return holding(self.root, trace)

    @contextlib.contextmanager
    def serving(self, *wrapper, env=None):
        """Run the daemon in the foreground, under a wrapping command."""
        with subprocess.Popen([*wrapper, *MEMD, "serve"], env=self.env | (env or {})) as process:
            try:
                wait_for(lambda: self.home.socket.exists() or process.poll() is not None)
                assert process.poll() is None
                yield process
            finally:
                process.terminate()


@contextlib.contextmanager
def started(root, template, settings=""):
    """A store for several tests."""
    store = Store(root)
    store.configure(settings)
    make_like(template.home.postgres_data, store.home.postgres_data)
    store.owner.start()
    try:
        yield store
    finally:
        store.close_clients()
        store.owner.stop()


class Wire:
    """A bare connection to the socket."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(str(path))
        self._stream = self.socket.makefile("rb")

    def send(self, message):
        self.socket.sendall((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")

    def read(self):
        return json.loads(self._stream.readline())

    def ask(self, message):
        self.send(message)
        return self.read()

    def call(self, method, /, **params):
        return self.ask(request(method, **params))

    def close(self):
        self._stream.close()
        self.socket.close()


def quiet(settings=""):
    return "".join(f"{name} = {value}\n" for name, value in _QUIET.items() if name not in settings) + settings


def empty_tables(sql):
    """What a daemon still does in the background may take its locks in another order."""

    def is_done():
        with contextlib.suppress(psycopg.errors.DeadlockDetected):
            sql("; ".join(f"DELETE FROM {name}" for name in _TABLES))
            return True

    wait_for(is_done)


def request(method, /, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def wait_for(condition, seconds=60):
    """The deadline only keeps a broken test from hanging."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "waited in vain"
        # Asking takes the processor from what is waited for, so a long wait asks less often.
        time.sleep(min(0.02 + waited / 10, 0.25))
    return result


def has_ended(process):
    try:
        # The main thread is a zombie before the others have let go of the files.
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    except psutil.NoSuchProcess:
        return True


def suspend(process):
    """Returns once it stands still, which is a moment after the signal."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process.suspend()
        wait_for(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))


@contextlib.contextmanager
def frozen(parent):
    """With its children, which are listed only when it can start no more."""
    suspend(parent)
    family = [parent, *parent.children()]
    try:
        for child in family[1:]:
            suspend(child)
        yield
    finally:
        processes.wake(family)


def need(condition, what):
    """Skip on a user's machine, and fail in CI."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_namespaces():
    works = sys.platform == "linux" and subprocess.run(["unshare", "-rmn", "true"]).returncode == 0
    need(works, "Linux user namespaces")


def default_model_folder():
    return files.on_disk(registry.DEFAULT.name, registry.DEFAULT.revision).folder


def contents(memories):
    return [memory["content"] for memory in memories]


def read_lines(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def unchecked(store):
    return store.owner.status()["counts"]["unchecked"]


def settle(store):
    """Wait until all is judged. The second look's model is slow to load."""
    wait_for(lambda: not unchecked(store), 170)
