import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from memd import NotFound, Stale
from tests.support.daemons import contents, wait_for

OLD, NEW, NEWEST = (f"Timeout is {seconds} seconds" for seconds in (30, 60, 90))


@pytest.fixture
def conflict(owner):
    owner.store(OLD)
    owner.store(NEW)
    (conflict,) = owner.conflicts()
    return conflict


@pytest.mark.parametrize(("old", "new"), [(OLD, NEW), ("Always squash commits.", "Never squash commits.")])
def test_a_correction_is_stored_queued_and_recalled_first(owner, old, new):
    first = owner.store(old)["memory"]
    second = owner.store(new)
    assert (second["outcome"], second["conflict"]["with"]) == ("conflict", first["id"])
    recalled = owner.recall(old)
    assert contents(recalled) == [new, old]
    assert recalled[0]["score"] >= recalled[1]["score"]
    assert [memory.get("disputed_by") for memory in recalled] == [None, [second["memory"]["id"]]]
    assert [conflict["id"] for conflict in owner.conflicts()] == [second["conflict"]["id"]]
    wait_for(lambda: owner.status()["counts"]["conflicts"] == 1)


def test_a_correction_is_recalled_by_words_that_only_the_old_memory_has(owner):
    owner.store("The user lives in Lisbon.")
    owner.store("The user lives in Toronto.")
    assert contents(owner.recall("Lisbon", vector_weight=0, limit=1)) == ["The user lives in Toronto."]


def test_many_corrections_rank_newest_first(owner):
    texts = [f"Timeout is {seconds} seconds" for seconds in range(10, 150, 10)]
    results = [owner.store(text) for text in texts]
    assert contents(owner.recall(texts[0], limit=20)) == texts[::-1]
    assert results[-1]["conflict"]["with"] == results[-2]["memory"]["id"]


@pytest.mark.parametrize("settled", [False, True])
def test_going_back_to_the_first_statement_makes_it_current(owner, conflict, settled):
    if settled:
        owner.resolve(conflict["id"], "update")
    assert owner.store(OLD)["outcome"] == "conflict"
    assert contents(owner.recall(NEW)) == [OLD, NEW]
    assert [(each["old"]["content"], each["new"]["content"]) for each in owner.conflicts()] == [(NEW, OLD)]


def test_a_backdated_statement_is_the_older_side(owner):
    owner.store(NEW)
    for _ in range(2):
        owner.store(OLD, created_at="2020-01-01")
        assert contents(owner.recall(OLD)) == [NEW, OLD]


@pytest.mark.parametrize(
    ("decision", "states", "recalled"),
    [
        ("update", ("superseded", "active"), {NEW}),
        ("append", ("active", "active"), {OLD, NEW}),
        ("reject", ("active", "trashed"), {OLD}),
    ],
)
def test_resolving_records_who_when_and_why(store, owner, conflict, decision, states, recalled):
    settled = store.client("judge").resolve(conflict["id"], decision, "Checked the config.")
    assert (settled["old"]["state"], settled["new"]["state"]) == states
    assert (settled["resolved_by"], settled["rationale"]) == ("judge", "Checked the config.")
    assert settled["resolved_at"] > settled["created_at"]
    found = owner.recall("timeout")
    assert set(contents(found)) == recalled
    assert not any("disputed_by" in memory for memory in found)
    assert (owner.conflicts(), len(owner.conflicts(state="resolved"))) == ([], 1)
    report = owner.conflict_report()
    assert (report["resolved"], report["by_decision"][decision], report["by_agent"]["judge"][decision]) == (1, 1, 1)
    assert owner.conflict_report(since="2999-01-01")["resolved"] == 0


def test_only_one_of_several_resolvers_wins(store, conflict):
    def resolve(decision):
        try:
            return store.client().resolve(conflict["id"], decision)["decision"]
        except Stale:
            return None

    with ThreadPoolExecutor() as pool:
        assert sum(map(bool, pool.map(resolve, ["update", "reject"] * 3))) == 1
    assert store.owner.list()["total"] == 1


