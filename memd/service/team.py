"""The administrator's operations on a team's database. They run in the command, with no daemon."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from memd.errors import InvalidParams
from memd.models import registry
from memd.models.calibration import calibrate
from memd.models.embedder import Recipe, load_as_stored
from memd.records import Json
from memd.store.team.administrator import administering


def prepare(url: str, admitted: Sequence[str], dismissed: Sequence[str], model: str | None) -> Json:
    if both := set(admitted) & set(dismissed):
        raise InvalidParams(f"{min(both)} cannot be both added and removed.")
    with administering(url) as administrator:
        recipe, coming = administrator.recipe(), None
        if model is not None or recipe is None:
            coming = _model_to_switch_to(registry.DEFAULT.name if model is None else model, recipe)
        members = administrator.prepare(admitted, dismissed, coming)
        serving = administrator.recipe()
    return {"members": members, "model": serving and serving["name"], "switched": bool(recipe and coming)}


def scrub(url: str) -> Json:
    with administering(url) as administrator:
        return administrator.scrub()


def _model_to_switch_to(given: str, current: Json | None) -> Json | None:
    name = registry.full_name(given, Path.cwd())
    if "/" not in name:
        aliases = ", ".join(known.alias for known in registry.EMBEDDERS)
        raise InvalidParams(
            f"The model must be one of {aliases}, a Hugging Face name such as owner/model, or a folder."
        )
    stored = Recipe(**current) if current and current["name"] == name else None
    embedder = load_as_stored(name, stored, lambda *_: None)
    if embedder.recipe == stored:
        return None
    return {"recipe": dataclasses.asdict(embedder.recipe), "calibration": dataclasses.asdict(calibrate(embedder))}
