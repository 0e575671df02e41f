"""Finds the memories that a claim may repeat or replace, and has them judged."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypedDict, cast

import msgspec
import numpy as np

from memd.index.keywords import Shelf
from memd.index.passages import Narrowing, Passages
from memd.judge.features import pair_up
from memd.judge.network import shipped_network
from memd.judge.note import Note
from memd.judge.origins import Origin, in_light_of_origins, origin_of
from memd.judge.verdicts import LIKELY, Verdict, judge
from memd.models.calibration import Calibration
from memd.models.encoder import Floats
from memd.records import Json, Relation, Similar
from memd.service.caller import Caller
from memd.service.model_switch.state import Model, SecondLook
from memd.store.database import JsonList, Queries
from memd.text.terms import terms

# The judge is fitted on neighbours that are chosen by these three. After a change here, run `make judge`.
_BY_VECTOR = 3
_BY_TERMS = 2
# On the calibrated scale, where a typical answer to a question is 1.
_LEAST_CLOSENESS = 0.55
# In standard deviations above chance.
_RELATED_SURPRISE = 5.5
# Of the shorter text's terms, where the model cannot read the texts.
_RELATED_SHARE = 0.3
# Of a write's links and suggestions. Disputes have no limit.
_MOST_KEPT = 3
# As in the SQL function `neighbours`. A longer text is a document in all but name: only its exact repeats are found.
_LONGEST_JUDGED_BYTES = 8000


@dataclass
class Claim:
    """A memory as it is compared with others."""

    content: str
    kind: str
    subject: str | None
    # By passage.
    terms: list[list[int]]
    embeddings: Floats
    metadata: Json | None = None

    @property
    def can_be_judged(self) -> bool:
        return len(self.content.encode()) <= _LONGEST_JUDGED_BYTES

    @cached_property
    def vector(self) -> Floats:
        total: Floats = self.embeddings.sum(axis=0)
        return total / max(float(np.linalg.norm(total)), 1e-12)

    @cached_property
    def all_terms(self) -> list[int]:
        return list(dict.fromkeys(chain(*self.terms)))

    @cached_property
    def origin(self) -> Origin | None:
        return origin_of(self.metadata, self.subject)

    @cached_property
    def note(self) -> Note:
        return Note(self.content, self.kind, self.origin.heading if self.origin else "")


class Finding(NamedTuple):
    """How a claim stands to one neighbour."""

    id: str
    verdict: Verdict
    # The neighbour was stated after the claim.
    is_later: bool
    # Close enough for a link, whatever the verdict.
    is_close: bool


class Neighbour(msgspec.Struct):
    """As the SQL function `neighbours` returns it."""

    id: str
    content: str
    kind: str
    subject: str | None
    cosine: float
    is_later: bool
    # Only of an imported memory.
    metadata: Json | None = None


class Searched(TypedDict):
    """What the SQL function `neighbours` takes: the index's nominees, and how to choose among newer passages."""

    passage_ids: list[int]
    # The index had this shelf up to this revision.
    shelf: int | None
    revision: int
    terms: list[int]
    least_cosine: float
    by_vector: int
    by_terms: int


class VerdictRow(TypedDict):
    """The SQL type `verdict`."""

    id: str
    relation: str
    confidence: float
    is_dispute: bool
    reason: str
    is_linked: bool
    doubt: Json | None


def nearest_passages(
    passages: Passages, shelf: Shelf, claim: Claim, calibration: Calibration, before: int | None = None
) -> list[int]:
    """Claims about other subjects are searched apart. They are only linked, and must not crowd out the rest."""
    least_cosine = calibration.cosine_at(_LEAST_CLOSENESS)
    on_shelf = passages.on([shelf])
    keywords = passages.keywords([shelf], on_shelf, claim.all_terms)
    earlier = passages.narrowed(on_shelf, Narrowing(before=before))
    same = passages.narrowed(earlier, Narrowing({"subject": [claim.subject]}))
    others = earlier & ~same[: len(earlier)]
    found = [passages.best_by_vector(claim.vector, same, _BY_VECTOR, least_cosine)]
    found.append(passages.best_by_terms(keywords, same, _BY_TERMS))
    if others.any():
        found.append(passages.best_by_vector(claim.vector, others, _MOST_KEPT, least_cosine))
    return passages.ids_of(np.concatenate(found))


