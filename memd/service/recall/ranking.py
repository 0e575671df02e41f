"""Scores and orders candidates."""

from dataclasses import dataclass

from memd.models.calibration import Calibration
from memd.service.recall.search import Candidate


@dataclass
class Ranked:
    candidate: Candidate
    # Each signal's part. They add up to the score.
    parts: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.parts.values())


def rank(candidates: list[Candidate], calibration: Calibration, vector_weight: float) -> list[Ranked]:
    """One entry a memory, for its best passage, best first."""
    best_keywords = max((sum(candidate.term_scores or ()) for candidate in candidates), default=0) or 1
    best: dict[str, Ranked] = {}
    for candidate in candidates:
        closeness = 0.0 if candidate.cosine is None else calibration.closeness(candidate.cosine)
        parts = {
            "keywords": (1 - vector_weight) * sum(candidate.term_scores or ()) / best_keywords,
            "meaning": vector_weight * max(0, closeness) / calibration.closeness(1),
        }
        ranked = Ranked(candidate, parts)
        if candidate.id not in best or ranked.score > best[candidate.id].score:
            best[candidate.id] = ranked
    return sorted(best.values(), key=lambda ranked: (-ranked.score, -ranked.candidate.position))


def corrections_first(ranking: list[Ranked]) -> list[Ranked]:
    """Lift every pending correction to just above the memory that it disputes."""
    waiting = {ranked.candidate.id: ranked for ranked in ranking}
    ordered: list[Ranked] = []
    for first in ranking:
        chain = [first] if waiting.pop(first.candidate.id, None) else []
        while chain:
            newer = next((newer for newer in chain[-1].candidate.disputed_by if newer in waiting), None)
            if newer:
                chain.append(waiting.pop(newer))
                continue
            ranked = chain.pop()
            if ranked.score < first.score:
                ranked.parts["correction"] = first.score - ranked.score
            ordered.append(ranked)
    return ordered
