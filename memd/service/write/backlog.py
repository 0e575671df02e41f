"""Judges, in the background, the memories that were stored before there was a judge."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from memd.errors import NotFound, Paused
from memd.judge.verdicts import Verdict
from memd.service.runtime import UPKEEP, Caller, Runtime
from memd.service.write.neighbours import Nominator, as_verdicts
from memd.service.write.prepare import again_if_model_changed
from memd.service.write.update import instead_of_merging, judge_stored, read_claim

# Nobody asked for a change, so both rows stay.
_FOUND_TWICE = Verdict("repeats", reason="both say the same")


def judge_unchecked(runtime: Runtime) -> None:
    """Each memory has a transaction of its own, so that no writer waits long."""
    caller = Caller(runtime, UPKEEP)
    with caller.queries() as queries:
        due = queries.tuples("next_unchecked")
    for memory_id, scope in due:
        with suppress(NotFound, Paused):
            _judge(caller, memory_id, scope)


@again_if_model_changed
def _judge(caller: Caller, memory_id: UUID, scope: str) -> None:
    """As when it was written: against the memories before it. Each later one has its own turn."""
    model = caller.model()
    nominator = Nominator(caller, model, [scope])
    with caller.writing(scope) as queries:
        queries.run("lock_unchecked", id=memory_id, model=model.id)
        findings = []
        if stored := read_claim(queries, model, memory_id):
            searched = nominator.search(
                stored.shelf, stored.claim, before=stored.created_at + timedelta(microseconds=1)
            )
            findings = judge_stored(queries, model, stored, searched, is_latest=False)
        verdicts = as_verdicts(instead_of_merging(findings, _FOUND_TWICE))
        queries.run("apply_verdicts", id=memory_id, verdicts=verdicts, is_latest=False)
