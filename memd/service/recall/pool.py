"""The memories that one recall ranks, each with how well its best passage matches."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from memd.models.calibration import Calibration
from memd.service.recall.candidates import Candidate

# Up to this closeness, meaning counts in full. Above it, what is left to 1 is shared out up to an equal text.
_KNEE = 1.5
_AT_KNEE = 0.75


@dataclass
class Match:
    candidate: Candidate
    # Each from 0 to 1, before weighting.
    keywords: float
    meaning: float
    # The two, weighted.
    fit: float
    # In standard deviations above chance.
    surprise: float
    # How far the model reads both the query and the passage, from 0 to 1.
    readable: float
    vector_weight: float


class Pool:
    def __init__(self, calibration: Calibration, vector_weight: float, readable: float, first: list[Candidate]) -> None:
        self._calibration = calibration
        self._vector_weight = vector_weight
        self._readable = readable
        # BM25 has no scale of its own, so it is measured against the best.
        self._best_bm25 = max((sum(each.term_scores or ()) for each in first), default=0) or 1
        self.matches: dict[str, Match] = {}
        self._before: dict[str, str] = {}
        self._after: dict[str, str] = {}
        self.add(first)

    def add(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            match = self._match(candidate)
            if candidate.id not in self.matches or match.fit > self.matches[candidate.id].fit:
                self.matches[candidate.id] = match

    def keywords_across(self, matches: list[Match]) -> float:
        """The keyword score of these together, with each term counted at its best."""
        scores = [match.candidate.term_scores for match in matches if match.candidate.term_scores]
        return min(1.5, sum(max(each) for each in zip(*scores, strict=True)) / self._best_bm25)

    def link(self, turns: list[str]) -> None:
        """Record that these turns follow each other."""
        for earlier, later in pairwise(turns):
            self._after[earlier], self._before[later] = later, earlier

    def before(self, match: Match) -> Match | None:
        return self.matches.get(self._before.get(match.candidate.id, ""))

    def around(self, match: Match, reach: int) -> list[Match]:
        """This turn, and those in the pool that are within reach of it."""
        found = [match]
        for step in (self._before, self._after):
            turn = match.candidate.id
            for _ in range(reach):
                if (turn := step.get(turn, "")) in self.matches:
                    found.append(self.matches[turn])
        return found

    def _match(self, candidate: Candidate) -> Match:
        keywords = min(1.0, sum(candidate.term_scores or ()) / self._best_bm25)
        closeness = surprise = readable = 0.0
        if candidate.cosine is not None:
            closeness = max(0.0, self._calibration.closeness(candidate.cosine))
            surprise = max(0.0, self._calibration.surprise(candidate.cosine))
            # Half of a passage is enough to know what it is about.
            readable = self._readable * min(1.0, 2 * self._calibration.readable_share(candidate.text))
        meaning = _AT_KNEE * min(closeness, _KNEE) / _KNEE
        if closeness > _KNEE:
            meaning += (1 - _AT_KNEE) * min(1.0, (closeness - _KNEE) / max(0.1, self._calibration.closeness(1) - _KNEE))
        # What the model cannot read is left to the terms.
        weight = self._vector_weight * readable
        fit = (1 - weight) * keywords + weight * meaning
        return Match(candidate, keywords, meaning, fit, surprise, readable, weight)
