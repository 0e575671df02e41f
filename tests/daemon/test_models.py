"""Converting, listing and switching models, and the reranker."""

import contextlib
import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from memd.config import Config
from memd.errors import InvalidParams, NotPermitted, Unavailable
from memd.models import registry
from memd.models.conversion import converted_path
from memd.models.embedder import load_embedder
from memd.models.encoder import load_encoder
from memd.paths import Home
from memd.service.runtime import Runtime
from tests.support.daemons import MEMD, contents, default_model_folder, has_ended, quiet, wait_for

DEFAULT, E5 = registry.DEFAULT.name, registry.E5.name
# The default model as safetensors.
SOURCE = "sentence-transformers/all-MiniLM-L6-v2"
PUPPIES, ABOUT_PUPPIES = "Puppies need daily walks.", "exercise for a young dog"
CHINESE = ["我们的数据库每天凌晨备份。", "她上个月领养了两只小猫。", "发票由财务团队负责处理。"]


def quietly(*_):
    pass


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A folder with safetensors alone, even where the hub also offers ONNX."""
    from huggingface_hub import hf_hub_download

    folder = tmp_path_factory.mktemp("source")
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        (folder / file).symlink_to(hf_hub_download(SOURCE, file, revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41"))
    return folder


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(default_model_folder(), tmp_path / "model")


def fill(store, count=150):
    store.owner.store(PUPPIES)
    store.owner.store_many([{"content": f"Invoice {n} was paid.", "kind": "episode"} for n in range(count)])


def use(store, name):
    return store.owner.call("model.use", name=str(name))


def finds_puppies(store):
    """By its vector alone, whatever the relevance floor."""
    return contents(store.owner.recall(ABOUT_PUPPIES, vector_weight=1, min_score=0, limit=1)) == [PUPPIES]


def wait_until_only(store, name):
    """Every passage has one vector, which is this model's. Returns its id."""
    settled = """
        SELECT id FROM memd.models m
        WHERE recipe->>'name' = %s AND (SELECT count(*) FROM memd.models) = 1
            AND NOT EXISTS (SELECT FROM memd.vectors WHERE model <> m.id)
            AND (SELECT count(*) FROM memd.vectors) = (SELECT count(*) FROM memd.chunks)
    """
    model_id = wait_for(lambda: store.sql(settled, str(name)))[0][0]
    assert store.owner.start()["model"] == str(name)
    return model_id


def wait_for_blocked(store, count):
    wait_for(lambda: store.sql("SELECT count(*) FROM pg_locks WHERE NOT granted")[0][0] >= count)


@contextlib.contextmanager
def held_at_last_memory(store):
    """A switch gets as far as the newest memory, and waits there."""
    store.owner.store("The lighthouse is red.", scope="held")
    with store.connect("memd") as connection:
        connection.execute("BEGIN; SET search_path = memd_routines, memd; SELECT lock_scopes('{held}')")
        yield
        connection.close()


def test_a_converted_model_agrees_with_its_published_onnx(source, folder):
    texts = [PUPPIES, "x", "getUserById fails with E1102 on Postgres 16.", "The build is slow. " * 150, *CHINESE]
    converted, published = (load_embedder(str(each), None, quietly).passages(texts) for each in (source, folder))
    cosines = (converted * published).sum(axis=1)
    # Both are in 8 bits, and each rounds in its own way.
    assert cosines.mean() > 0.98 and cosines.min() > 0.95


def test_the_reranker_is_loaded_once_and_prefers_the_answer(tmp_path):
    runtime = Runtime(Home(tmp_path), Config(), lambda: None, lambda work: None)
    with ThreadPoolExecutor() as pool:
        (reranker,) = set(pool.map(lambda _: runtime.reranker.get(), range(3)))
    passages = ["Berlin is known for its museums.", "Berlin has 3.5 million inhabitants.", "word " * 2000]
    related, answer, noise = reranker.logits("How many people live in Berlin?", passages)
    assert answer > 0 > related > noise
    assert reranker.logits("Anything?", []) == []


def test_models_are_listed_for_the_owner_alone(store):
    store.owner.start()
    listed = store.json("model", "list")
    assert [model["alias"] for model in listed["models"]] == ["default", "e5", "multilingual"]
    assert (listed["serving"], listed["switching_to"]) == (DEFAULT, None)
    assert "in use" in store.run("model", "list").splitlines()[1]
    for method, params in (("model.list", {}), ("model.use", {"name": "e5"})):
        with pytest.raises(NotPermitted):
            store.client("editor").call(method, **params)


def test_a_switch_keeps_the_comments_and_the_memories(own):
    own.configure('# Mine.\nmodel = "default"  # Why.\ntimezone = "UTC"\n')
    fill(own, 10)
    assert own.json("model", "use", "e5-small-v2") == {"serving": E5, "switching_to": None}
    assert own.home.config.read_text() == f'{quiet()}# Mine.\nmodel = "{E5}"  # Why.\ntimezone = "UTC"\n'
    assert finds_puppies(own)
    model_id = wait_until_only(own, E5)
    ((recipe,),) = own.sql("SELECT recipe FROM memd.models")
    assert (recipe["revision"], recipe["pooling"], recipe["query_prefix"]) == (registry.E5.revision, "mean", "query: ")
    assert use(own, "e5")["switching_to"] is None
    assert wait_until_only(own, E5) == model_id


