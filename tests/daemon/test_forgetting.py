import contextlib
import math
import uuid
from datetime import timedelta

import pytest

from memd import InvalidParams, NotFound
from memd.config import Config
from memd.service import upkeep
from memd.service.runtime import Runtime
from memd.store import embedded
from memd.store.database import Database
from tests.support.daemons import contents, wait_for


def pass_days(store, days):
    """As if memd had been used on so many days without touching any memory."""
    store.sql("UPDATE usage SET last_used = last_used - %s", days)


def test_store_forget_and_store_again(owner):
    for _ in range(2):
        stored = owner.store("Staging is frozen.")
        assert (stored["outcome"], len(owner.recall("staging"))) == ("created", 1)
        assert owner.forget(stored["memory"]["id"]) == {"count": 1, "ids": [stored["memory"]["id"]]}
        assert owner.recall("staging") == []
    assert len(owner.recall("staging", filter={"state": "trashed"})) == 2


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"ids": []},
        {"filter": {}},
        {"filter": {"tags": []}},
        {"filter": {"tags": [], "kind": "fact"}},
        {"filter": {"scope": ""}},
        {"filter": {"scope": None}},
        {"filter": {"metadata": {}}},
        {"filter": {"metadata": {"api_key": "neverSeen" + "1234X"}}},
        {"filter": {"scop": "global"}},
        {"filter": {"kind": "fact"}, "dryrun": True},
        {"filter": {"kind": "fact"}, "ids": ["0" * 32]},
    ],
)
def test_an_unclear_forget_forgets_nothing(owner, params):
    owner.store("Staging is frozen.")
    with pytest.raises(InvalidParams):
        owner.call("memory.forget", **params)
    assert owner.list()["total"] == 1


def test_one_wrong_id_forgets_nothing(owner):
    with pytest.raises(NotFound):
        owner.forget([owner.store("Staging is frozen.")["memory"]["id"], str(uuid.uuid4())])
    assert owner.list()["total"] == 1


def test_all_1500_matches_go_and_do_not_crowd_the_living(store, owner):
    owner.store("Widgets ship on Monday.", scope="bulk", tags=["old"])
    store.multiply("bulk", 1499)
    owner.store_many({"content": f"Gadget {n} is green.", "scope": "bulk", "dedup": False} for n in range(5))
    assert owner.forget(filter={"tags": ["old"]}, dry_run=True)["count"] == 1500
    assert owner.list()["total"] == 1505
    assert store.json("forget", "--tag", "old", "--yes")["count"] == 1500
    assert len(owner.recall("Widgets ship on Monday.", scope="bulk", min_score=0)) == 5
    assert owner.forget(filter={"tags": ["old"]})["count"] == 0


def test_a_filter_forgets_every_state_and_undo_revives_no_stale_fact(owner):
    old = owner.store("Timeout is 30 seconds")["memory"]["id"]
    owner.resolve(owner.store("Timeout is 60 seconds")["conflict"]["id"], "update")
    owner.store("Staging is frozen.", expires_at="2020-01-01")
    gone = owner.forget(filter={"scope": "global"})
    assert owner.restore(gone["ids"])["count"] == gone["count"] == 3
    assert set(contents(owner.memories())) == {"Timeout is 60 seconds", "Staging is frozen."}
    owner.restore(old)
    assert owner.get(old)["state"] == "active"


def test_a_conflict_rests_in_the_trash_and_returns(owner):
    owner.store("Timeout is 30 seconds")
    id = owner.store("Timeout is 60 seconds")["memory"]["id"]
    owner.forget(id)
    assert owner.conflicts() == []
    owner.restore(id)
    assert len(owner.conflicts()) == 1


def test_the_command_shows_a_search_and_asks(store, owner):
    owner.store_many({"content": text} for text in ("The office is in Lisbon.", "Puppies need daily walks."))
    for answer, said in (("n\n", "Nothing was changed"), ("", "add --yes")):
        shown = store.run("forget", "office", stdin=answer, status=1)
        assert "Lisbon" in shown and "Puppies" not in shown and said in shown
    assert "would be moved" in store.run("forget", "office", "--dry-run")
    undo = store.run("forget", "office", stdin="y\n").split("Undo with: memd ")[1].split()
    assert contents(owner.memories()) == ["Puppies need daily walks."]
    assert "Restored 1 memory" in store.run(*undo)
    assert "Say what to forget" in store.run("forget", status=2)


@pytest.mark.parametrize(("kind", "rate"), [("scratch", 0.5), ("error", 0.05), ("fact", 0.015), ("document", 0)])
def test_strength_follows_the_curve(store, owner, kind, rate):
    id = owner.store("Staging is frozen.", kind=kind, importance=0.25)["memory"]["id"]
    owner.recall("staging")
    pass_days(store, 4)
    assert owner.get(id)["strength"] == pytest.approx(math.exp(-rate * 0.8 * 4 / (1 + math.log(2))), abs=1e-4)


