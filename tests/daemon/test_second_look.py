"""The entailment model's revision of the judge's verdicts, in the background."""

import pytest

from memd.models import registry
from tests.support.daemons import default_model_folder, has_ended, settle, started, unchecked, wait_for

SILENT_CHANGE = (
    "Support tickets are triaged by the platform team every morning.",
    "The morning triage of support tickets is done by whoever is on call.",
)
PARALLEL = (
    "Uploads to the avatar bucket are limited to 5 MB.",
    "The marketing site is built with Astro and lives in its own repository.",
)
JEST = "The project uses Jest for unit tests. Run them with npm test. The config is in jest.config.js."
VITEST = "Migrated the unit tests from Jest to Vitest because ESM mocking kept breaking. The command is npx vitest."


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, template):
    with started(tmp_path_factory.mktemp("looking"), template, "entailment = true") as store:
        yield store


@pytest.fixture
def looking(daemon):
    daemon.empty()
    return daemon


def plant_dispute(store):
    """A dispute between two texts that have nothing in common, as if the first look had erred."""
    older, newer = (store.owner.store(text)["memory"]["id"] for text in PARALLEL)
    store.sql(
        "INSERT INTO conflicts (older, newer, reason, created_at, doubted_for) VALUES (%s, %s, 'x', now(), %s)",
        *(older, newer, newer),
    )
    store.sql("INSERT INTO doubts VALUES (DEFAULT, %s, %s, false, '{0.4,0.02,0.58}', false, 'x')", newer, older)
    return older, newer


def test_what_is_judged_in_the_background_gets_a_second_look_too(looking):
    items = [{"content": text} for text in SILENT_CHANGE]
    results = looking.owner.call("memory.store_many", items=items, judge_later=True)["results"]
    assert [each["outcome"] for each in results] == ["created"] * 2
    settle(looking)
    assert [each["old"]["content"] for each in looking.owner.conflicts()] == [SILENT_CHANGE[0]]


def test_an_import_counts_the_conflicts_that_it_finds(looking, tmp_path):
    # With the model on disk, there is no download to give up waiting for.
    for text in (JEST, VITEST):
        looking.owner.store(text, scope="other")
    settle(looking)
    (tmp_path / "a.csv").write_text("\n".join(("text", *SILENT_CHANGE)))
    assert looking.json("import", tmp_path / "a.csv")["conflicts"] == len(looking.owner.conflicts(scope="global")) == 1


def test_it_confirms_finds_and_withdraws_and_is_then_unloaded(looking):
    owner = looking.owner
    told = [owner.store(text, scope="told") for text in (JEST, VITEST)][1]
    silent = [owner.store(text, scope="silent") for text in SILENT_CHANGE][1]
    assert (told["outcome"], silent["outcome"]) == ("conflict", "created")
    older, newer = plant_dispute(looking)
    (wrong,) = owner.conflicts(scope="global")
    owner.store("Something else.", scope="other")
    settle(looking)

    assert [each["id"] for each in owner.conflicts(scope="told")] == [told["conflict"]["id"]]
    assert [each["new"]["id"] for each in owner.conflicts(scope="silent")] == [silent["memory"]["id"]]
    assert "disputed_by" not in owner.get(older)
    assert owner.recall("avatar upload limit")[0]["id"] == older
    assert [each["memories"] for each in owner.events(action="withdraw")] == [[older, newer]]
    # Whoever was told of the conflict can still settle it.
    assert owner.resolve(wrong["id"], "append")["state"] == "resolved"

    (model,) = (each for each in looking.daemon().children() if "memd.judge.entailment" in each.cmdline())
    assert model.nice() > looking.daemon().nice()
    wait_for(lambda: has_ended(model))


def test_a_decision_or_an_edit_or_a_pause_comes_before_it(own):
    owner = own.owner
    plant_dispute(own)
    (conflict,) = owner.conflicts()
    owner.resolve(conflict["id"], "update")
    edited, _ = plant_dispute(own)
    owner.update(edited, content="The office closes at six.")
    assert unchecked(own) == 0
    owner.pause()
    own.configure("entailment = true")
    owner.start()
    wait_for(lambda: unchecked(own) == 1)
    owner.resume()
    settle(own)
    assert [each["id"] for each in owner.conflicts(state="resolved")] == [conflict["id"]]
    assert list(owner.events(action="withdraw")) == []


def test_memd_works_without_the_model_and_says_so(own, tmp_path):
    own.configure("entailment = true")
    cached = tmp_path / "cache" / f"models--{registry.DEFAULT.name.replace('/', '--')}" / "snapshots"
    cached.mkdir(parents=True)
    (cached / registry.DEFAULT.revision).symlink_to(default_model_folder())
    own.env |= {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    own.run("remember", JEST)
    assert own.owner.store(VITEST)["outcome"] == "conflict"
    settle(own)
    status = own.owner.status()
    assert (status["state"], status["counts"]["conflicts"]) == ("ready", 1)
    assert "entailment = false" in status["suggestion"]
    assert "Vitest" in own.run("tidy")


def test_the_setting_turns_it_off(store, owner):
    for text in (JEST, VITEST):
        owner.store(text)
    assert store.sql("SELECT count(*) FROM doubts") == [(0,)]
