import json
import subprocess
import sys
import uuid

import pytest

from memd import InvalidParams, LimitExceeded, NotFound, NotPermitted, Stale
from memd.service.runtime import WRITERS_PER_SCOPE
from tests.support.daemons import contents, read_lines, wait_for

EVERY_FIELD = {
    "scope": "shop",
    "kind": "decision",
    "importance": 0.9,
    "confidence": 0.7,
    "tags": ["db", "数据"],
    "metadata": {"ticket": 42, "nested": {"list": [1, "two", None]}},
    "reasoning": "It is what the team knows.",
    "task": "t-1",
    "session": "s-1",
    "subject": "billing",
    "visibility": "private",
    "pinned": True,
    "created_at": "2025-03-01T10:00:00+00:00",
    "expires_at": "2999-01-01T00:00:00+00:00",
}


def test_a_new_memory_has_the_defaults(owner):
    result = owner.store("The build uses make.")
    memory = result["memory"]
    assert (result["outcome"], result["redacted"]) == ("created", [])
    assert uuid.UUID(memory["id"])
    expected = {"scope": "global", "kind": "fact", "importance": 0.5, "confidence": 1, "tags": [], "metadata": {}}
    expected |= {"visibility": "shared", "agent": "owner", "version": 1, "state": "active", "strength": 1}
    assert memory.items() >= expected.items()


def test_every_field_comes_back(store):
    agent = store.client("cursor")
    basis = agent.store("The team knows Postgres.")["memory"]["id"]
    stored = agent.store("Invoices go in Postgres.", based_on=[basis], **EVERY_FIELD)["memory"]
    assert stored.items() >= (EVERY_FIELD | {"based_on": [basis], "agent": "cursor"}).items()
    assert agent.get(stored["id"]) == stored


def test_text_stays_text(owner):
    text = '\'); DROP TABLE memories; -- %s %(x)s $1 \\x00 {"a": [SEP]}\n\t🚲'
    memory = owner.store(text, scope=text, tags=[text, "NULL"], metadata={text: text})["memory"]
    assert (memory["content"], memory["scope"], memory["tags"]) == (text, text, [text, "NULL"])
    assert contents(owner.recall(text, scope=text, filter={"tags": [text], "metadata": {text: text}})) == [text]


def test_an_exact_repeat_is_a_duplicate(store):
    first = store.client("a").store("Deploys go through Argo.")["memory"]
    again = store.client("b").store(" Deploys go through Argo.\n")
    assert (again["outcome"], again["memory"]) == ("duplicate", first)


def test_a_repeat_adds_what_it_brings(owner):
    owner.store("Deploys go through Argo.", kind="scratch", tags=["a"], metadata={"x": 1}, expires_at="1d")
    memory = owner.store("Deploys go through Argo.", tags=["b"], metadata={"y": 2}, importance=0.8)["memory"]
    assert (memory["kind"], memory["tags"], memory["metadata"]) == ("fact", ["a", "b"], {"x": 1, "y": 2})
    assert (memory["importance"], memory["expires_at"], memory["version"]) == (0.8, None, 2)


def test_repeats_cannot_pile_up_past_the_limits(owner):
    owner.store("Deploys go through Argo.", metadata={"a": "x" * 200_000})
    with pytest.raises(LimitExceeded, match="metadata"):
        owner.store("Deploys go through Argo.", metadata={"b": "x" * 200_000})


def test_code_that_differs_in_indentation_is_not_merged(owner):
    owner.store("if a:\n  b()\n  c()")
    assert owner.store("if a:\n  b()\nc()")["outcome"] != "merged"


def test_another_wording_is_merged_and_kept_as_a_version(store, owner):
    wordings = ["Logs are kept for 30 days.", "Logs are retained for 30 days."]
    results = [owner.store(text) for text in wordings * 2]
    assert [result["outcome"] for result in results] == ["created", "merged", "duplicate", "duplicate"]
    assert len({result["memory"]["id"] for result in results}) == 1
    assert store.sql("SELECT content FROM versions ORDER BY version") == [(text,) for text in wordings]
    actions = store.sql("SELECT action FROM events ORDER BY id")
    assert actions == [("store",), ("merge",), ("duplicate",), ("duplicate",)]