def test_fading_is_previewed_pinned_against_and_undone(store, owner):
    note, pinned, recalled = (
        owner.store(text, kind="scratch", pinned=text.startswith("Keep"))["memory"]["id"]
        for text in ("Try the other branch.", "Keep this note.", "Puppies need walks.")
    )
    assert owner.decay(dry_run=True, after_days=9)["count"] == 0
    assert set(owner.decay(dry_run=True, after_days=10)["ids"]) == {note, recalled}
    with pytest.raises(InvalidParams, match="after_days"):
        owner.decay(after_days=10)
    pass_days(store, 10)
    owner.recall("puppies")
    assert "Try the other branch." in store.run("decay", "--dry-run")
    assert owner.decay()["ids"] == [note]
    assert [owner.get(id)["state"] for id in (note, pinned, recalled)] == ["archived", "active", "active"]
    assert [event["memories"] for event in owner.events(action="archive")] == [[note]]
    owner.restore(note)
    assert (owner.decay()["count"], owner.get(note)["strength"]) == (0, 1)


def test_only_days_of_use_count(own):
    id = own.owner.store("An old import.", kind="scratch", created_at="2001-01-01")["memory"]["id"]
    own.sql("UPDATE users SET last_day = last_day - 400")
    own.owner.stop()
    assert own.owner.get(id)["strength"] == 1
    for _ in range(2):
        own.owner.store("Puppies need daily walks.")
    assert own.owner.get(id)["strength"] == pytest.approx(math.exp(-0.3), abs=1e-4)


def test_the_daemon_fades_expires_and_empties_by_itself(own):
    owner = own.owner
    fields = [{"kind": "scratch"}, {"expires_at": "2020-01-01"}, {}, {}]
    faded, expired, old, recent = (owner.store("A note.", dedup=False, **each)["memory"]["id"] for each in fields)
    owner.forget([old, recent])
    owner.recall("an old query")
    pass_days(own, 20)
    own.sql(
        "SET session_replication_role = replica; UPDATE events SET at = at - interval '91 days';"
        f"UPDATE memories SET updated_at = updated_at - interval '31 days' WHERE id = '{old}'"
    )
    owner.stop()
    wait_for(lambda: not list(owner.events(action="recall")))
    events = {event["action"]: event["memories"] for event in owner.events(agent="memd")}
    assert events == {"archive": [faded], "expire": [expired], "purge": [old]}
    assert len(list(owner.events(action="store"))) == 4
    wait_for(lambda: owner.status()["counts"].items() >= {"archived": 2, "trashed": 1}.items())


def test_a_search_to_forget_finds_expired_and_earlier_text_and_guesses_little(store, owner):
    expired = owner.store("A marmoset note.", expires_at="2020-01-01")["memory"]["id"]
    edited = owner.store("The Marmoset lives on Elm Street.")["memory"]["id"]
    owner.update(edited, "Address removed.")
    staging, _ = (owner.store(f"The {name} host is in Frankfurt.")["memory"]["id"] for name in ("staging", "backup"))
    assert set(store.json("forget", "marmoset", "--erase", "--dry-run")["ids"]) == {expired, edited}
    assert store.json("forget", "the old staging host", "--yes")["ids"] == [staging]
    assert store.json("forget", "banana bread", "--yes")["ids"] == []


def move_clock(store, days):
    """As if the clock moved: every time that upkeep goes by moves the other way."""
    step = f"interval '{days} days'"
    store.sql(
        f"SET session_replication_role = replica; UPDATE events SET at = at - {step};"
        f"UPDATE memories SET updated_at = updated_at - {step}, expires_at = expires_at - {step};"
        f"UPDATE users SET last_day = last_day - {days}, days_run = ARRAY(SELECT unnest(days_run) - {step})"
    )


def test_a_leap_of_the_clock_costs_nothing_until_it_has_held_for_a_week(store, owner):
    runtime = Runtime(store.home, Config(), lambda: None, lambda work: None)
    runtime.database.provide(database := Database(embedded.address(store.home.postgres_sockets)))

    def after(days):
        move_clock(store, days)
        upkeep.tidy(runtime)
        states = sorted(state for (state,) in store.sql("SELECT state FROM memories"))
        return states, store.sql("SELECT count(*) FROM events WHERE action = 'recall'")[0][0]

    owner.store("The offer stands.", expires_at="10d")
    owner.forget(owner.store("Lunch is at noon.")["memory"]["id"])
    owner.recall("offer")
    untouched = (["active", "trashed"], 1)
    with contextlib.closing(database):
        # Ahead, further ahead, right again, far behind, and right again.
        for days in (0, 100, 100, -200, -9000, 9000):
            assert after(days) == untouched
        for days in (100, 1, 1, 1, 1, 1, 1):
            assert after(days) == untouched
        assert after(1) == (["archived"], 0)


def test_days_of_use_count_again_after_the_clock_was_ahead(store, owner):
    owner.store("A note.")
    database = Database(embedded.address(store.home.postgres_sockets))
    ((before, today),) = store.sql("SELECT days_used, last_day FROM users")
    counted = []
    with contextlib.closing(database), database.acting_as("owner") as queries:
        for days in (60, 0, 1, 0, 1):
            queries.run("count_day_of_use", day=today + timedelta(days))
            counted.append(store.sql("SELECT days_used FROM users")[0][0] - before)
    store.sql("UPDATE users SET last_day = %s", today)
    assert counted == [1, 1, 2, 2, 2]
