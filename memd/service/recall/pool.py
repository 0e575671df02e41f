"""The memories that one recall ranks, each with how well its best passage matches. Every field is an array."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Rows
from memd.index.pairs import positions_in
from memd.index.passages import Described
from memd.models.calibration import Calibration
from memd.models.encoder import Floats
from memd.service.recall.query import Query
from memd.service.recall.retriever import REACH, Part, Searchable, narrowing_for

Scores = NDArray[np.float64]

# A note says what it is about, so its meaning counts most. A turn leans on those around it, and its words say more.
_VECTOR_WEIGHT = 0.82
_VECTOR_WEIGHT_OF_TURNS = 0.52
# Meaning is in proportion to the standard deviations by which two texts are closer than chance, so that it means the
# same with any model. Above the knee, what is left to 1 is shared out up to an equal text.
_KNEE = 8.7
_AT_KNEE = 0.56
# Where there is no meaning to go by, a smaller share of the terms must do, since most pairs of Chinese characters are
# not words. And each rare term beyond the first adds this much to the share, since one in common is often chance.
_POWER_OF_TERMS_ALONE = 0.72
_FURTHER_TERM = 0.05
# Of the best by meaning, and of those by terms, so many are likely to be among the results.
_LIKELY_BEST = 6


class Weighing(NamedTuple):
    """How a recall weighs meaning against keywords."""

    calibration: Calibration
    # As the caller gave it.
    vector_weight: float | None
    # How far the model reads the query, from 0 to 1.
    readable: float


class Pool:
    def __init__(
        self, searchable: Searchable, query: Query, vector: Floats | None, weighing: Weighing, parts: Sequence[Part]
    ) -> None:
        self.searchable = searchable
        self.query = query
        self.vector = vector
        self._weighing = weighing
        self._rows = np.empty(0, np.intp)
        # By a turn's position, those of the turns from REACH before it to REACH after it. A missing one is -1.
        self._runs: dict[int, list[int]] = {}
        found = [rows for part in parts if not part.is_against_turns for rows in self._best_of(part)]
        # What is paired with the best is added later anyway, and taking it along spares most recalls that round.
        likely = searchable.passages.positions_of(np.concatenate([rows[:_LIKELY_BEST] for rows in found]))
        rows, paired = np.concatenate(found), positions_in(searchable.pairs.around(likely, len(likely)))
        if paired and (missing := paired.difference(searchable.passages.positions_of(rows))):
            rows = np.concatenate([rows, searchable.passages.rows_of(missing, searchable.eligible)])
        self._take(rows)
        if self.has_episodes:
            further = [rows for part in parts if part.is_against_turns for rows in self._best_of(part)]
            if any(map(len, further)):
                self._take(np.concatenate([self._rows, *further]))

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, positions: Collection[int]) -> bool:
        """Add those of these memories that pass the filter. Returns whether any was new."""
        missing = set(positions) - self.place_of.keys()
        rows = self.searchable.passages.rows_of(missing, self.searchable.eligible) if missing else ()
        if len(rows):
            self._take(np.concatenate([self._rows, rows]))
        return len(rows) > 0

    def add_turns_around(self, places: Rows) -> None:
        conversations: dict[int, list[int]] = {}
        for place in places:
            conversations.setdefault(int(self.fields.conversation[place]), []).append(int(self.fields.position[place]))
        for conversation, positions in conversations.items():
            turns = self.searchable.passages.turns_of(conversation, self.searchable.eligible)
            said = [*[-1] * REACH, *turns.tolist(), *[-1] * REACH]
            for position in filter(said.__contains__, positions):
                at = said.index(position)
                # Each turn of the run gets to know as much of the run as is within its own reach.
                run = [*[-1] * REACH, *said[at - REACH : at + REACH + 1], *[-1] * REACH]
                for start in range(2 * REACH + 1):
                    if (turn := run[start + REACH]) >= 0:
                        seen = self._runs.get(turn, [-1] * (2 * REACH + 1))
                        self._runs[turn] = list(map(max, seen, run[start : start + 2 * REACH + 1]))
        self.add(self._runs.keys())

    def neighbours(self) -> Rows:
        """For each memory, the places in the pool of the turns around it, with itself in the middle. -1 is none."""
        around = np.full((len(self), 2 * REACH + 1), -1)
        for position, run in self._runs.items():
            if position in self.place_of:
                around[self.place_of[position]] = [self.place_of.get(turn, -1) for turn in run]
        around[:, REACH] = np.arange(len(self))
        return around

    def id_at(self, place: int) -> str:
        return str(UUID(bytes=self.fields.memory[place].tobytes()))

    def vectors(self) -> Floats:
        return self.searchable.passages.vectors(self._rows)

    def _best_of(self, part: Part) -> list[Rows]:
        passages, _, eligible, keywords, _ = self.searchable
        if part.narrowing:
            eligible = passages.narrowed(eligible, narrowing_for(part.narrowing))
        if part.is_by_importance:
            return [passages.most_important(eligible, part.size)]
        by_vector = [] if self.vector is None else [passages.best_by_vector(self.vector, eligible, part.size)]
        return [*by_vector, passages.best_by_terms(keywords, eligible, part.size)]

    def _take(self, rows: Rows) -> None:
        """Make the pool the best of these rows for each memory."""
        passages, _, _, keywords, _ = self.searchable
        self._rows = np.array(sorted(set(rows.tolist())), np.intp)
        self._weigh(passages.describe(self._rows, self.vector, keywords))
        if len(self.place_of) < len(self._rows):
            order = np.lexsort((-self.keywords - self.meaning, self.fields.position))
            kept = order[np.diff(self.fields.position[order], prepend=-1) != 0]
            self._rows = self._rows[kept]
            self._weigh(Described._make(each[kept] for each in self.fields))
        self.has_episodes = bool(self.fields.is_episode.any())
        self.has_conversations = self.has_episodes and bool(self.fields.conversation.any())
        # How much of its subject's name is in the query.
        self.named: Scores = passages.named_shares(self.fields.subject, self.query.terms)

    def _weigh(self, fields: Described) -> None:
        self.fields = fields
        self.place_of: dict[int, int] = dict(zip(fields.position.tolist(), range(len(self)), strict=True))
        # Each term's part in the share of the query that a passage holds.
        self.term_shares: Floats = fields.term_scores / (self.searchable.asked_weight or 1)
        self.readable = readable = self._readable(fields)
        weight: Scores | float | None = self._weighing.vector_weight
        if weight is None:
            weight = np.where(fields.conversation, _VECTOR_WEIGHT_OF_TURNS, _VECTOR_WEIGHT)
        # What the model cannot read is left to the terms.
        self.vector_weight: Scores = readable * weight
        share = self.term_shares.sum(axis=1)
        if readable.min(initial=1) < 1:
            further = np.clip(fields.term_scores.sum(axis=1) / self.searchable.keywords.rare_weight - 1, 0, 2)
            share = readable * share + (1 - readable) * (share + _FURTHER_TERM * further) ** _POWER_OF_TERMS_ALONE
        # These two are weighted.
        self.keywords: Scores = (1 - self.vector_weight) * share
        self.meaning: Scores = self.vector_weight * self._meaning(fields.cosine)

    def _readable(self, fields: Described) -> Scores:
        """How far the model reads both the query and each passage."""
        readable = self._weighing.readable * ~np.isnan(fields.cosine)
        # Half of a passage is enough to know what it is about.
        is_latin_only = self._weighing.calibration.scripts == ["LATIN"]
        return np.asarray(readable * np.minimum(1, 2 * fields.latin_share) if is_latin_only else readable, float)

    def _meaning(self, cosines: Floats) -> Scores:
        calibration = self._weighing.calibration
        knee = min(calibration.unrelated + _KNEE * calibration.spread, 0.99)
        # A passage without a vector has no weight on this, and only must not spoil the sum.
        return np.asarray(np.interp(np.fmax(cosines, -1), [calibration.unrelated, knee, 1], [0, _AT_KNEE, 1]))