class NeighbourSearch:
    """Make it before the write's transaction. The SQL function `neighbours` covers whatever is written in between."""

    def __init__(
        self, caller: Caller, model: Model, scopes: Iterable[str], patience: float = math.inf, only_shared: bool = False
    ) -> None:
        """If the index has not loaded after `patience` seconds, `is_ready` is false and nothing can be searched."""
        self.is_ready = True
        self._agent = caller.agent
        self._mirror = caller.runtime.mirrors.for_model(model.id, model.calibration.dimensions)
        self._calibration = model.calibration
        # By scope, visibility and, if that is private, agent.
        self._shelves: dict[tuple[str, str, str | None], Shelf] = {}
        if not (scopes := list(set(scopes))):
            return
        with caller.queries() as queries:
            if only_shared and len(scopes) == 1 and self._follow_shared_shelf(queries, scopes[0]):
                return
            self._shelves = {row[:3]: Shelf(*row[3:]) for row in queries.tuples("compared_shelves", scopes=scopes)}
            shelves = list(self._shelves.values())
            if patience < math.inf:
                self.is_ready = self._mirror.is_near_within(patience, caller.queries, shelves)
            if self.is_ready:
                self._mirror.catch_up(queries, shelves)
                for key, shelf in self._shelves.items():
                    self._mirror.remember(key, [shelf])

    def _follow_shared_shelf(self, queries: Queries, scope: str) -> bool:
        """Most writes go where an earlier one went, so there is no need to ask which shelf that is."""
        key = (scope, "shared", None)
        if (seen := self._mirror.last_seen(key)) and (shelf := self._mirror.follow(queries, seen[0].id)):
            self._shelves[key] = shelf
        return key in self._shelves

    def for_draft(self, scope: str, visibility: str, claim: Claim) -> Searched:
        shelf = self._shelves.get((scope, visibility, self._agent if visibility == "private" else None))
        return self._search(shelf, claim, None)

    def for_stored(self, shelf_id: int, claim: Claim, before: int | None = None) -> Searched:
        """With `before`, among the memories that arrived before that position."""
        shelf = next((each for each in self._shelves.values() if each.id == shelf_id), None)
        return self._search(shelf, claim, before)

    def _search(self, shelf: Shelf | None, claim: Claim, before: int | None) -> Searched:
        # Read first: the mirror may move on during the search, and a passage is better seen twice than never.
        revision = self._mirror.revision(shelf.id) if shelf else 0
        return Searched(
            passage_ids=nearest_passages(self._mirror.passages, shelf, claim, self._calibration, before)
            if shelf
            else [],
            shelf=shelf.id if shelf else None,
            revision=revision,
            terms=claim.all_terms,
            least_cosine=self._calibration.cosine_at(_LEAST_CLOSENESS),
            by_vector=_BY_VECTOR,
            by_terms=_BY_TERMS,
        )


def read_neighbours(found: object) -> list[Neighbour]:
    return msgspec.convert(found, list[Neighbour])


def judge_neighbours(calibration: Calibration, claim: Claim, neighbours: list[Neighbour]) -> list[Finding]:
    """The findings that are worth keeping, the surest first."""
    own, own_origin = claim.note, claim.origin
    # "Likes tea" about two people is two facts.
    comparable = [each for each in neighbours if each.subject == claim.subject]
    pairs = []
    origins = [origin_of(each.metadata, each.subject) for each in comparable]
    for each, origin in zip(comparable, origins, strict=True):
        other = Note(each.content, each.kind, origin.heading if origin else "")
        older, newer = (own, other) if each.is_later else (other, own)
        pairs.append(pair_up(older, newer, each.cosine, calibration))
    verdicts = {
        each.id: in_light_of_origins(verdict, pair, own_origin, origin)
        for each, pair, origin, verdict in zip(comparable, pairs, origins, judge(pairs, shipped_network()), strict=True)
    }
    findings = [
        Finding(
            each.id,
            verdicts.get(each.id, Verdict("neither")),
            each.is_later,
            _is_close(calibration, claim.content, each),
        )
        for each in neighbours
    ]
    findings.sort(key=lambda each: -each.verdict.confidence * (each.verdict.relation != "neither"))
    sure = [each for each in findings if each.verdict.is_dispute or each.verdict.relation == "same"]
    rest = [each for each in findings if each not in sure and (each.verdict.relation != "neither" or each.is_close)]
    kept = sure + rest[:_MOST_KEPT]
    return kept + [
        each._replace(verdict=Verdict("neither", doubt=each.verdict.doubt), is_close=False)
        for each in findings
        if each.verdict.doubt and each not in kept
    ]


def as_verdicts(findings: Iterable[Finding], second_look: SecondLook) -> JsonList:
    """What the SQL function `apply_verdicts` takes."""
    return JsonList(
        VerdictRow(
            id=each.id,
            relation="related" if each.verdict.relation == "neither" else each.verdict.relation,
            confidence=each.verdict.confidence,
            is_dispute=each.verdict.is_dispute,
            reason=each.verdict.reason,
            is_linked=not each.verdict.is_dispute and (each.is_close or _is_likely(each.verdict)),
            doubt=each.verdict.doubt._asdict() | {"is_other_newer": each.is_later}
            if each.verdict.doubt and second_look.is_on
            else None,
        )
        for each in findings
    )


def as_similar(findings: Iterable[Finding]) -> list[Similar]:
    """The `similar` of a store's result."""
    return [
        Similar(id=each.id, relation=cast(Relation, each.verdict.relation), confidence=each.verdict.confidence)
        if _is_likely(each.verdict)
        else Similar(id=each.id, relation="related")
        for each in findings
        if not each.is_later and (each.is_close or _is_likely(each.verdict))
    ][:_MOST_KEPT]


def _is_likely(verdict: Verdict) -> bool:
    return verdict.relation != "neither" and verdict.confidence >= LIKELY


def _is_close(calibration: Calibration, content: str, neighbour: Neighbour) -> bool:
    texts = (content, neighbour.content)
    if min(map(calibration.readable_share, texts)) >= 0.5:
        return calibration.surprise(neighbour.cosine) >= _RELATED_SURPRISE
    own, other = (set(terms(text[:2000])) for text in texts)
    return len(own & other) >= _RELATED_SHARE * max(1, min(len(own), len(other)))
