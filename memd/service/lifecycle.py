"""Naming a connection, and asking about or stopping the daemon."""

import contextlib
import os
import threading
from pathlib import Path

from memd import version
from memd.errors import InvalidParams, MemdError
from memd.records import OWNER, Json
from memd.service import model_choice, params, pausing
from memd.service.runtime import UPKEEP, Caller, Runtime
from memd.store.database import Database
from memd.version import PROTOCOL, VERSION

_PATIENCE_SECONDS = 0.7
_NO_COUNTS = dict.fromkeys(("active", "superseded", "archived", "trashed", "conflicts", "unchecked"), 0)
_NO_SUMMARY: Json = {"paused": False, "pauses": [], "suggestion": None, "counts": _NO_COUNTS}


def hello(caller: Caller, given: params.Hello) -> Json:
    if given.agent in (OWNER, UPKEEP):
        raise InvalidParams(f"`agent` cannot be {given.agent}, which is reserved. The owner does not say hello.")
    caller.agent = given.agent
    return {"protocol": PROTOCOL, "version": VERSION}


def status(caller: Caller, _: params.Params) -> Json:
    """Never waits for the database or the model."""
    runtime = caller.runtime
    database, model = runtime.database.value, runtime.model.value
    problem = runtime.database.failure or runtime.model.failure
    if database:
        counting = threading.Thread(target=_summarise, args=(runtime, database, caller.agent), daemon=True)
        counting.start()
        counting.join(_PATIENCE_SECONDS)
    return {
        "state": "degraded" if problem else "ready" if database and model else "starting",
        "problem": problem,
        "progress": runtime.database.progress or runtime.loading or (None if problem else runtime.model.progress),
        "pid": os.getpid(),
        "version": VERSION,
        "restart_due": _is_outdated(),
        "home": str(runtime.home.root),
        "team": database and database.team and database.team.name,
        "model": model and model.embedder.recipe.name,
        **runtime.last_summaries.get(caller.agent, _NO_SUMMARY),
    }


def _is_outdated() -> bool:
    """Whether an upgrade has replaced or removed the files that this daemon was loaded from."""
    try:
        return f'VERSION = "{VERSION}"' not in Path(version.__file__).read_text(encoding="utf-8")
    except OSError:
        return True


def _summarise(runtime: Runtime, database: Database, agent: str) -> None:
    with contextlib.suppress(MemdError), database.acting_as(agent) as queries, queries.transaction():
        queries.run("give_way")
        runtime.last_summaries[agent] = {
            **pausing.describe_pauses(queries),
            "suggestion": model_choice.suggestion(runtime, queries),
            "counts": queries.value("counts"),
        }


def wait_until_ready(caller: Caller, given: params.Params) -> Json:
    caller.model()
    return status(caller, given)


def id_salt(caller: Caller, _: params.Params) -> Json:
    salt = caller.id_salt()
    return {"salt": salt and str(salt)}


def watch(caller: Caller, _: params.Params) -> Json:
    if caller.peer and not caller.is_watching:
        caller.is_watching = True
        caller.runtime.changes.tell(caller.peer)
    return {}


def stop(caller: Caller, _: params.Params) -> Json:
    caller.runtime.stop()
    return {}
