"""Pausing and resuming. Writes are refused by the database itself; reads are refused here."""

from memd.errors import Paused
from memd.records import Json
from memd.service import params
from memd.service.runtime import Caller
from memd.store.database import Queries

_PAUSED = "memd is paused, so nothing can be read. The user can end that with `memd resume`."


def pause(caller: Caller, given: params.Pause) -> Json:
    target = {"scope": given.scope, "agent": given.agent}
    with caller.queries() as queries, queries.transaction():
        # An agent's pause is only ever added, or a short one would end the owner's.
        if caller.is_owner:
            queries.run("end_pauses", everything=False, **target)
        queries.run("add_pause", mode=given.mode, seconds=given.seconds, **target)
        detail = {"mode": given.mode, "seconds": given.seconds, "paused_agent": given.agent}
        queries.run("record_event", event={"action": "pause", "scope": given.scope, "detail": detail}, memories=[])
        return describe_pauses(queries)


def resume(caller: Caller, given: params.Resume) -> Json:
    caller.require_owner("resume")
    target = {"scope": given.scope, "agent": given.agent}
    with caller.queries() as queries, queries.transaction():
        queries.run("end_pauses", everything=not any(target.values()), **target)
        event = {"action": "resume", "scope": given.scope, "detail": {"paused_agent": given.agent}}
        queries.run("record_event", event=event, memories=[])
        return describe_pauses(queries)


def describe_pauses(queries: Queries) -> Json:
    pauses = queries.values("list_pauses")
    return {"paused": bool(pauses), "pauses": pauses}


def closed_scopes(caller: Caller, named: list[str] | None = None) -> list[str]:
    """The scopes that the caller may not read now. Raises Paused if that is all of them, or one that it named."""
    if caller.is_owner:
        return []
    with caller.queries() as queries:
        closed = queries.values("scopes_closed_to_reading")
    if None in closed or set(closed).intersection(named or ()):
        raise Paused(_PAUSED)
    return closed


def check_open(memory: Json, closed: list[str]) -> Json:
    if memory["scope"] in closed:
        raise Paused(_PAUSED)
    return memory
