"""Changing stored memories, and judging them where they stand."""

from typing import Annotated, NamedTuple
from uuid import UUID

import numpy as np
from msgspec import UNSET, UnsetType
from pgvector import HalfVector

from memd.errors import InvalidParams
from memd.judge.verdicts import Verdict
from memd.records import Json
from memd.service.caller import Caller
from memd.service.memories import fetch
from memd.service.model_switch.state import Model
from memd.service.protocol.method import method
from memd.service.protocol.params import Fields, Files, Params, Version, doc
from memd.service.write.neighbours import (
    Claim,
    Finding,
    NeighbourSearch,
    Searched,
    as_verdicts,
    judge_neighbours,
    read_neighbours,
)
from memd.service.write.passages import index_texts
from memd.service.write.prepare import again_if_model_changed, as_stored_files, given_fields
from memd.store.database import Queries
from memd.text.comparison import compare

# Both ids are in use, so an edit into a repeat is put to the user instead of merged.
_EDITED_INTO_REPEAT = Verdict("replaces", is_dispute=True, reason="both say the same")


class StoredClaim(NamedTuple):
    id: UUID
    claim: Claim
    shelf: int
    position: int


class Update(Fields, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]
    content: Annotated[str | UnsetType, doc("The new text. A file that it no longer names is dropped.")] = UNSET
    add_files: Annotated[Files | None, doc("Files to add to those that it has, where `files` replaces them.")] = None
    expected_version: Annotated[Version | None, doc("Fail with -32003 unless this is its version.")] = None
    reason: Annotated[str | None, doc("Why it is changed.")] = None


@method("memory.update", access="anyone", resend="never", result="`{memory}`")
def update(caller: Caller, given: Update) -> Json:
    """Changes the fields given, as a new version. The others stay."""
    fields = given_fields(caller, given) | ({"add_files": as_stored_files(given.add_files)} if given.add_files else {})
    if not fields:
        raise InvalidParams("Give at least one field to change, such as `content`.")
    if str(given.id) in fields.get("based_on", ()):
        raise InvalidParams("`based_on` must not name the memory itself.")
    return {"memory": change(caller, given.id, fields, "update", given.reason, given.expected_version)}


class Confirm(Params, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]
    files: Annotated[Files | None, doc("Its files, as they are now.")] = None
    expected_version: Annotated[Version | None, doc("Fail with -32003 unless this is its version.")] = None
    reason: Annotated[str | None, doc("How it is known to hold.")] = None


@method("memory.confirm", access="anyone", resend="never", result="`{memory}`")
def confirm(caller: Caller, given: Confirm) -> Json:
    """Records that a memory still holds, as a new version, and restarts its fading."""
    fields = {} if given.files is None else {"files": as_stored_files(given.files)}
    return {"memory": change(caller, given.id, fields, "confirm", given.reason, given.expected_version)}


class Feedback(Params, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]
    helpful: Annotated[bool, doc("Whether it helped.")]
    note: Annotated[str | None, doc("Why, or why not.")] = None


@method("memory.feedback", access="anyone", resend="never", result="`{memory}`")
def feedback(caller: Caller, given: Feedback) -> Json:
    """Says whether a memory helped. That changes its confidence, and so its place in later recalls."""
    with caller.queries() as queries:
        return {"memory": queries.value("give_feedback", id=given.id, helpful=given.helpful, note=given.note)}


@again_if_model_changed
def change(
    caller: Caller, memory_id: UUID, fields: Json, action: str, reason: str | None, expected_version: int | None = None
) -> Json:
    model = caller.runtime.serving_model()
    text = index_texts(model, [fields["content"]])[0] if "content" in fields else None
    caller.runtime.clock.count_day_of_use(caller.queries)
    with caller.queries() as queries:
        before = fetch(queries, memory_id)
    scope = before["scope"]
    search = NeighbourSearch(caller, model, [fields.get("scope") or scope])
    with caller.writing(scope, before["visibility"], fields.get("visibility")) as queries:
        content_before = queries.value(
            "update_memory",
            id=memory_id,
            fields=fields,
            passages=text and text.passages,
            embeddings=text and text.embeddings,
            model=model.id,
            expected_version=expected_version,
            action=action,
            reason=reason,
        )
        if content_before is not None and (stored := read_claim(queries, model, memory_id)):
            # A memory that was only reworded or moved keeps its age, and one given a date has that.
            is_dated = action == "update" and "created_at" in fields
            is_latest = not is_dated and compare(content_before, stored.claim.content).relation != "same"
            if is_latest:
                queries.run("note_statement", id=memory_id)
            findings = judge_stored(queries, model, stored, search.for_stored(stored.shelf, stored.claim), is_latest)
            verdicts = as_verdicts(instead_of_merging(findings, _EDITED_INTO_REPEAT), caller.runtime.second_look)
            queries.run("mark_checked", id=memory_id)
            queries.run("apply_verdicts", id=memory_id, verdicts=verdicts, is_latest=is_latest)
        return fetch(queries, memory_id)


def read_claim(queries: Queries, model: Model, memory_id: UUID) -> StoredClaim | None:
    """None unless the memory is one that can be judged."""
    for row in queries.rows("stored_claim", id=memory_id, model=model.id):
        passages = [HalfVector.from_binary(each).to_numpy() for each in row["vectors"]]
        mean = np.mean(passages, axis=0, dtype=np.float64) if passages else np.zeros(model.calibration.dimensions)
        vector = np.array([mean], np.float32)
        claim = Claim(row["content"], row["kind"], row["subject"], [row["terms"]], vector, row["metadata"])
        if claim.can_be_judged:
            return StoredClaim(memory_id, claim, row["shelf"], row["position"])
    return None


def judge_stored(
    queries: Queries, model: Model, stored: StoredClaim, searched: Searched, is_latest: bool
) -> list[Finding]:
    neighbours = queries.value(
        "neighbours_of_stored",
        id=stored.id,
        vector=stored.claim.vector,
        model=model.id,
        searched=searched,
        is_latest=is_latest,
    )
    return judge_neighbours(model.calibration, stored.claim, read_neighbours(neighbours))


def instead_of_merging(findings: list[Finding], verdict: Verdict) -> list[Finding]:
    return [each._replace(verdict=verdict) if each.verdict.relation == "same" else each for each in findings]
