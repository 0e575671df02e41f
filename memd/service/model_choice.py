"""Listing the embedding models, choosing one, and advising on the choice."""

import os
import shutil
from pathlib import Path

import msgspec
import tomlkit

from memd.config import load_config
from memd.decoding import decode
from memd.errors import InvalidParams, NotPermitted, Unavailable
from memd.models import files, registry
from memd.models.calibration import calibrate
from memd.models.embedder import load_embedder
from memd.records import Json
from memd.service import params
from memd.service.runtime import Caller, Runtime
from memd.store.database import Queries

# One text in five is enough to miss, and one stray text is not.
_UNREADABLE_SHARE_TO_SUGGEST = 0.2
_UNREADABLE_COUNT_TO_SUGGEST = 3


def list_models(caller: Caller, _: params.Params) -> Json:
    caller.require_owner("list or change models")
    serving, coming = _serving_and_coming(caller.runtime)
    models = [
        {
            "name": known.name,
            "alias": known.alias,
            "about": known.about,
            "downloaded": files.on_disk(known.name, known.revision) is not None,
        }
        for known in registry.EMBEDDERS
    ]
    return {"models": models, "serving": serving, "switching_to": coming}


def use(caller: Caller, given: params.UseModel) -> Json:
    caller.require_owner("list or change models")
    runtime = caller.runtime
    name = registry.full_name(given.name, runtime.home.root)
    if "/" not in name:
        aliases = ", ".join(known.alias for known in registry.EMBEDDERS)
        raise InvalidParams(f"`name` must be one of {aliases}, a Hugging Face name such as owner/model, or a folder.")
    if runtime.is_team:
        return _use_teams(caller, name)
    with runtime.choosing:
        with runtime.reporting(f"Loading {name}") as progress:
            embedder = load_embedder(name, _revision(caller, name), progress)
            calibrate(embedder)
        _write_setting(runtime.home.config, name)
        runtime.config = msgspec.structs.replace(runtime.config, model=name)
        runtime.chosen = embedder
        runtime.model.forget_failure()
        runtime.model.wanted.set()
        serving, coming = _serving_and_coming(runtime)
    return {"serving": serving, "switching_to": coming}


def _use_teams(caller: Caller, name: str) -> Json:
    """A member cannot switch the model, but can stop asking for another."""
    runtime = caller.runtime
    with caller.queries() as queries:
        (teams,) = (row["recipe"]["name"] for row in queries.rows("list_models"))
    if name != teams:
        raise NotPermitted(
            f"The team's database uses {teams}. Its administrator can switch it for everyone, with "
            "`memd team prepare URL --model NAME`."
        )
    with runtime.choosing:
        _write_setting(runtime.home.config, None)
        runtime.config = msgspec.structs.replace(runtime.config, model=None)
    return {"serving": caller.model().embedder.recipe.name, "switching_to": None}


def suggestion(runtime: Runtime, queries: Queries) -> str | None:
    model = runtime.model.value
    if model is None or registry.MULTILINGUAL.name in _serving_and_coming(runtime):
        return None
    texts = queries.values("sample_recent_texts")
    unreadable = sum(model.calibration.readable_share(text) < 0.5 for text in texts)
    if unreadable < max(_UNREADABLE_COUNT_TO_SUGGEST, _UNREADABLE_SHARE_TO_SUGGEST * len(texts)):
        return None
    how = "ask the administrator for `memd team prepare URL --model" if runtime.is_team else "run `memd model use"
    return (
        f"This model cannot read {unreadable / len(texts):.0%} of the recent memories, so only their exact words "
        f"find them: {how} {registry.MULTILINGUAL.alias}`."
    )


def _serving_and_coming(runtime: Runtime) -> tuple[str | None, str | None]:
    model, chosen, wanted = runtime.model.value, runtime.chosen, runtime.configured_model()
    if model is None:
        return None, None if runtime.is_team else wanted
    recipe = model.embedder.recipe
    # A folder keeps its name when its files change.
    is_settled = recipe == chosen.recipe if chosen else wanted in (None, recipe.name)
    return recipe.name, None if is_settled else wanted


def _revision(caller: Caller, name: str) -> str | None:
    """A model that the store has keeps its revision, so choosing it again needs no network and no new vectors."""
    with caller.queries() as queries:
        stored = {row["recipe"]["name"]: row["recipe"]["revision"] for row in queries.rows("list_models")}
    return registry.pinned_revision(name) or stored.get(name)


def _write_setting(config: Path, name: str | None) -> None:
    # A file that has been spoilt since the start is the user's to mend.
    load_config(config)
    # It may be a link into the user's dotfiles.
    path = config.resolve()
    draft = path.with_name(f".{path.name}.new")
    try:
        document = tomlkit.parse(decode(path.read_bytes()) if path.exists() else "")
        if name:
            document["model"] = name
        else:
            document.pop("model", None)
        with draft.open("w", encoding="utf-8") as stream:
            # `database_url` may hold a password.
            if path.exists():
                shutil.copymode(path, draft)
            stream.write(document.as_string())
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise Unavailable(f"Cannot write {path}: {error.strerror}. The model is unchanged.") from None
