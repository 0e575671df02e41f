"""The models that the daemon holds."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from memd.errors import Unavailable
from memd.models import registry
from memd.models.calibration import Calibration
from memd.models.embedder import Embedder, Recipe
from memd.models.reranker import Reranker, load_reranker
from memd.records import Json
from memd.service.progress import Activity

# Offline, a try can take half a minute.
_MINUTES_BETWEEN_TRIES = 10


@dataclass(frozen=True)
class Model:
    """An embedding model that the store knows."""

    id: int
    embedder: Embedder
    calibration: Calibration


class ModelChoice:
    """The embedding model that the user wants. The keeper moves the store to it."""

    def __init__(self, setting: str | None, home: Path) -> None:
        # The full name, or None for whichever the store has.
        self.name = registry.full_name(setting, home) if setting else None
        # What `model.use` last loaded and checked.
        self.embedder: Embedder | None = None
        # Calls of `model.use` take turns.
        self.turn = threading.Lock()


def is_wanted(recipe: Recipe, name: str, chosen: Embedder | None) -> bool:
    """A name is not enough: a folder keeps its own when its files change, and so does a model that is tuned anew."""
    return recipe == chosen.recipe if chosen else recipe.name == name and recipe.has_current_tuning


class LazyReranker:
    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._reranker: Reranker | None = None
        self._loading = threading.Lock()
        # Why it could not be loaded, with the way out.
        self.advice: str | None = None
        self._next_try = 0.0

    def get(self) -> Reranker:
        """Loads it at its first use. Raises Unavailable if it cannot, and then for a while without trying."""
        with self._loading:
            if self._reranker is None and time.monotonic() >= self._next_try:
                self._load()
            if self._reranker is None:
                raise Unavailable(self.advice or "")
            return self._reranker

    def can_be_had(self) -> bool:
        try:
            self.get()
        except Unavailable:
            return False
        return True

    def _load(self) -> None:
        try:
            with self._activity.reporting("Loading the reranker") as progress:
                self._reranker, self.advice = load_reranker(progress), None
        except Unavailable as error:
            self._next_try = time.monotonic() + 60 * _MINUTES_BETWEEN_TRIES
            self.advice = (
                "The reranker is not available, so results are not reranked. memd tries again after "
                f"{_MINUTES_BETWEEN_TRIES} minutes, or after `memd stop`. {error.message}"
            )


class SecondLook:
    """How the entailment model is doing."""

    def __init__(self, is_on: bool) -> None:
        self.is_on = is_on
        self.failure: str | None = None
        # Of its download.
        self.progress: Json | None = None

    @property
    def is_expected(self) -> bool:
        return self.is_on and not self.failure

    @property
    def advice(self) -> str | None:
        return self.failure and (
            "The entailment model is not available, so memd misses more changes of fact. It tries again every hour, "
            f"unless config.toml has `entailment = false`. {self.failure}"
        )