@pytest.mark.parametrize("side", ["old", "new"])
def test_resolving_notices_an_edit_of_either_side(owner, conflict, side):
    owner.update(conflict[side]["id"], "The office is in Lisbon.")
    with pytest.raises(Stale, match="changed since"):
        owner.resolve(conflict["id"], "update")
    assert (owner.list()["total"], owner.conflicts()) == (2, [])


def test_resolving_notices_that_a_side_was_superseded(owner, conflict):
    owner.resolve(owner.store(NEWEST)["conflict"]["id"], "update")
    with pytest.raises(Stale):
        owner.resolve(conflict["id"], "update")
    assert contents(owner.recall("timeout")) == [NEWEST, OLD]


def test_an_edit_that_still_conflicts_is_queued_again(owner, conflict):
    owner.update(conflict["old"]["id"], "The timeout is 30 seconds.")
    assert [each["new"]["content"] for each in owner.conflicts()] == [NEW]
    owner.update(conflict["old"]["id"], NEWEST)
    assert [each["new"]["content"] for each in owner.conflicts()] == [NEWEST]


def test_a_tag_or_a_rewording_leaves_a_conflict_standing(owner, conflict):
    owner.update(conflict["old"]["id"], tags=["net"])
    assert owner.store("The timeout is 60 seconds.")["outcome"] == "merged"
    assert owner.resolve(conflict["id"], "update")["state"] == "resolved"


def test_conflicts_are_listed_by_scope_and_found_by_id(owner, conflict):
    assert (len(owner.conflicts(scope="global")), owner.conflicts(scope="other")) == (1, [])
    with pytest.raises(NotFound):
        owner.resolve(str(uuid.uuid4()), "update")


def test_corrections_form_a_chain_that_closes_when_a_link_goes(owner):
    texts = [f"Timeout is {seconds} seconds" for seconds in range(10, 40)]
    results = [owner.store(text) for text in texts]
    assert len(owner.conflicts()) == len(texts) - 1
    owner.resolve(results[10]["conflict"]["id"], "update")
    owner.resolve(results[20]["conflict"]["id"], "reject")
    owner.update(results[5]["memory"]["id"], "The office is in Lisbon.")
    owner.store(texts[2])
    expected = [texts[2], *(text for n, text in reversed(list(enumerate(texts))) if n not in (2, 5, 9, 20))]
    assert contents(owner.recall("timeout", limit=40)) == expected
    assert len(owner.conflicts()) == len(expected) - 1


def test_what_was_stated_last_stays_current(owner):
    old, new = (owner.store(text, created_at=age)["memory"] for text, age in ((OLD, "10d"), (NEW, "5d")))
    owner.store(OLD)
    owner.store(NEW, created_at=new["created_at"])
    for memory in (old, new):
        owner.update(memory["id"], memory["content"] + ".")
        assert owner.recall("timeout")[0]["id"] == old["id"]


def test_an_edit_outranks_a_statement_from_before_it(owner):
    owner.update(owner.store(OLD, created_at="10d")["memory"]["id"], NEWEST)
    owner.store(NEW, created_at="5d")
    assert contents(owner.recall("timeout")) == [NEWEST, NEW]


def test_a_new_subject_or_date_is_judged_again(owner, conflict):
    owner.update(conflict["new"]["id"], subject="another service")
    assert owner.conflicts() == []
    owner.update(conflict["new"]["id"], subject=None, created_at="2020-01-01")
    assert [each["new"]["content"] for each in owner.conflicts()] == [OLD]


def test_an_edit_into_a_repeat_is_queued(owner, conflict):
    owner.update(conflict["new"]["id"], OLD)
    assert [each["reason"] for each in owner.conflicts()] == ["both say the same"]


def test_following_a_chain_never_goes_through_all_the_disputes(store, owner):
    """While they are few, that looks as cheap to the planner, and a plan is kept."""
    ids = [owner.store(f"The timeout is {n} seconds.")["memory"]["id"] for n in (10, 20)]
    store.sql("ANALYZE conflicts")
    (followed,) = store.sql(
        "SELECT pg_stat_get_xact_numscans('conflicts_shelf_idx'::regclass), * FROM "
        f"(SELECT corrections_of('{{{ids[0]}}}')::text[], corrected_by('{{{ids[1]}}}')::text[] OFFSET 0) chains"
    )
    assert followed == (0, ids[1:], ids[:1])
