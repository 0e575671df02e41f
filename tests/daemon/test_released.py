"""What each release stored opens whole. tools/record_release.py made the files, with that release installed."""

import json
import shutil
import subprocess

import psycopg
import pytest

from memd import Paused
from memd.postgres.programs import SUPERUSER, environment, program
from memd.postgres.server import Postgres
from memd.store import embedded
from memd.store.sql import QUERIES
from tests.support.daemons import DATA, contents, settle, wait_for

SCOPE = "/projects/shop"
EVERY_STATE = {"state": ["active", "superseded", "archived", "trashed"]}
# These move with use and with time.
MOVING = ("strength", "last_recalled_at", "recall_count", "disputed_by")


@pytest.fixture(params=sorted((DATA / "released").iterdir()), ids=lambda folder: folder.name)
def release(request, own):
    for name in ("config.toml", "sensitive.key", "captured-turns"):
        shutil.copy(request.param / name, own.root)
        (own.root / name).chmod(0o600)
    # The trash of the recording is old by now.
    own.home.config.write_text(own.home.config.read_text() + "trash_days = 36500\n")
    return request.param


def as_store(store, release):
    """The database as the release left it, with its own routines. The daemon has yet to see it."""
    server = Postgres(store.home)
    server.start(lambda: None)
    try:
        wait_for(server.is_ready)
        sockets = store.home.postgres_sockets
        with psycopg.connect(embedded.address(sockets, SUPERUSER, "postgres"), autocommit=True) as connection:
            connection.execute("DROP DATABASE memd")
            connection.execute(QUERIES["create_database"])
        restore = [program("pg_restore"), f"--dbname={embedded.address(sockets, SUPERUSER)}", release / "backup.dump"]
        subprocess.run(restore, env=environment(), check=True)
    finally:
        server.stop()


def as_backup(store, release):
    store.run("restore-backup", release / "backup.dump", "--yes")


def as_export(store, release):
    store.run("import", release / "export.jsonl")


def assert_holds(found, recorded):
    if isinstance(recorded, dict):
        for name in recorded.keys() - MOVING:
            assert_holds(found[name], recorded[name])
    elif isinstance(recorded, list):
        for pair in zip(found, recorded, strict=True):
            assert_holds(*pair)
    else:
        assert found == recorded


@pytest.mark.parametrize("load", [as_store, as_backup, as_export])
def test_everything_is_there_and_works(own, release, load):
    load(own, release)
    owner, recorded = own.owner, json.loads((release / "answers.json").read_bytes())
    assert_holds(list(owner.memories(EVERY_STATE)), recorded["memories"])
    for id, versions in recorded["versions"].items():
        assert_holds(owner.history(id)["versions"], versions)
    conflicts = {each["id"]: each for each in owner.conflicts(state="all")}
    assert_holds(conflicts, {each["id"]: each for each in recorded["conflicts"]})

    assert owner.get(owner.recall("Is the ledger in Postgres?")[0]["id"], reveal=True)["sensitive"] == "PIN 4711"
    assert contents(owner.recall("身份", vector_weight=0)) == ["用户身份验证失败时返回 401。"]
    assert own.client("other").recall("getUserById", vector_weight=0) == []
    assert "90 seconds" in owner.recall("deploy timeout", scope=SCOPE)[0]["content"]
    assert owner.store("The deploy timeout is 10 seconds.", scope=SCOPE)["outcome"] == "conflict"
    assert owner.reopen(owner.conflicts(state="resolved")[0]["id"])["old"]["state"] == "active"


def test_an_upgraded_store_is_backed_up_and_judged(own, release):
    as_store(own, release)
    own.owner.start()
    models = "SELECT id, recipe ->> 'weights', recipe ->> 'tuning' IS NOT NULL FROM models"
    wait_for(lambda: own.sql(models) == [(2, "onnx/model_quantized.onnx", True)])
    assert len(list(own.home.backups.glob("before-schema-*.dump"))) == 1
    settle(own)
    assert "Vitest" in own.owner.recall("how do I run the tests", scope=SCOPE)[0]["content"]
    assert not any("disputed_by" in each for each in own.owner.recall("How many entries does the cache hold?"))
    with pytest.raises(Paused):
        own.owner.store("Hush.", scope="quiet")


def test_the_released_model_serves_until_another_takes_over(own, release, tmp_path):
    as_store(own, release)
    own.configure(f'model = "{tmp_path}/gone"')
    assert "ledger" in own.owner.recall("Which database holds the bookkeeping?", vector_weight=1)[0]["content"]
    models = "SELECT id, recipe ->> 'weights', recipe ->> 'tuning' FROM models"
    assert own.sql(models) == [(1, "onnx/model_quantized.onnx", None)]


def test_a_turn_that_was_captured_is_not_offered_again(own, release):
    own.owner.start()
    stop = json.dumps({"session_id": "s1", "cwd": "/", "transcript_path": str(release / "transcript.jsonl")})
    own.run("hook", "Stop", "--capture", "--timeout", 60, stdin=stop)
    assert own.owner.list()["total"] == 0
    (own.root / "captured-turns").unlink()
    own.run("hook", "Stop", "--capture", "--timeout", 60, stdin=stop)
    assert own.owner.list()["total"] == 1
