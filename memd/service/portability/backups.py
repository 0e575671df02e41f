"""Backs the whole store up, and replaces it with a backup while the daemon goes on."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

from memd.errors import NotPermitted, Unavailable
from memd.paths import make_private_folder
from memd.records import Json
from memd.service.caller import Caller
from memd.service.portability.paths import file_to_read, file_to_write
from memd.service.protocol.method import method
from memd.service.protocol.params import Params, doc
from memd.service.runtime import Runtime
from memd.store import backups

_one_at_a_time = threading.Lock()


class Backup(Params, kw_only=True):
    path: Annotated[str | None, doc("An absolute path. Without it, a dated file in the home's backups folder.")] = None


@method("backup.create", access="owner", resend="never", result="`{path, memories, has_sensitive}`")
def back_up(caller: Caller, given: Backup) -> Json:
    """Dumps the whole store, without the key to `sensitive` fields."""
    runtime = caller.runtime
    address = _admin_address(runtime)
    with _one_at_a_time, runtime.activity.reporting("Backing up"):
        path = _dated_file(runtime, "memd") if given.path is None else file_to_write(runtime.home, given.path)
        backups.dump(address, path)
        return {"path": str(path)} | _record(caller, "backup")


class RestoreBackup(Params, kw_only=True):
    path: Annotated[str, doc("The absolute path of a backup.")]


@method("backup.restore", access="owner", resend="never", result="`{safety_backup, memories, has_sensitive}`")
def restore(caller: Caller, given: RestoreBackup) -> Json:
    """Backs the store up, and replaces it with a backup. Connections stay open."""
    runtime = caller.runtime
    address = _admin_address(runtime)
    path = file_to_read(given.path)
    # A model that is still loading would go on to register itself in the wrong database.
    with contextlib.suppress(Unavailable):
        caller.runtime.serving_model()
    with _one_at_a_time, runtime.activity.reporting("Restoring the backup"):
        safety_backup = _dated_file(runtime, "before-restore")
        with contextlib.ExitStack() as waiting, backups.staged(address, path):
            # Calls go on waiting until the staging has been cleared up, which lets their connections in again.
            waiting.enter_context(_calls_waiting(runtime))
            backups.swap_in_staged(address, safety_backup)
        return {"safety_backup": str(safety_backup)} | _record(caller, "restore_backup")


def _admin_address(runtime: Runtime) -> str:
    if address := runtime.database.get().admin_address:
        return address
    raise NotPermitted(
        "A team's database holds others' memories too, so its administrator backs it up and restores it, with "
        "pg_dump and pg_restore. For the memories that you see, use `memd export` and `memd import`."
    )


@contextlib.contextmanager
def _calls_waiting(runtime: Runtime) -> Iterator[None]:
    database = runtime.database.get()
    runtime.database.withdraw("Restoring the backup")
    # The backup may have been made with another model.
    runtime.model.withdraw("Loading the model")
    try:
        yield
    finally:
        runtime.forget_database()
        # Had Postgres been restarted meanwhile, there would be a new one.
        if runtime.database.value is None:
            runtime.database.provide(database)
        runtime.model.wanted.set()


def _dated_file(runtime: Runtime, label: str) -> Path:
    make_private_folder(runtime.home.backups)
    stem = f"{label}-{datetime.now(runtime.config.zone):%Y-%m-%d-%H%M%S}"
    paths = (runtime.home.backups / f"{stem}{f'-{n}' if n > 1 else ''}.dump" for n in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _record(caller: Caller, action: str) -> Json:
    with caller.queries() as queries:
        queries.run("record_event", event={"action": action}, memories=[])
        return queries.rows("backup_summary")[0]
