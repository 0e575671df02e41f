import json

import psycopg
import pytest

from memd import NotFound, NotPermitted
from tests.support.daemons import wait_for

SECRET = "zebracorn"


@pytest.fixture
def private(store):
    """What alpha has done in private, beside one shared memory."""
    alpha = store.client("alpha")
    shared = alpha.store("Timeout is 10 seconds")["memory"]["id"]
    fields = {"visibility": "private", "task": "t", "session": "s", "based_on": [shared], "pinned": True}
    old = alpha.store(f"The {SECRET} timeout is 30 seconds", **fields)["memory"]["id"]
    alpha.update(old, tags=[SECRET], reason=SECRET)
    new = alpha.store(f"The {SECRET} timeout is 60 seconds", **fields)
    alpha.store(f"The {SECRET} timeout is 60 seconds", **fields)
    alpha.store(f"Feed the {SECRET}.", scope=SECRET, kind="episode", **fields)
    alpha.update(shared, based_on=[old])
    alpha.recall(f"{SECRET} timeout", task="t")
    return {"shared": shared, "old": old, "new": new["memory"]["id"], "conflict": new["conflict"]["id"]}


def test_no_method_shows_another_agents_private_memory(store, private):
    beta = store.client("beta")
    answers = [
        beta.recall("timeout", min_score=0, limit=50),
        beta.recall("timeout", as_of="0s", filter={"agent": "alpha"}),
        beta.context("timeout", session="s"),
        beta.list({"state": ["active", "trashed"]}),
        beta.history(private["shared"]),
        beta.links(private["shared"], depth=3),
        beta.conflicts(state="all"),
        beta.replay(task="t"),
        beta.replay(),
        list(beta.events()),
        list(beta.events(memory=private["old"])),
        beta.forget(filter={"agent": "alpha"}, dry_run=True),
        beta.decay(dry_run=True, after_days=9999),
        beta.call("id.complete", prefix=private["old"][:8]),
    ]
    for hidden in (SECRET, private["old"], private["new"]):
        assert hidden not in json.dumps(answers)
    wait_for(lambda: {name: count for name, count in beta.status()["counts"].items() if count} == {"active": 1})
    assert beta.conflict_report()["pending"] == 0
    wait_for(lambda: store.owner.status()["counts"]["active"] == 4)


def test_no_method_reaches_one_by_its_id(store, private):
    beta, id = store.client("beta"), private["old"]
    for attempt in (
        lambda: beta.get(id),
        lambda: beta.get(id, as_of="0s"),
        lambda: beta.history(id),
        lambda: beta.links(id),
        lambda: beta.update(id, "Mine now."),
        lambda: beta.feedback(id, False),
        lambda: beta.forget(id),
        lambda: beta.forget(id, erase=True),
        lambda: beta.restore(id, version=1),
        lambda: beta.resolve(private["conflict"], "update"),
        lambda: beta.store("So.", based_on=[id]),
    ):
        with pytest.raises(NotFound):
            attempt()


@pytest.mark.parametrize("visibility", ["private", "shared"])
def test_a_write_learns_nothing_from_repeats_or_conflicts(store, private, visibility):
    stored = store.client("beta").store(f"The {SECRET} timeout is 30 seconds", visibility=visibility)
    assert stored["memory"]["agent"] == "beta"
    assert stored.get("conflict", {}).get("with") not in (private["old"], private["new"])


def test_private_memories_do_not_change_what_others_score(store):
    beta = store.client("beta")
    beta.store_many({"content": text} for text in ("Apples are red.", "Pears are green."))
    before = [memory["score"] for memory in beta.recall("apples pears")]
    store.client("alpha").store_many([{"content": "Apples again.", "visibility": "private", "dedup": False}] * 5)
    assert [memory["score"] for memory in beta.recall("apples pears")] == before


@pytest.mark.parametrize("agent", ["beta", None])
def test_a_bare_select_as_the_daily_role_shows_nothing_private(store, private, agent):
    relations = store.sql(
        "SELECT table_schema || '.' || table_name FROM information_schema.tables WHERE table_schema LIKE 'memd%'"
    )
    with store.connect("memd") as connection:
        if agent:
            connection.execute(f"SET memd.agent = '{agent}'")
        rows = {name.split(".")[1]: connection.execute(f"SELECT * FROM {name}").fetchall() for (name,) in relations}
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("SET row_security = off; SELECT * FROM memories")
    assert SECRET not in repr(rows)
    assert [len(rows[table]) for table in ("memories", "chunks", "vectors", "usage", "shelves")] == [1] * 5
    assert rows["conflicts"] == rows["links"] == rows["restatements"] == []


def test_every_table_that_can_reveal_content_has_row_security(store):
    unguarded = store.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'memd' AND NOT rowsecurity")
    assert {name for (name,) in unguarded} == {"models", "schema_state", "unfinished_erasures"}
    assert store.sql("SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = 'memd'") == [(False,)]
    idle = "SELECT DISTINCT usename FROM pg_stat_activity WHERE state = 'idle' AND datname = 'memd'"
    # The test's own last session may take a moment to end.
    wait_for(lambda: store.sql(idle) == [("memd",)])


def test_changing_visibility_hides_what_was_private_then_or_is_now(store):
    alpha, beta = store.client("alpha"), store.client("beta")
    id = alpha.store(f"Draft about {SECRET}.", visibility="private")["memory"]["id"]
    alpha.update(id, tags=["x"], reason=SECRET)
    alpha.update(id, "The public text.", visibility="shared")
    assert SECRET not in json.dumps([beta.history(id), list(beta.events()), beta.replay()])
    with pytest.raises(NotFound):
        beta.restore(id, version=1)
    with pytest.raises(NotPermitted):
        beta.update(id, visibility="private")
    alpha.update(id, visibility="private")
    assert beta.recall("public text", as_of=alpha.history(id)["versions"][2]["updated_at"]) == []


def test_only_the_owner_resumes_exports_imports_or_erases_in_bulk(store, tmp_path):
    agent = store.client("agent")
    ids = [agent.store(f"Turn {n}", kind="episode")["memory"]["id"] for n in range(2)]
    for attempt in (
        agent.resume,
        lambda: agent.call("memory.export", path=str(tmp_path / "out.jsonl")),
        lambda: agent.call("memory.import", records=[]),
        lambda: agent.forget(ids, erase=True),
        lambda: agent.forget(filter={"kind": "episode"}, erase=True),
    ):
        with pytest.raises(NotPermitted):
            attempt()
    assert agent.forget(ids[0], erase=True)["count"] == 1


def test_an_edit_keeps_the_bases_that_its_author_cannot_see(store, private):
    store.client("beta").update(private["shared"], based_on=[])
    assert store.client("alpha").get(private["shared"])["based_on"] == [private["old"]]
    assert [event["action"] for event in store.owner.events(agent="beta")] == ["get"]
