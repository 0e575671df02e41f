"""Storing a new memory: the slow preparation, and then the write under its scope's lock."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated
from uuid import UUID, uuid4

from msgspec import Meta

from memd.records import GLOBAL_SCOPE, VERBATIM_KINDS, Json
from memd.service.caller import Caller
from memd.service.memories import fetch
from memd.service.model_switch.state import Model
from memd.service.protocol.method import method
from memd.service.protocol.params import doc
from memd.service.protocol.redaction import Sealed
from memd.service.write.neighbours import (
    Claim,
    Finding,
    Neighbour,
    NeighbourSearch,
    Searched,
    as_similar,
    as_verdicts,
    judge_neighbours,
    read_neighbours,
)
from memd.service.write.passages import IndexedText, Indexer
from memd.service.write.prepare import again_if_model_changed, fingerprint, given_fields
from memd.store.database import Queries

# After a start, a write waits so long for a large index to load. Then it is stored, and judged in the background.
_PATIENCE_SECONDS = 1


@dataclass(frozen=True)
class Draft:
    """A memory that has been checked and is ready to be stored."""

    fields: Json
    dedup: bool
    redacted: list[str]
    judge_later: bool = False

    @property
    def scope(self) -> str:
        return str(self.fields.get("scope", GLOBAL_SCOPE))

    @property
    def visibility(self) -> str:
        return str(self.fields.get("visibility", "shared"))

    @property
    def identity(self) -> Json:
        """The fields by which it may be known already."""
        return {"id": self.fields["id"], "scope": self.scope, "fingerprint": self.fields["fingerprint"]}

    @property
    def names_others(self) -> bool:
        return bool(self.fields["supersedes"] or self.fields.get("based_on"))

    @property
    def is_compared(self) -> bool:
        return self.dedup and self.fields.get("kind") not in VERBATIM_KINDS

    @property
    def is_judged_now(self) -> bool:
        return self.is_compared and not self.judge_later


@dataclass(frozen=True)
class Prepared:
    """The slow part of a write, which needs no lock."""

    draft: Draft
    text: IndexedText
    claim: Claim
    # Searches the index at its first call. None for a memory that is not judged now.
    search: Callable[[], Searched] | None
    is_judged_later: bool = False

    def search_now(self) -> None:
        if self.search:
            self.search()


class _Reworded(Exception):
    """A memory that was stored as a new one only rewords another."""


class Store(Sealed, kw_only=True):
    content: Annotated[str, doc("The text.")]
    id: Annotated[
        UUID | None,
        doc("The id for a new memory. If a memory in any state has it, that one is returned as a `duplicate`."),
    ] = None
    dedup: Annotated[bool, doc("False stores a new memory without looking for repeats or conflicts.")] = True
    supersedes: Annotated[
        Annotated[list[UUID], Meta(max_length=1000)] | None,
        doc("The memories that this one replaces. They are superseded in the same transaction."),
    ] = None


@method(
    "memory.store",
    access="anyone",
    resend="if_recognised",
    result="`{outcome, memory, conflict?: {id, with, reason}, similar: [{id, relation, confidence?}], redacted}`",
)
@again_if_model_changed
def store(caller: Caller, given: Store) -> Json:
    """Stores a memory, and answers after the commit. `outcome` is `created`, `duplicate`, `merged` or `conflict`.
    `conflict.with` is the id of the other memory. `similar` has up to three older memories, and whether the new
    one likely `repeats` or `replaces` each, or is only `related`."""
    draft = as_draft(caller, given, [])
    model, (prepared,) = prepare_drafts(caller, [draft], Indexer([draft.fields["content"]]))
    # While statements are being sent ahead, a team's server would wait without limit for a daemon that has frozen.
    if prepared.search and not (draft.names_others or caller.runtime.is_team):
        try:
            with caller.writing(draft.scope, draft.visibility) as queries:
                return Write(caller, queries, model, prepared).as_if_new(prepared.search)
        except _Reworded:
            pass
    prepared.search_now()
    with caller.writing(draft.scope, draft.visibility) as queries:
        return Write(caller, queries, model, prepared).in_turn()


def as_draft(caller: Caller, given: Store, redacted: list[str], judge_later: bool = False) -> Draft:
    superseded = list(dict.fromkeys(map(str, given.supersedes or ())))
    fields = given_fields(caller, given) | {"id": given.id and str(given.id), "supersedes": superseded}
    # A verbatim entry is known by its time, and must be known again after a restart.
    if given.seal and fields.get("kind") not in VERBATIM_KINDS:
        fields["fingerprint"] = fingerprint(given.seal)
    return Draft(fields, given.dedup, redacted, judge_later)


def prepare_drafts(caller: Caller, drafts: list[Draft], indexer: Indexer) -> tuple[Model, list[Prepared]]:
    model = caller.runtime.serving_model()
    caller.runtime.clock.count_day_of_use(caller.queries)
    texts = indexer.take(model)
    scopes = [each.scope for each in drafts if each.is_judged_now]
    only_shared = all(each.visibility == "shared" for each in drafts)
    search = NeighbourSearch(caller, model, scopes, _PATIENCE_SECONDS, only_shared)

    def prepare(draft: Draft, text: IndexedText) -> Prepared:
        fields, terms = draft.fields, [passage["terms"] for passage in text.passages]
        kind, subject = fields.get("kind", "fact"), fields.get("subject")
        claim = Claim(fields["content"], kind, subject, terms, text.embeddings, fields.get("metadata"))
        if not (draft.is_compared and claim.can_be_judged):
            return Prepared(draft, text, claim, None)
        if draft.judge_later or not search.is_ready:
            return Prepared(draft, text, claim, None, is_judged_later=True)
        return Prepared(draft, text, claim, cache(partial(search.for_draft, draft.scope, draft.visibility, claim)))

    return model, list(map(prepare, drafts, texts))


class Write:
    """All its queries run in one transaction, and the first takes the scope's lock, so no writer comes between them."""

    def __init__(self, caller: Caller, queries: Queries, model: Model, prepared: Prepared) -> None:
        self._second_look = caller.runtime.second_look
        self._queries = queries
        self._model = model
        self._prepared = prepared
        self._fields = prepared.draft.fields
        self._is_latest = "created_at" not in self._fields

    def in_turn(self) -> Json:
        return self._store(self._judge(self._neighbours()))

    def as_if_new(self, search: Callable[[], Searched]) -> Json:
        """The same, for the only write of its transaction, which must be rolled back after `_Reworded`.

        Most memories turn out to be new. So the database stores this one on that guess while Python searches the
        index, and fetches the neighbours while Python reads the text.
        """
        queries, prepared = self._queries, self._prepared
        memory_id = UUID(self._fields["id"]) if self._fields["id"] else uuid4()
        with queries.sending_ahead():
            stored = queries.run(
                "store_memory", **self._arguments([]) | {"fields": self._fields | {"id": str(memory_id)}}
            )
            found = queries.run(
                "neighbours_of_new",
                id=memory_id,
                vector=prepared.claim.vector,
                model=self._model.id,
                searched=search(),
                is_latest=self._is_latest,
            )
            prepared.claim.note.read_ahead()
        ((result,),) = stored.fetchall()
        if result["outcome"] != "created":
            return self._answer(result, [])
        (neighbours,) = found.fetchone() or ([],)
        if _reworded(findings := self._judge(read_neighbours(neighbours))):
            raise _Reworded
        verdicts = as_verdicts(findings, self._second_look)
        if verdicts and (
            conflict := queries.value("apply_verdicts", id=memory_id, verdicts=verdicts, is_latest=self._is_latest)
        ):
            result = {"outcome": "conflict", "conflict": conflict, "memory": fetch(queries, memory_id)}
        return self._answer(result, findings)

    def _neighbours(self) -> list[Neighbour]:
        if (search := self._prepared.search) is None:
            return []
        vector, model = self._prepared.claim.vector, self._model.id
        return read_neighbours(
            self._queries.value(
                "neighbours_of_draft", fields=self._fields, vector=vector, model=model, searched=search()
            )
        )

    def _judge(self, neighbours: list[Neighbour]) -> list[Finding]:
        if not neighbours:
            return []
        findings = judge_neighbours(self._model.calibration, self._prepared.claim, neighbours)
        return [each for each in findings if each.id not in self._fields["supersedes"]]

    def _store(self, findings: list[Finding]) -> Json:
        reworded = _reworded(findings)
        findings = [] if reworded else findings
        return self._answer(self._queries.value("store_memory", **self._arguments(findings, reworded)), findings)

    def _arguments(self, findings: list[Finding], reworded: str | None = None) -> Json:
        prepared = self._prepared
        return {
            "fields": self._fields,
            "passages": prepared.text.passages,
            "embeddings": prepared.text.embeddings,
            "model": self._model.id,
            "dedup": prepared.draft.dedup,
            "reworded": reworded,
            "verdicts": None if prepared.is_judged_later else as_verdicts(findings, self._second_look),
        }

    def _answer(self, result: Json, findings: list[Finding]) -> Json:
        similar = [] if result["outcome"] == "duplicate" else as_similar(findings)
        if self._prepared.search and not findings and result["outcome"] == "conflict":
            # A known text was stated again, and so disputes what had corrected it.
            similar = [{"id": result["conflict"]["with"], "relation": "replaces", "confidence": 1}]
        return result | {"similar": similar, "redacted": self._prepared.draft.redacted}


def _reworded(findings: list[Finding]) -> str | None:
    return next((each.id for each in findings if each.verdict.relation == "same"), None)