@pytest.mark.parametrize(
    "difference", [{"scope": "other"}, {"subject": "someone else"}, {"visibility": "private"}, {"dedup": False}]
)
def test_the_same_text_can_be_another_memory(owner, difference):
    owner.store("Likes green tea.")
    assert owner.store("Likes green tea.", **difference)["outcome"] == "created"
    assert len(owner.recall("green tea")) == 2


@pytest.mark.parametrize("kind", ["episode", "document"])
def test_records_are_never_merged_or_disputed(owner, kind):
    texts = ["Timeout is 30 seconds", "Timeout is 30 seconds", "The timeout is 30 seconds.", "Timeout is 60 seconds"]
    assert {owner.store(text, kind=kind)["outcome"] for text in texts} == {"created"}
    assert owner.store("Timeout is 90 seconds")["outcome"] == "created"


def test_a_record_sent_again_with_its_time_is_one_row(owner):
    turn = {"kind": "episode", "session": "s", "created_at": "2025-01-01T10:00:00Z"}
    assert [owner.store("OK", **turn)["outcome"] for _ in range(2)] == ["created", "duplicate"]


def test_a_repeat_of_an_expired_memory_is_recallable(owner):
    owner.store("Staging is frozen.", expires_at="2020-01-01")
    assert owner.recall("staging frozen") == []
    assert owner.store("Staging is frozen.")["outcome"] == "created"
    assert len(owner.recall("staging frozen")) == 1


def test_a_chosen_id_is_stored_once_and_stays_forgotten(store, owner):
    id = str(uuid.uuid4())
    assert owner.store("OK", id=id, kind="episode", visibility="private")["memory"]["id"] == id
    owner.forget(id)
    again = owner.store("Something else", id=id)
    assert (again["outcome"], again["memory"]["content"], again["memory"]["state"]) == ("duplicate", "OK", "trashed")
    assert owner.list({"ids": [id], "state": "trashed"})["total"] == 1
    with pytest.raises(NotPermitted, match="taken"):
        store.client("agent").store("Mine.", id=id)


def test_a_basis_must_exist(owner):
    with pytest.raises(NotFound, match="based_on"):
        owner.store("So it follows.", based_on=[str(uuid.uuid4())])


def test_updating_the_text_keeps_the_rest_and_moves_the_index(owner):
    before = owner.store("The office is in Lisbon.", **EVERY_FIELD)["memory"]
    after = owner.update(before["id"], "Puppies need daily walks.")
    assert after.items() >= (EVERY_FIELD | {"content": "Puppies need daily walks.", "version": 2}).items()
    assert owner.recall("Lisbon", vector_weight=0) == []
    assert contents(owner.recall("walks", vector_weight=0)) == [after["content"]]
    assert contents(owner.recall("exercise for a young dog", vector_weight=1)) == [after["content"]]


def test_an_update_can_move_and_clear(owner):
    memory = owner.store("The office is in Lisbon.", **EVERY_FIELD)["memory"]
    moved = owner.update(memory["id"], scope="elsewhere", expires_at=None, tags=[])
    assert (moved["expires_at"], moved["tags"]) == (None, [])
    assert owner.recall("Lisbon", scope="shop") == []
    assert len(owner.recall("Lisbon", scope="elsewhere")) == 1


def test_updates_that_cannot_apply_say_why(owner):
    memory = owner.store("The office is in Lisbon.")["memory"]
    owner.update(memory["id"], importance=0.6, expected_version=1)
    with pytest.raises(Stale, match="version 2"):
        owner.update(memory["id"], importance=0.1, expected_version=1)
    with pytest.raises(InvalidParams, match="at least one field"):
        owner.update(memory["id"])
    with pytest.raises(NotFound):
        owner.update(str(uuid.uuid4()), "Anything.")
    assert owner.update(memory["id"], importance=0.6)["version"] == 2


def test_store_many_answers_for_each_item_in_order(owner):
    items = [
        {"content": "Timeout is 30 seconds"},
        {"content": "bad\0"},
        "not an object",
        {"content": "Baseless.", "based_on": [str(uuid.uuid4())]},
        {"content": "Timeout is 30 seconds"},
        {"content": "Timeout is 60 seconds"},
    ]
    answers = [result.get("outcome") or result["error"]["code"] for result in owner.store_many(items)]
    assert answers == ["created", -32602, -32602, -32001, "duplicate", "conflict"]


