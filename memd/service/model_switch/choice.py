"""Listing the embedding models, choosing one, and advising on the choice."""

import shutil
from pathlib import Path
from typing import Annotated

import tomlkit

from memd.config import load_config
from memd.decoding import decode
from memd.errors import InvalidParams, NotPermitted, Unavailable
from memd.models import files, registry
from memd.models.calibration import calibrate
from memd.models.embedder import Recipe, load_as_stored
from memd.paths import sync, sync_folder
from memd.records import Json
from memd.service.caller import Caller
from memd.service.model_switch.state import is_wanted
from memd.service.protocol.method import method
from memd.service.protocol.params import Name, Params, doc
from memd.service.runtime import Runtime
from memd.store.database import Queries

# One text in five is enough to miss, and one stray text is not.
_UNREADABLE_SHARE_TO_SUGGEST = 0.2
_UNREADABLE_COUNT_TO_SUGGEST = 3


@method(
    "model.list",
    access="owner",
    resend="always",
    result="`{models: [{name, alias, about, downloaded}], serving, switching_to}`",
)
def list_models(caller: Caller, _: Params) -> Json:
    """Lists the embedding models that have a short name. `serving` is the model in use, and `switching_to` is null
    unless another is to follow it."""
    serving, coming = _serving_and_coming(caller.runtime)
    models = [
        {
            "name": known.name,
            "alias": known.alias,
            "about": known.about,
            "downloaded": files.on_disk(known.name, known.revision, [known.weights]) is not None,
        }
        for known in registry.EMBEDDERS
    ]
    return {"models": models, "serving": serving, "switching_to": coming}


class UseModel(Params, kw_only=True):
    name: Annotated[Name, doc("A short name, a Hugging Face name, or a folder: a path that starts with /, ~ or a dot.")]


@method("model.use", access="owner", resend="never", result="`{serving, switching_to}`")
def use(caller: Caller, given: UseModel) -> Json:
    """Checks that a model loads, writes it into config.toml, and answers. The memories are then embedded with it in
    the background, with `progress` in `status`. On a team's database it accepts only the team's model."""
    runtime = caller.runtime
    name = registry.full_name(given.name, runtime.home.root)
    if "/" not in name:
        aliases = ", ".join(known.alias for known in registry.EMBEDDERS)
        raise InvalidParams(f"`name` must be one of {aliases}, a Hugging Face name such as owner/model, or a folder.")
    if runtime.is_team:
        return _use_teams(caller, name)
    with runtime.model_choice.turn:
        with runtime.activity.reporting(f"Loading {name}") as progress:
            embedder = load_as_stored(name, _stored_recipe(caller, name), progress)
            calibrate(embedder)
        _write_setting(runtime.home.config, name)
        runtime.model_choice.name, runtime.model_choice.embedder = name, embedder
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
    with runtime.model_choice.turn:
        _write_setting(runtime.home.config, None)
        runtime.model_choice.name = None
    return {"serving": caller.runtime.serving_model().embedder.recipe.name, "switching_to": None}


def suggestion(runtime: Runtime, queries: Queries) -> str | None:
    model = runtime.model.value
    if model is None or registry.MULTILINGUAL.name in _serving_and_coming(runtime):
        return None
    if runtime.is_team and not model.embedder.recipe.has_current_tuning:
        return (
            "The team's model lacks memd's tuning, so recall is right less often: ask the administrator for "
            f"`memd team prepare URL --model {registry.DEFAULT.alias}`."
        )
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
    model, chosen, wanted = runtime.model.value, runtime.model_choice.embedder, runtime.model_choice.name
    if model is None:
        return None, None if runtime.is_team else wanted
    recipe = model.embedder.recipe
    name = wanted or recipe.name
    # A member cannot move the team to a new tuning.
    is_settled = name == recipe.name if runtime.is_team else is_wanted(recipe, name, chosen)
    return recipe.name, None if is_settled else name


def _stored_recipe(caller: Caller, name: str) -> Recipe | None:
    with caller.queries() as queries:
        recipes = [Recipe(**row["recipe"]) for row in queries.rows("list_models")]
    return next((recipe for recipe in recipes if recipe.name == name), None)


def _write_setting(config: Path, name: str | None) -> None:
    # A file that has been spoilt since the start is the user's to mend.
    load_config(config)
    # It may be a link into the user's dotfiles.
    path = config.resolve()
    draft = path.with_name(f".{path.name}.new")
    try:
        document = tomlkit.parse(decode(path.read_bytes()).text if path.exists() else "")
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
            sync(stream.fileno())
        draft.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise Unavailable(f"Cannot write {path}: {error.strerror}. The model is unchanged.") from None
