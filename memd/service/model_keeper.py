"""Loads the embedding model, and moves the store to another one when the settings name it."""

import dataclasses
import logging

from memd.errors import Unavailable
from memd.models import registry
from memd.models.calibration import Calibration, calibrate
from memd.models.embedder import Embedder, Recipe, recipe_for
from memd.models.encoder import load_encoder
from memd.records import Json
from memd.service.runtime import UPKEEP, Caller, Model, Runtime
from memd.store.database import Queries

log = logging.getLogger(__name__)

_PASSAGES_PER_STEP = 64


class ModelKeeper:
    """Every step is committed and can be repeated, so a switch goes on where a crash left it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._resource = runtime.model
        self._caller = Caller(runtime, UPKEEP)

    def settle(self) -> None:
        """Return once the wanted model serves and every passage has its vector."""
        with self._caller.queries() as queries:
            stored = {row["serving"]: row for row in queries.rows("list_models")}
        serving = stored.get(True)
        wanted = self._wanted_name() or (serving["recipe"]["name"] if serving else registry.DEFAULT.name)
        model = self._resource.value
        if serving and not (model and model.id == serving["id"]):
            model = self._load(serving, required=serving["recipe"]["name"] == wanted)
            if model:
                self._resource.provide(model)
        if model and model.embedder.recipe.name == wanted:
            with self._caller.queries() as queries:
                queries.run("drop_next_model")
        else:
            model = self._switch(wanted, stored.get(False), can_wait=model is not None)
        self._embed_missing(model)
        self._resource.provide(model)

    def _wanted_name(self) -> str | None:
        name = self._runtime.config.model
        return name and registry.full_name(name, self._runtime.home.root)

    def _load(self, row: Json, required: bool) -> Model | None:
        """The model of a row, unless it is gone or its folder now holds another."""
        recipe = Recipe(**row["recipe"])
        try:
            encoder = load_encoder(recipe.name, recipe.revision, self._resource.report)
        except Unavailable:
            if required:
                raise
            return None
        if encoder.files.revision != recipe.revision:
            return None
        return Model(row["id"], Embedder(encoder, recipe), Calibration(**row["calibration"]))

    def _switch(self, name: str, begun: Json | None, can_wait: bool) -> Model:
        resumed = self._load(begun, required=True) if begun and begun["recipe"]["name"] == name else None
        model = resumed or self._add(name)
        # With no old model to serve meanwhile, the new one serves at once, and keywords find the rest.
        if can_wait:
            self._embed_missing(model)
        with self._caller.queries() as queries:
            with queries.transaction():
                queries.run("stop_writers")
                while can_wait and self._embed_some(queries, model, after=0):
                    pass
                queries.run("drop_other_models", model=model.id)
                queries.run("serve_model", model=model.id)
            self._resource.provide(model)
            queries.run("drop_orphan_vectors")
        log.info("Now embedding with %s", name)
        return model

    def _add(self, name: str) -> Model:
        encoder = load_encoder(name, None, self._resource.report)
        embedder = Embedder(encoder, recipe_for(encoder))
        calibration = calibrate(embedder)
        with self._caller.queries() as queries, queries.transaction():
            queries.run("drop_next_model")
            model_id = queries.value(
                "add_model",
                recipe=dataclasses.asdict(embedder.recipe),
                calibration=dataclasses.asdict(calibration),
            )
        return Model(model_id, embedder, calibration)

    def _embed_missing(self, model: Model) -> None:
        with self._caller.queries() as queries:
            total = queries.value("count_unembedded", model=model.id)
        done = after = 0
        while done < total and self._is_wanted(model):
            self._resource.report(f"Embedding memories with {model.embedder.recipe.name}", done, total)
            with self._caller.queries() as queries:
                chunks = self._embed_some(queries, model, after)
            if not chunks:
                return
            done, after = done + len(chunks), chunks[-1]

    def _is_wanted(self, model: Model) -> bool:
        return self._wanted_name() in (None, model.embedder.recipe.name)

    def _embed_some(self, queries: Queries, model: Model, after: int) -> list[int]:
        rows = queries.rows("unembedded_passages", model=model.id, after=after, limit=_PASSAGES_PER_STEP)
        chunks = [row["id"] for row in rows]
        if rows:
            embeddings = model.embedder.passages([row["text"] for row in rows])
            with queries.transaction():
                # A vector copies its chunk's shelf and liveness, which must not change in between.
                queries.run("lock_scopes_alone", scopes=queries.value("scopes_of_chunks", chunks=chunks))
                queries.run("add_vectors", model=model.id, chunks=chunks, embeddings=embeddings)
        return chunks
