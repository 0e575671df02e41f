import json

import psycopg
import pytest

from memd import NotFound


def test_every_read_says_who_asked_what_and_got_which(store, owner):
    id = owner.store("The office is in Lisbon.")["memory"]["id"]
    owner.store("Puppies need daily walks.", scope="other")
    reader = store.client("reader")
    reader.recall("Where is the office?", reinforce=False)
    reader.context("office", scope="a")
    reader.get(id, reveal=True)
    reader.list({"scope": "global"})
    reader.history(id)
    events = list(owner.events(agent="reader"))[::-1]
    assert [(event["action"], event["memories"]) for event in events] == [
        (action, [id]) for action in ("recall", "context", "get", "list", "history")
    ]
    assert (events[0]["query"], events[2]["revealed"]) == ("Where is the office?", True)
    assert "Where is the office?" in store.run("history", id[:8])


def test_events_are_filtered_paged_and_written_as_lines(store, owner):
    results = owner.store_many({"content": f"Turn {n}", "kind": "episode"} for n in range(210))
    id = results[0]["memory"]["id"]
    owner.forget(id)
    assert [event["action"] for event in owner.events(memory=id)] == ["forget", "store"]
    assert len({event["id"] for event in owner.events(action="store", since="1h")}) == 210
    assert list(owner.events(until="1h")) == []
    lines = store.run("audit", "--jsonl").splitlines()
    assert [json.loads(line) for line in lines] == list(owner.events())
    assert "forget" in store.run("audit", "--memory", id[:8])


def test_an_event_is_committed_with_its_change_or_not_at_all(owner):
    with pytest.raises(NotFound):
        owner.store_many([{"content": "Fine."}, {"content": "Baseless.", "based_on": ["0" * 32]}], atomic=True)
    assert list(owner.events()) == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET agent = 'x'",
        "DELETE FROM events",
        "TRUNCATE events",
        "UPDATE past_versions SET content = ''",
        "DELETE FROM past_versions",
        "DELETE FROM memories",
    ],
)
def test_the_daily_role_cannot_rewrite_the_past(store, statement):
    with store.connect("memd") as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("SET memd.agent = 'owner'")
        connection.execute(statement)


def test_a_task_is_replayed_in_order_as_it_was_then(store, owner):
    agent = store.client("agent")
    fact = agent.store("The orders table is huge.")["memory"]["id"]
    agent.recall("How big is the orders table?")
    agent.store("Migrate in batches.", kind="decision", task="t", reasoning="One lock is too long.", based_on=[fact])
    store.client("other").recall("orders")
    agent.recall("batches", task="t")
    agent.store("Batch 7 timed out.", kind="error", task="t")
    agent.store("Lunch is at noon.", task="another")
    owner.update(fact, "The orders table is tiny.")

    steps = owner.replay(task="t")
    assert [(step["action"], step["shown"][0]["content"]) for step in steps] == [
        ("recall", "The orders table is huge."),
        ("store", "Migrate in batches."),
        ("recall", "Migrate in batches."),
        ("store", "Batch 7 timed out."),
    ]
    assert steps[1]["shown"][0]["based_on"] == [fact]
    assert "because: One lock is too long." in store.run("replay", "--task", "t")
    assert owner.replay(session="none") == owner.replay(task="t", until="1h") == []
