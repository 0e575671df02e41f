"""Finds the memories that a claim may repeat or replace, and has them judged."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from memd.index.passages import Narrowing, Passages
from memd.judge.features import pair_up
from memd.judge.network import shipped_network
from memd.judge.note import Note
from memd.judge.verdicts import LIKELY, Verdict, judge
from memd.models.calibration import Calibration
from memd.models.encoder import Floats
from memd.records import Json
from memd.service.runtime import Caller, Model
from memd.store.database import JsonList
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
# As in the routine `neighbours`. A longer text is a document in all but name, and only its exact repeats are found.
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


class Finding(NamedTuple):
    """How a claim stands to one neighbour."""

    id: str
    verdict: Verdict
    # The neighbour was stated after the claim.
    is_later: bool
    # Close enough for a link, whatever the verdict.
    is_close: bool


def nearest_chunks(
    passages: Passages, shelf: Json, claim: Claim, calibration: Calibration, until: float | None = None
) -> list[int]:
    """Claims about other subjects are searched apart. They are only linked, and must not crowd out the rest."""
    least_cosine = calibration.cosine_at(_LEAST_CLOSENESS)
    everyone = passages.eligible([shelf["id"]], Narrowing({}, [], until=until))
    same = everyone & passages.eligible([shelf["id"]], Narrowing({"subject": [claim.subject]}, []))
    chunks = passages.best_by_vector(claim.vector, same, _BY_VECTOR, least_cosine)
    chunks += passages.best_by_terms(passages.keywords([shelf], claim.all_terms), same, _BY_TERMS)
    if (others := everyone & ~same).any():
        chunks += passages.best_by_vector(claim.vector, others, _MOST_KEPT, least_cosine)
    return chunks


class Nominator:
    """Make it before the write's transaction. The routine `neighbours` covers whatever is written in between."""

    def __init__(self, caller: Caller, model: Model, scopes: Iterable[str]) -> None:
        self._agent = caller.agent
        self._copy = caller.copy(model)
        self._calibration = model.calibration
        self._shelves: list[Json] = []
        if scopes := list(set(scopes)):
            with caller.queries() as queries:
                self._shelves = queries.rows("compared_shelves", scopes=scopes)
                self._copy.catch_up(queries, self._shelves)

    def shelf(self, scope: str, visibility: str) -> Json | None:
        """The shelf that the caller's new memory will be put on, if it exists."""
        wanted = (scope, visibility, self._agent if visibility == "private" else None)
        return next((s for s in self._shelves if (s["scope"], s["visibility"], s["agent"]) == wanted), None)

    def search(self, shelf: Json | None, claim: Claim, before: datetime | None = None) -> Json:
        """What the routine `neighbours` takes as `searched`."""
        searched: Json = {
            "chunks": [],
            "terms": claim.all_terms,
            "least_cosine": self._calibration.cosine_at(_LEAST_CLOSENESS),
            "by_vector": _BY_VECTOR,
            "by_terms": _BY_TERMS,
        }
        if shelf is not None:
            searched |= {"shelf": shelf["id"], "revision": self._copy.revision(shelf["id"])}
            with self._copy.passages.lock:
                until = before.timestamp() if before else None
                searched["chunks"] = nearest_chunks(self._copy.passages, shelf, claim, self._calibration, until)
        return searched


def judge_neighbours(calibration: Calibration, claim: Claim, neighbours: list[Json], is_latest: bool) -> list[Finding]:
    """The findings that are worth keeping, the surest first. With `is_latest`, the claim is the newest of all."""
    own = Note(claim.content, claim.kind)
    # "Likes tea" about two people is two facts.
    comparable = [each for each in neighbours if each["subject"] == claim.subject]
    later = {each["id"] for each in neighbours if each["is_later"] and not is_latest}
    pairs = []
    for each in comparable:
        other = Note(each["content"], each["kind"])
        older, newer = (own, other) if each["id"] in later else (other, own)
        pairs.append(pair_up(older, newer, each["cosine"], calibration))
    verdicts = dict(zip((each["id"] for each in comparable), judge(pairs, shipped_network()), strict=True))
    findings = [
        Finding(
            each["id"],
            verdicts.get(each["id"], Verdict("neither")),
            each["id"] in later,
            _is_close(calibration, claim.content, each),
        )
        for each in neighbours
    ]
    findings.sort(key=lambda each: -each.verdict.confidence * (each.verdict.relation != "neither"))
    sure = [each for each in findings if each.verdict.is_dispute or each.verdict.relation == "same"]
    rest = [each for each in findings if each not in sure and (each.verdict.relation != "neither" or each.is_close)]
    return sure + rest[:_MOST_KEPT]


def as_verdicts(findings: Iterable[Finding]) -> JsonList:
    """What the routine `apply_verdicts` takes."""
    return JsonList(
        {
            **each.verdict._asdict(),
            "id": each.id,
            "relation": "related" if each.verdict.relation == "neither" else each.verdict.relation,
            "is_linked": not each.verdict.is_dispute and (each.is_close or _is_likely(each.verdict)),
        }
        for each in findings
    )


def as_similar(findings: Iterable[Finding]) -> list[Json]:
    """The `similar` of a store's result."""
    return [
        {"id": each.id, "relation": each.verdict.relation, "confidence": each.verdict.confidence}
        if _is_likely(each.verdict)
        else {"id": each.id, "relation": "related"}
        for each in findings
        if not each.is_later and (each.is_close or _is_likely(each.verdict))
    ][:_MOST_KEPT]


def _is_likely(verdict: Verdict) -> bool:
    return verdict.relation != "neither" and verdict.confidence >= LIKELY


def _is_close(calibration: Calibration, content: str, neighbour: Json) -> bool:
    texts = (content, neighbour["content"])
    if min(map(calibration.readable_share, texts)) >= 0.5:
        return calibration.surprise(neighbour["cosine"]) >= _RELATED_SURPRISE
    own, other = (set(terms(text[:2000])) for text in texts)
    return len(own & other) >= _RELATED_SHARE * max(1, min(len(own), len(other)))