def test_an_unsuitable_model_changes_nothing(own, source, folder, tmp_path):
    def variant(file, settings):
        made = shutil.copytree(source, tmp_path / f"with-{file}", symlinks=True)
        (made / file).unlink()
        (made / file).write_text(json.dumps(settings))
        return made

    (folder / "modules.json").write_text('[{"type": "sentence_transformers.models.Dense"}]')
    own.owner.start()
    for name, complaint in (
        (tmp_path / "missing", "is not a model"),
        (variant("config.json", {"model_type": "gpt2"}), "converts only"),
        (variant("model.safetensors", "damaged"), "converting it failed"),
        (folder, "Dense module"),
        (load_encoder(registry.RERANKER.name, None, quietly).files.folder, "reranker"),
    ):
        with pytest.raises(Unavailable, match=complaint):
            use(own, name)
    with pytest.raises(InvalidParams, match="multilingual"):
        use(own, "e6")
    status = own.owner.status()
    assert (status["state"], status["model"], status["progress"]) == ("ready", DEFAULT, None)
    assert own.home.config.read_text() == quiet()


def test_a_switch_outlives_ctrl_c_and_a_crash_while_memd_keeps_working(own, folder):
    fill(own)
    with held_at_last_memory(own):
        with subprocess.Popen([*MEMD, "model", "use", "./model"], cwd=folder.parent, env=own.env) as command:
            wait_for_blocked(own, 1)
            command.send_signal(signal.SIGINT)
        assert command.returncode == 130
        status = own.owner.status()
        assert (status["state"], status["model"]) == ("ready", DEFAULT)
        assert 0 < status["progress"]["done"] < status["progress"]["total"]
        assert finds_puppies(own)
        own.owner.store("Stored during the switch.")
        ((begun,),) = own.sql("SELECT id FROM memd.models WHERE NOT serving")
        daemon = own.daemon()
        daemon.kill()
        wait_for(lambda: has_ended(daemon))
    assert finds_puppies(own)
    assert wait_until_only(own, folder) == begun


def test_a_second_choice_overtakes_the_first(own, folder):
    fill(own)
    first = wait_until_only(own, DEFAULT)
    with held_at_last_memory(own):
        assert own.json("model", "use", folder, "--no-wait") == {"serving": DEFAULT, "switching_to": str(folder)}
        wait_for_blocked(own, 1)
        use(own, "default")
    assert wait_until_only(own, DEFAULT) == first


def test_writes_that_race_the_end_of_a_switch_are_repeated(own, folder):
    memory = own.owner.store(PUPPIES)["memory"]
    with ThreadPoolExecutor() as pool, own.connect() as connection:
        connection.execute("SELECT pg_advisory_lock_shared(hashtext('memd model'), 0)")
        use(own, folder)
        wait_for_blocked(own, 1)
        writes = [
            pool.submit(own.client().store, "The lighthouse is red."),
            pool.submit(own.client().store_many, [{"content": "Tea is served at five."}], atomic=True),
            pool.submit(own.client().update, memory["id"], "Kittens sleep all day."),
        ]
        wait_for_blocked(own, 4)
        connection.close()
        assert all(write.result() for write in writes)
    wait_until_only(own, folder)
    assert own.owner.list()["total"] == 3


def test_a_model_of_the_same_width_in_the_settings_is_switched_to(own):
    fill(own, 10)
    own.configure('model = "e5"')
    assert finds_puppies(own)
    wait_until_only(own, E5)
    assert finds_puppies(own)


@pytest.mark.parametrize("tuning", [None, "0123456789ab"], ids=["none", "another release's"])
def test_a_store_with_another_tuning_is_embedded_anew_and_only_once(own, tuning):
    fill(own, 10)
    first = wait_until_only(own, DEFAULT)
    own.sql("UPDATE memd.models SET recipe = recipe || jsonb_build_object('tuning', %s::text)", tuning)
    own.configure("")
    assert contents(own.owner.recall("puppies")) == [PUPPIES]
    wait_for(lambda: not own.sql("SELECT id FROM memd.models WHERE id = %s", first))
    second = wait_until_only(own, DEFAULT)
    assert finds_puppies(own)
    own.configure("")
    own.owner.start()
    assert use(own, "default")["switching_to"] is None
    assert wait_until_only(own, DEFAULT) == second


def test_the_old_model_serves_while_the_configured_one_is_missing(own, tmp_path):
    fill(own, 3)
    own.configure(f'model = "{tmp_path}/missing"')
    assert finds_puppies(own)
    assert "is not a model" in wait_for(lambda: own.owner.status()["problem"])
    own.run("model", "use", "default")
    wait_for(lambda: own.owner.status()["state"] == "ready")


def test_a_conversion_is_kept_outside_the_folder_and_made_again_if_damaged(source):
    converted = converted_path(load_encoder(str(source), None, quietly).files)
    assert len(list(source.iterdir())) == 3
    load_encoder(str(source), None, lambda *_: pytest.fail("converted twice"))
    converted.write_bytes(b"damaged")
    load_encoder(str(source), None, quietly)
    assert converted.stat().st_size > 10**7


def test_a_folder_whose_files_change_is_embedded_anew(own, folder):
    prompts = folder / "config_sentence_transformers.json"
    own.configure(f'model = "{folder}"')
    own.owner.store(PUPPIES)
    first = wait_until_only(own, folder)
    prompts.write_text('{"prompts": {"query": "Find: "}}')
    own.run("model", "use", folder)
    second = wait_until_only(own, folder)
    own.owner.stop()
    prompts.unlink()
    own.owner.start()
    assert first < second < wait_until_only(own, folder)
    assert finds_puppies(own)


def test_status_suggests_the_multilingual_model_until_it_serves(own):
    fill(own, 3)
    assert own.owner.status()["suggestion"] is None
    own.owner.store_many([{"content": text} for text in CHINESE])
    assert "memd model use multilingual" in own.run("status")
    own.run("model", "use", "multilingual")
    assert own.owner.status()["suggestion"] is None
    assert contents(own.owner.recall("When is the database backed up?", limit=1)) == CHINESE[:1]