def test_atomic_store_many_stores_all_or_nothing(owner):
    good = [{"content": f"Turn {number}", "kind": "episode"} for number in range(40)]
    with pytest.raises(NotFound, match=r"items\[40\]"):
        owner.store_many([*good, {"content": "Baseless.", "based_on": [str(uuid.uuid4())]}], atomic=True)
    assert owner.list()["total"] == 0
    owner.store_many(good, atomic=True)
    assert owner.list()["total"] == 40


# The rules alone are tested on every pair. Here a sample shows that the database nominates the right neighbour.
@pytest.mark.parametrize(("name", "step"), [("write-pairs.jsonl", 1), ("more-write-pairs.jsonl", 5)])
def test_labelled_pairs_meet_their_targets(owner, name, step):
    pairs = read_lines(name)[::step]
    for side in ("first", "second"):
        results = owner.store_many({"content": pair[side], "scope": f"p{n}"} for n, pair in enumerate(pairs))
    outcomes = {"same": [], "changed": [], "distinct": []}
    for number, (pair, result) in enumerate(zip(pairs, results, strict=True)):
        outcomes[pair["label"]].append(result["outcome"].replace("duplicate", "merged"))
        if result["outcome"] == "conflict":
            assert owner.recall(pair["first"], scope=f"p{number}")[0]["content"] == pair["second"]

    def share(label, outcome):
        return outcomes[label].count(outcome) / len(outcomes[label])

    assert share("changed", "merged") == share("distinct", "merged") == 0
    assert share("same", "merged") >= 0.75
    assert share("changed", "conflict") >= 0.85
    assert share("distinct", "conflict") <= 0.2


def test_a_rewording_leaves_no_trace_of_having_been_stored_as_new(store):
    first = store.owner.store("Logs are kept for 30 days.")["memory"]
    proposed = str(uuid.uuid4())
    again = store.owner.store("Logs are retained for 30 days.", id=proposed)
    assert (again["outcome"], again["memory"]["id"]) == ("merged", first["id"])
    assert store.sql("SELECT action FROM events WHERE NOT is_read ORDER BY id") == [("store",), ("merge",)]
    assert store.sql("SELECT active_count, chunk_count FROM shelves") == [(1, 1)]


ALONE = "client.store(sys.argv[2], scope='race')"
IN_BULK = "client.store_many([{'content': sys.argv[2], 'scope': 'race'}])[0]"


def race(store, call):
    """Sixteen processes store one fact. Inserts are held back until all are in flight, so that they truly overlap."""
    store.owner.store("The office is in Lisbon.", scope="race")
    script = (
        "import json, sys, memd; client = memd.Client(sys.argv[1]); client.status(); print(flush=True); "
        f"print(json.dumps({call}['memory']['id']))"
    )
    wordings = ["Logs are kept for 30 days.", "Logs are retained for 30 days."]
    with store.connect() as gate, gate.transaction():
        gate.execute("LOCK TABLE memories IN SHARE MODE")
        racers = [
            subprocess.Popen(
                [sys.executable, "-c", script, f"agent-{number}", wordings[number % 2]],
                env=store.env,
                stdout=subprocess.PIPE,
            )
            for number in range(16)
        ]
        for racer in racers:
            racer.stdout.readline()
        wait_for(lambda: store.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") >= [(WRITERS_PER_SCOPE,)])
    ids = {json.loads(racer.communicate()[0]) for racer in racers}
    return ids, {memory["id"] for memory in store.owner.memories() if "Logs" in memory["content"]}


@pytest.mark.parametrize("call", [ALONE, IN_BULK], ids=["alone", "in bulk"])
def test_sixteen_racing_processes_leave_one_row(store, call):
    answered, stored = race(store, call)
    assert len(stored) == 1
    assert answered == stored


def test_without_the_lock_the_race_leaves_duplicates(own):
    own.owner.start()
    own.sql(
        "CREATE OR REPLACE FUNCTION lock_scopes(scopes text[], visibilities visibility[] DEFAULT '{}') "
        "RETURNS void LANGUAGE sql AS 'SELECT'"
    )
    # A single store looks for neighbours after its insert, which also waits for its turn at the shelf's row.
    _, stored = race(own, IN_BULK)
    assert len(stored) > 1
