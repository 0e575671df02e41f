"""Loads the embedding model, and moves the store to another one when the settings name it or memd has tuned it anew."""

import dataclasses
import logging
import time

from memd.errors import Unavailable
from memd.models import registry
from memd.models.calibration import Calibration, calibrate
from memd.models.embedder import Embedder, Recipe, load_embedder
from memd.models.encoder import load_encoder
from memd.records import Json
from memd.service.caller import UPKEEP, Caller
from memd.service.model_switch.state import Model, is_wanted
from memd.service.runtime import Runtime
from memd.store.database import Queries

log = logging.getLogger(__name__)

_PASSAGES_PER_STEP = 64
_MOST_ROUNDS_TO_CATCH_UP = 5
# For the recalls that began under the old model.
_GRACE_SECONDS = 2
_SECONDS_BETWEEN_FAILED_LOADS = 60


class _Overtaken(Exception):
    """The owner has chosen again since this switch began."""


class ModelKeeper:
    """Every step is committed and can be repeated, so a switch goes on where a crash left it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._resource = runtime.model
        self._caller = Caller(runtime, UPKEEP)
        self._chosen: Embedder | None = None
        self._next_load = 0.0

    def settle(self) -> None:
        """Return once the wanted model serves and every passage has its vector, or another has been chosen."""
        self._chosen = self._runtime.model_choice.embedder
        try:
            self._settle()
        except Exception:
            # A newer choice has asked for a turn of its own, and how this one ended no longer matters.
            if self._runtime.model_choice.embedder is self._chosen:
                raise

    def _settle(self) -> None:
        with self._caller.queries() as queries:
            stored = {row["serving"]: row for row in queries.rows("list_models")}
        serving, begun = stored.get(True), stored.get(False)
        if self._runtime.is_team:
            self._follow_team(stored[True])
            return
        name = self._runtime.model_choice.name or (serving["recipe"]["name"] if serving else registry.DEFAULT.name)
        old = self._serve(serving, name) if serving else None
        if serving and old and self._is_wanted(serving, name):
            model = old
            with self._caller.queries() as queries:
                queries.run("drop_next_model")
        else:
            model = self._next_model(name, begun, is_urgent=old is None)
            self._switch(model, can_wait=old is not None)
        self._embed_missing(model)
        self._resource.provide(model)
        if old and old is not model:
            self._resource.wanted.wait(_GRACE_SECONDS)
        with self._caller.queries() as queries:
            queries.run("drop_orphan_vectors")

    def _follow_team(self, row: Json) -> None:
        """The administrator chooses the model. After a switch, each daemon embeds the memories that it sees."""
        name, configured = row["recipe"]["name"], self._runtime.model_choice.name
        if configured not in (None, name):
            self._resource.withdraw("Loading the model")
            raise Unavailable(
                f"The team's database uses the model {name}, and config.toml names {configured}. Their vectors "
                f"cannot be mixed. Run `memd model use {name}`."
            )
        model = self._serve(row, name)
        if model is None and row["recipe"].get("tuning"):
            raise Unavailable(
                f"The team's database was prepared by a release of memd that tunes {name} otherwise. Install that "
                "release, or ask the administrator to run `memd team prepare URL --model default` with this one."
            )
        if model is None:
            raise Unavailable(f"The files of {name} here are not those that the team's database was prepared with.")
        self._embed_missing(model)
        self._resource.provide(model)

    def _is_wanted(self, row: Json, name: str) -> bool:
        return is_wanted(Recipe(**row["recipe"]), name, self._chosen)

    def _serve(self, row: Json, wanted_name: str) -> Model | None:
        """Put the store's serving model to use, if it can still be had."""
        model = self._resource.value
        if model and model.id == row["id"]:
            return model
        try:
            model = self._load(row)
        except Unavailable:
            if self._is_wanted(row, wanted_name):
                raise
            return None
        if model:
            self._resource.provide(model)
        return model

    def _load(self, row: Json) -> Model | None:
        """The model of a row, unless its folder now holds another, or its tuning is another release's."""
        recipe = Recipe(**row["recipe"])
        if recipe.tuning and not recipe.has_current_tuning:
            return None
        if self._chosen and self._chosen.recipe == recipe:
            encoder = self._chosen.encoder
        else:
            encoder = load_encoder(
                recipe.name,
                recipe.revision,
                self._resource.report,
                recipe.weights_choices,
                may_tune=bool(recipe.tuning),
            )
        if encoder.files.revision != recipe.revision:
            return None
        if recipe.weights is None and not self._runtime.is_team:
            recipe = dataclasses.replace(recipe, weights=encoder.files.weights_name)
            with self._caller.queries() as queries:
                queries.run("record_weights", model=row["id"], weights=recipe.weights)
            row["recipe"] = dataclasses.asdict(recipe)
        return Model(row["id"], Embedder(encoder, recipe), Calibration(**row["calibration"]))

    def _next_model(self, name: str, begun: Json | None, is_urgent: bool) -> Model:
        # After a failure every call asks for another try, and while the old model serves there are many calls.
        failure = self._resource.failure
        if failure and not is_urgent and not self._chosen and time.monotonic() < self._next_load:
            raise Unavailable(failure)
        self._next_load = time.monotonic() + _SECONDS_BETWEEN_FAILED_LOADS
        resumed = self._load(begun) if begun and self._is_wanted(begun, name) else None
        model = resumed or self._add(self._chosen or load_embedder(name, None, self._resource.report))
        self._next_load = 0
        return model

    def _add(self, embedder: Embedder) -> Model:
        calibration = calibrate(embedder)
        with self._caller.queries() as queries, queries.transaction():
            queries.run("drop_next_model")
            model_id = queries.value(
                "add_model",
                recipe=dataclasses.asdict(embedder.recipe),
                calibration=dataclasses.asdict(calibration),
            )
        return Model(model_id, embedder, calibration)

    def _switch(self, model: Model, can_wait: bool) -> None:
        """With no old model to serve meanwhile, the new one serves at once, and keywords find the rest."""
        if can_wait:
            self._resource.forget_failure()
            # Writers wait for what is left at the end, so catch up with them first.
            for _ in range(_MOST_ROUNDS_TO_CATCH_UP):
                if self._embed_missing(model) <= _PASSAGES_PER_STEP:
                    break
        self._stop_if_overtaken()
        with self._caller.queries() as queries, queries.transaction():
            queries.run("stop_writers")
            while can_wait and self._embed_some(queries, model, after=0):
                pass
            queries.run("drop_other_models", model=model.id)
            queries.run("serve_model", model=model.id)
            # Before the commit, so that a writer who is then refused finds the new model for its next try.
            self._resource.provide(model)
        log.info("Now embedding with %s", model.embedder.recipe.name)

    def _embed_missing(self, model: Model) -> int:
        """Returns how many passages had no vector."""
        with self._caller.queries() as queries:
            total, done = queries.run("count_embedded", model=model.id).fetchall()[0]
        missing: int = total - done
        after = 0
        while done < total:
            self._stop_if_overtaken()
            self._resource.report("Embedding memories", done, total)
            with self._caller.queries() as queries:
                embedded = self._embed_some(queries, model, after)
            if not embedded:
                break
            done, after = done + len(embedded), embedded[-1]
        return missing

    def _stop_if_overtaken(self) -> None:
        if self._runtime.model_choice.embedder is not self._chosen:
            raise _Overtaken

    def _embed_some(self, queries: Queries, model: Model, after: int) -> list[int]:
        rows = queries.rows("unembedded_passages", model=model.id, after=after, limit=_PASSAGES_PER_STEP)
        ids = [row["id"] for row in rows]
        if rows:
            embeddings = model.embedder.passages([row["text"] for row in rows])
            queries.run("add_vectors", model=model.id, passage_ids=ids, embeddings=embeddings)
        return ids
