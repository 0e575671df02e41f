"""Decides, by their words, how a memory relates to the neighbours that the database nominated."""

from memd.records import Json
from memd.service.runtime import Model
from memd.store.database import JsonList
from memd.text.comparison import Reading, compare
from memd.text.terms import terms

# On the calibrated scale, where a typical answer to a question is 1.
_NEIGHBOUR_CLOSENESS = 0.8
# In standard deviations above chance.
_RELATED_SURPRISE = 5.5
# Of the shorter text's terms, where the model cannot read the texts.
_RELATED_SHARE = 0.3
_MOST_RELATED = 3


def least_cosine(model: Model) -> float:
    return model.calibration.cosine_at(_NEIGHBOUR_CLOSENESS)


def judge(model: Model, content: str, subject: str | None, neighbours: list[Json]) -> JsonList:
    verdicts = JsonList()
    related = 0
    reading = Reading(content)
    for neighbour in neighbours:
        # "Likes tea" about two people is two facts.
        is_comparable = neighbour["subject"] == subject
        relation, reason = compare(neighbour["content"], reading) if is_comparable else ("distinct", "")
        if relation != "distinct":
            verdicts.append({"id": neighbour["id"], "relation": relation, "reason": reason})
        elif related < _MOST_RELATED and _is_related(model, content, neighbour):
            verdicts.append({"id": neighbour["id"], "relation": "related"})
            related += 1
    return verdicts


def _is_related(model: Model, content: str, neighbour: Json) -> bool:
    texts = (content, neighbour["content"])
    if min(map(model.calibration.readable_share, texts)) >= 0.5:
        return model.calibration.surprise(neighbour["cosine"]) >= _RELATED_SURPRISE
    own, other = (set(terms(text[:2000])) for text in texts)
    return len(own & other) >= _RELATED_SHARE * max(1, min(len(own), len(other)))
