"""Puts a memory's replacements beside it, and folds its repeats into it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from memd.index.pairs import Pair
from memd.judge.verdicts import DISPUTE, LIKELY
from memd.records import Json

# A memory with this share of another's score answers the query about as well.
_AS_GOOD = 0.7


class Contender(NamedTuple):
    score: float
    # In seconds.
    created_at: float


@dataclass
class Place:
    """One fact in a result, shown by one of the memories that state it."""

    id: str
    # Of its best wording.
    own_score: float
    # That, or the score of what it was lifted to.
    score: float
    repeats: list[Pair] = field(default_factory=list)
    replaced_by: list[Pair] = field(default_factory=list)
    lifted_by: Pair | None = None
    # The id of the place whose score it has, if it was lifted.
    lifted_to: str | None = None

    def lift(self, pair: Pair, to: "Place") -> None:
        self.score, self.lifted_by, self.lifted_to = to.score, pair, to.id

    @property
    def folded(self) -> list[str]:
        return list(dict.fromkeys(end for pair in self.repeats for end in (pair.older, pair.newer) if end != self.id))

    @property
    def marks(self) -> Json:
        """The fields that a result gains."""
        suspects = [pair.newer for pair in self.replaced_by if pair.confidence >= LIKELY and not pair.is_dispute]
        marks = {"repeats": self.folded, "maybe_replaced_by": list(dict.fromkeys(suspects))}
        return {name: ids for name, ids in marks.items() if ids}

    @property
    def why(self) -> list[Json]:
        return [
            {
                "id": pair.newer if pair.older == self.id else pair.older,
                **{name: getattr(pair, name) for name in ("relation", "confidence", "reason")},
            }
            for pair in filter(None, [self.lifted_by, *self.repeats])
        ]


class _Step(NamedTuple):
    place: Place
    # That it replaces the place from which the steps began.
    sureness: float


def arrange(contenders: Mapping[str, Contender], pairs: Iterable[Pair]) -> Iterator[Place]:
    """The contenders come best first. A pair counts only if both its memories are among them."""
    pairs = [pair for pair in pairs if pair.older in contenders and pair.newer in contenders]
    place_of = _fold(contenders, [pair for pair in pairs if pair.relation == "repeats"])
    for pair in sorted(pairs, key=lambda pair: -pair.confidence):
        place = place_of[pair.older]
        # A fact that was stated again after its replacement is back.
        is_back = place.id != pair.older and contenders[place.id].created_at > contenders[pair.newer].created_at
        if pair.relation == "replaces" and place is not place_of[pair.newer] and not is_back:
            place.replaced_by.append(pair)

    placed: set[str] = set()
    for first in map(place_of.__getitem__, contenders):
        if first.id in placed:
            continue
        steps = list(_after_its_replacements(_Step(first, 1), first, place_of, placed))
        # A likely replacement that matches too poorly to go above comes next, and then its own.
        for place, sureness in steps:
            for pair in place.replaced_by:
                newer = _Step(place_of[pair.newer], sureness * pair.confidence)
                if newer.place.id not in placed and newer.sureness >= LIKELY:
                    newer.place.lift(pair, first)
                    steps += _after_its_replacements(newer, first, place_of, placed)
        yield from (step.place for step in steps)


def _after_its_replacements(
    start: _Step, first: Place, place_of: dict[str, Place], placed: set[str]
) -> Iterator[_Step]:
    """What goes above `start`, and then that itself. They are lifted to `first`, and added to `placed`."""
    path = [start]
    placed.add(start.place.id)
    while path:
        place, sureness = path[-1]
        for pair in place.replaced_by:
            newer, further = place_of[pair.newer], sureness * (1 if pair.is_dispute else pair.confidence)
            # What is sure to replace a memory goes wherever that one goes.
            if newer.id not in placed and (pair.is_dispute or further >= _sureness_to_lift(newer, first)):
                newer.lift(pair, first)
                placed.add(newer.id)
                path.append(_Step(newer, further))
                break
        else:
            yield path.pop()


def _sureness_to_lift(newer: Place, older: Place) -> float:
    """The better a newer memory answers the query by itself, the less it takes to put it first. At this line it is
    about as likely to be a replacement as another fact on the same topic."""
    shortfall = 1 - newer.own_score / older.own_score if older.own_score else 1
    return min(DISPUTE, shortfall)


def _fold(contenders: Mapping[str, Contender], repeats: list[Pair]) -> dict[str, Place]:
    """The place of each memory. Of wordings that match about as well, the newest is shown, in case it says more."""
    pairs_of: dict[str, list[Pair]] = defaultdict(list)
    for pair in repeats:
        pairs_of[pair.older].append(pair)
        pairs_of[pair.newer].append(pair)
    place_of: dict[str, Place] = {}
    for best, (score, _) in contenders.items():
        if best in place_of:
            continue
        place = place_of[best] = Place(best, score, score)
        if best not in pairs_of:
            continue
        # Each with how sure it is that it repeats the best. A repeat of a repeat of a repeat may be another fact.
        members = [(best, 1.0)]
        for member, sureness in members:
            for pair in pairs_of[member]:
                other = pair.newer if pair.older == member else pair.older
                if other not in place_of and (member == best or sureness * pair.confidence >= LIKELY):
                    place_of[other] = place
                    place.repeats.append(pair)
                    members.append((other, sureness * pair.confidence))
        as_good = (member for member, _ in members if contenders[member].score >= _AS_GOOD * score)
        place.id = max(as_good, key=lambda member: contenders[member].created_at)
    return place_of
