"""What upgrades and large imports leave for the background: making terms anew, and judging memories."""

from contextlib import suppress
from uuid import UUID

from memd.errors import NotFound, Paused
from memd.judge.verdicts import Verdict
from memd.service.caller import UPKEEP, Caller
from memd.service.runtime import Runtime
from memd.service.write.neighbours import NeighbourSearch, as_verdicts
from memd.service.write.prepare import again_if_model_changed
from memd.service.write.update import instead_of_merging, judge_stored, read_claim
from memd.store.database import JsonList
from memd.text.passages import describe_passage
from memd.text.terms import TERMS_VERSION

# Nobody asked for a change, so both rows stay.
_FOUND_TWICE = Verdict("repeats", reason="both say the same")
_PASSAGES_PER_STEP = 200


def work_off_backlog(runtime: Runtime) -> None:
    """In short transactions, so that no writer waits long. The judge finds neighbours by terms, so those come first."""
    caller = Caller(runtime, UPKEEP)
    _renew_terms(caller)
    _judge_unchecked(caller)


def _renew_terms(caller: Caller) -> None:
    while True:
        with caller.queries() as queries:
            old = queries.tuples("passages_with_old_terms", version=TERMS_VERSION, limit=_PASSAGES_PER_STEP)
            if not old:
                return
            queries.run("renew_terms", passages=JsonList({"id": id, **describe_passage(text)} for id, text in old))


def _judge_unchecked(caller: Caller) -> None:
    with caller.queries() as queries:
        due = queries.tuples("next_unchecked")
    for memory_id, scope, visibility in due:
        caller.runtime.writers.wait_for_quiet()
        with suppress(NotFound, Paused):
            _judge(caller, memory_id, scope, visibility)


@again_if_model_changed
def _judge(caller: Caller, memory_id: UUID, scope: str, visibility: str) -> None:
    """As when it was written: against the memories before it. Each later one has its own turn."""
    model = caller.runtime.serving_model()
    search = NeighbourSearch(caller, model, [scope])
    with caller.writing(scope, visibility) as queries:
        queries.run("lock_unchecked", id=memory_id, model=model.id)
        findings = []
        if stored := read_claim(queries, model, memory_id):
            searched = search.for_stored(stored.shelf, stored.claim, before=stored.position)
            findings = judge_stored(queries, model, stored, searched, is_latest=False)
        queries.run("mark_checked", id=memory_id)
        verdicts = as_verdicts(instead_of_merging(findings, _FOUND_TWICE), caller.runtime.second_look)
        queries.run("apply_verdicts", id=memory_id, verdicts=verdicts, is_latest=False)
