"""Naming a connection, and asking about or stopping the daemon."""

import contextlib
import os

from memd.errors import InvalidParams, Unavailable
from memd.records import OWNER, Json
from memd.service import model_choice, params
from memd.service.runtime import UPKEEP, Caller
from memd.version import PROTOCOL, VERSION

_NO_COUNTS = dict.fromkeys(("active", "superseded", "archived", "trashed", "conflicts"), 0)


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
    suggestion = None
    if database:
        with (
            contextlib.suppress(Unavailable),
            database.acting_as(caller.agent, 0.4) as queries,
            queries.transaction(),
        ):
            queries.run("be_brief")
            runtime.last_counts[caller.agent] = queries.value("counts")
            suggestion = model_choice.suggestion(runtime, queries)
    return {
        "state": "degraded" if problem else "ready" if database and model else "starting",
        "problem": problem,
        "progress": runtime.database.progress or runtime.loading or (None if problem else runtime.model.progress),
        "pid": os.getpid(),
        "version": VERSION,
        "home": str(runtime.home.root),
        "model": model and model.embedder.recipe.name,
        "suggestion": suggestion,
        "paused": False,
        "counts": runtime.last_counts.get(caller.agent, _NO_COUNTS),
    }


def wait_until_ready(caller: Caller, given: params.Params) -> Json:
    caller.model()
    return status(caller, given)


def stop(caller: Caller, _: params.Params) -> Json:
    caller.runtime.stop()
    return {}
