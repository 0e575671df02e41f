"""Measures a model once, so that one set of thresholds serves every model.

Unrelated texts have a cosine near 0 with MiniLM and near 0.7 with E5, and an English model
gives nearly one vector to all Chinese.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np

from memd.errors import Unavailable
from memd.models.embedder import Embedder

# A question and the memory that answers it. Each question with another row's memory is an unrelated pair.
_PROBES = (
    ("Which database do we use?", "All orders are kept in Postgres 16."),
    ("How do I start the tests?", "Run pytest from the root of the repository."),
    ("What does the user drink?", "The user has green tea every morning."),
    ("Why did the upload fail?", "Files over 2 GB were rejected by the proxy."),
    ("Where is the office?", "We moved to a building next to the station in Porto."),
    ("When are releases made?", "A new version ships on the first Tuesday of each month."),
    ("Who looks after billing?", "The payments team owns invoices and refunds."),
    ("Does she have any pets?", "She adopted two kittens last spring."),
    ("What colour are the buttons?", "Primary actions are dark blue with white text."),
    ("How long does a login last?", "Sessions expire after twelve hours."),
    ("What sport does he play?", "He joined a tennis club and trains on weekends."),
    ("How should answers be written?", "Keep replies short and skip the pleasantries."),
)
# A vocabulary with fewer entries than this in a script only spells it out.
_ENTRIES_TO_READ_A_SCRIPT = 1000
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Between the cosines of related and unrelated texts. E5, whose range is narrow, has 0.06.
_LEAST_GAP = 0.01


@dataclass(frozen=True)
class Calibration:
    dimensions: int
    unrelated: float
    # The standard deviation among unrelated texts.
    spread: float
    related: float
    scripts: list[str]

    def surprise(self, cosine: float) -> float:
        """How many standard deviations closer than chance."""
        return (cosine - self.unrelated) / self.spread

    def cosine_at(self, closeness: float) -> float:
        """Closeness is 0 for a typical unrelated text, and 1 for a typical answer."""
        return self.unrelated + closeness * (self.related - self.unrelated)

    def readable_share(self, text: str) -> float:
        """How much of a text is in scripts that the model reads."""
        if text.isascii() or not any(map(str.isalpha, _NOT_ASCII.findall(text))):
            return float("LATIN" in self.scripts)
        weights: Counter[bool] = Counter()
        for letter in filter(str.isalpha, text[:2000]):
            # A wide character says about as much as three Latin letters.
            weights[_script(letter) in self.scripts] += 3 if unicodedata.east_asian_width(letter) == "W" else 1
        return weights[True] / weights.total() if weights else 1.0


def calibrate(embedder: Embedder) -> Calibration:
    questions, answers = zip(*_PROBES, strict=True)
    vectors = embedder.passages(answers)
    cosines = embedder.queries(questions) @ vectors.T
    matching = np.eye(len(_PROBES), dtype=bool)
    related, unrelated = float(cosines[matching].mean()), float(cosines[~matching].mean())
    if not np.isfinite(cosines).all() or related - unrelated < _LEAST_GAP:
        raise Unavailable(
            f"{embedder.recipe.name} is not usable as an embedding model: it cannot tell related texts from others."
        )
    vocabulary = embedder.encoder.tokenizer.get_vocab()
    entries = Counter(_script(token[-1]) for token in vocabulary if token[-1:].isalpha())
    return Calibration(
        dimensions=vectors.shape[1],
        unrelated=unrelated,
        spread=float(cosines[~matching].std()),
        related=related,
        scripts=sorted(script for script, count in entries.items() if count >= _ENTRIES_TO_READ_A_SCRIPT),
    )


def _script(letter: str) -> str:
    script = unicodedata.name(letter, "UNNAMED").split()[0]
    return "CJK" if script.startswith(("HIRAGANA", "KATAKANA")) else script
