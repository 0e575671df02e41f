"""Decides, by their words, how a memory relates to the neighbours that the database nominated."""

from memd.records import Json
from memd.service.runtime import Model
from memd.store.database import JsonList
from memd.text.comparison import compare

# On the calibrated scale, where a typical answer to a question is 1.
_NEIGHBOUR_CLOSENESS = 0.8


def least_cosine(model: Model) -> float:
    return model.calibration.cosine_at(_NEIGHBOUR_CLOSENESS)


def judge(content: str, subject: str | None, neighbours: list[Json]) -> JsonList:
    verdicts = JsonList()
    for neighbour in neighbours:
        # "Likes tea" about two people is two facts.
        if neighbour["subject"] == subject:
            relation, reason = compare(neighbour["content"], content)
            verdicts.append({"id": neighbour["id"], "relation": relation, "reason": reason})
    return verdicts
