import pytest

from memd import Paused
from tests.support.daemons import contents, wait_for


def refused(*attempts):
    for attempt in attempts:
        with pytest.raises(Paused, match="memd resume"):
            attempt()


def test_paused_writes_are_refused_and_kept_nowhere(store, owner):
    agent = store.client("agent")
    id = agent.store("Timeout is 30 seconds")["memory"]["id"]
    conflict = agent.store("Timeout is 60 seconds")["conflict"]["id"]
    assert "Paused: writes until resumed" in store.run("pause")
    text = "offtherecord"
    refused(
        lambda: agent.store(text),
        lambda: owner.store(text, scope=text),
        lambda: agent.store("Timeout is 30 seconds"),
        lambda: agent.store_many([{"content": text}]),
        lambda: agent.update(id, text, scope=text),
        lambda: agent.feedback(id, True, text),
        lambda: agent.resolve(conflict, "append", text),
        lambda: agent.forget(id, reason=text),
        lambda: agent.forget(id, erase=True),
    )
    assert len(agent.recall(f"timeout {text}", task=text)) == 2
    store.sql("CHECKPOINT")
    assert store.files_holding(text.encode()) == []
    wait_for(lambda: owner.status()["paused"] is True)
    assert "not paused" in store.run("resume")
    assert agent.store("Back again.")["outcome"] == "created"


def test_pausing_everything_leaves_the_owner_able_to_look_forget_and_export(store, owner, tmp_path):
    agent = store.client("agent")
    id = agent.store("The office is in Lisbon.")["memory"]["id"]
    owner.pause("all")
    refused(
        lambda: agent.recall("office"),
        lambda: agent.get(id),
        lambda: agent.history(id),
        lambda: agent.links(id),
        lambda: list(agent.events()),
        agent.context,
        agent.list,
        agent.conflicts,
        agent.replay,
        agent.decay,
        agent.conflict_report,
    )
    wait_for(lambda: agent.status()["pauses"] == [{"mode": "all", "scope": None, "agent": None, "until": None}])
    assert len(owner.recall("office")) == 1
    store.run("export", tmp_path / "out.jsonl")
    assert owner.forget(id)["count"] == owner.restore(id)["count"] == owner.forget(id, erase=True)["count"] == 1


def test_one_scope_can_be_paused(store, owner):
    agent = store.client("agent")
    hidden, _ = (agent.store(f"Widgets in {scope}.", scope=scope)["memory"]["id"] for scope in ("closed", "open"))
    owner.pause("all", scope="closed")
    refused(
        lambda: agent.store("More.", scope="closed"),
        lambda: agent.recall("widgets", scope="closed"),
        lambda: agent.get(hidden),
    )
    assert contents(agent.recall("widgets")) == contents(agent.memories()) == ["Widgets in open."]
    assert "closed." not in str(agent.replay())
    results = agent.store_many({"content": "More.", "scope": scope} for scope in ("closed", "open"))
    assert (results[0]["error"]["code"], results[1]["outcome"]) == (-32002, "created")


def test_a_paused_scope_is_closed_in_the_past_too(store, owner):
    agent = store.client("agent")
    first = agent.store("First words.", scope="a")["memory"]
    agent.update(first["id"], "Second words.", scope="b")
    owner.pause("all", scope="a")
    assert contents(agent.history(first["id"])["versions"]) == ["Second words."]
    owner.resume()
    owner.pause("all", scope="b")
    refused(lambda: agent.get(first["id"], as_of=first["updated_at"]))


def test_one_agent_can_be_paused_and_resumed(store, owner):
    owner.pause(agent="noisy")
    owner.pause(scope="other")
    refused(lambda: store.client("noisy").store("More."))
    store.client("quiet").store("More.")
    assert [pause["scope"] for pause in owner.resume(agent="noisy")["pauses"]] == ["other"]
    assert [event["action"] for event in owner.events(agent="owner")] == ["resume", "pause", "pause"]


def test_a_timed_pause_ends_and_an_agent_cannot_shorten_the_owners(store, owner):
    agent = store.client("agent")
    owner.pause()
    agent.pause(seconds=0.01)
    wait_for(lambda: len(owner.status()["pauses"]) == 1)
    refused(lambda: agent.store("More."))
    owner.pause(seconds=0.01)
    wait_for(lambda: not owner.status()["paused"])
    agent.store("More.")


def test_a_pause_outlasts_a_restart(borrowed):
    borrowed.run("pause", "--for", "1h")
    borrowed.owner.stop()
    refused(lambda: borrowed.owner.store("More."))
    assert "writes until 20" in borrowed.run("status")
