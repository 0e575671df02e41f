import pytest

from memd import InvalidParams
from tests.support.daemons import contents, wait_for

MEMORIES = {
    "nine": {"scope": "a_b", "metadata": {"n": 9, "deep": {"x": 1, "y": 2}}, "tags": ["x", "y"], "task": "t1"},
    "ten": {"scope": "a-b", "metadata": {"n": 10}, "tags": ["x"], "kind": "error", "session": "s1"},
    "high": {"scope": "a", "metadata": {"n": "high"}, "subject": "ops", "created_at": "2020-06-01T12:00:00Z"},
    "none": {"scope": "%", "pinned": True},
}


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"scope": "a_b"}, "nine"),
        ({"scope": "%"}, "none"),
        ({"scope": ["a", "a-b"]}, "ten high"),
        ({"kind": "error"}, "ten"),
        ({"agent": "cursor"}, "nine ten high none"),
        ({"agent": "other"}, ""),
        ({"task": "t1"}, "nine"),
        ({"session": ["s1", "s2"]}, "ten"),
        ({"subject": "ops"}, "high"),
        ({"pinned": True}, "none"),
        ({"state": "trashed"}, ""),
        ({"tags": ["x", "y"]}, "nine"),
        ({"tags": ["x"], "kind": "fact"}, "nine"),
        ({"metadata": {"n": 10}}, "ten"),
        ({"metadata": {"n": "10"}}, ""),
        ({"metadata": {"n": {"$gte": 10}}}, "ten"),
        ({"metadata": {"n": {"$gt": 8, "$lt": 10}}}, "nine"),
        ({"metadata": {"n": {"$lte": "i"}}}, "high"),
        ({"metadata": {"n": {"$in": [9, "high"]}}}, "nine high"),
        ({"metadata": {"n": {"$ne": 9}}}, "ten high none"),
        ({"metadata": {"deep": {"x": 1, "y": {"$gt": 1}}}}, "nine"),
        ({"since": "7d"}, "nine ten none"),
        ({"until": "2020-06-03"}, "high"),
    ],
)
def test_filters_match_exactly_in_list_and_recall(store, owner, wanted, expected):
    store.client("cursor").store_many({"content": f"Widget {name}", **fields} for name, fields in MEMORIES.items())
    texts = {f"Widget {name}" for name in expected.split()}
    assert set(contents(owner.memories(wanted))) == texts
    assert set(contents(owner.recall("widget", filter=wanted))) == texts


@pytest.mark.parametrize(
    ("wanted", "named"),
    [
        ({"scop": "a"}, "filter.scop"),
        ({"scope": ""}, "filter.scope"),
        ({"kind": []}, "filter.kind"),
        ({"kind": ["facts"]}, "filter.kind"),
        ({"since": "yesterday-ish"}, "filter.since"),
        ({"until": "99999999999y"}, "filter.until"),
        ({"metadata": {"n": {"$regex": "."}}}, r"\$regex"),
        ({"metadata": {"n": {"$in": 3}}}, r"\$in"),
    ],
)
def test_a_bad_filter_is_named(owner, wanted, named):
    with pytest.raises(InvalidParams, match=named):
        owner.list(wanted)


def test_pages_cover_memories_of_one_instant_once_and_newest_first(owner):
    texts = [f"Turn {number}" for number in range(25)]
    owner.store_many({"content": text, "kind": "episode", "created_at": "2025-01-01"} for text in texts)
    pages = [owner.list(limit=10)]
    while pages[-1]["cursor"]:
        pages.append(owner.list(limit=10, cursor=pages[-1]["cursor"]))
    assert [text for page in pages for text in contents(page["memories"])] == texts[::-1]
    assert [page["total"] for page in pages] == [25, 25, 25]
    with pytest.raises(InvalidParams, match="cursor"):
        owner.list(cursor="nonsense")


def test_dates_are_read_in_the_configured_zone_on_every_interface(own):
    own.configure('timezone = "Asia/Shanghai"')
    stored = own.owner.store("Shipped the release.", created_at="2025-03-02T00:30:00")["memory"]
    assert stored["created_at"] == "2025-03-01T16:30:00+00:00"
    for key, time, total in [
        ("since", "2025-03-02", 1),
        ("until", "2025-03-02", 1),
        ("until", "2025-03-01", 0),
        ("since", "2025-03-02T00:00:00Z", 0),
        ("since", "2025-03-02T00:00:00+08:00", 1),
    ]:
        assert own.owner.list({key: time})["total"] == total
        assert own.json("list", f"--{key}", time, env={"TZ": "America/Lima"})["total"] == total


def test_counts_that_come_from_the_shelves_follow_every_change(store, owner):
    ids = [owner.store(f"Turn {n}.", kind="episode", scope="a")["memory"]["id"] for n in range(6)]
    store.client("agent").store("A long private note. " * 200, scope="a", visibility="private")
    owner.update(ids[0], "Another text.", scope="b")
    owner.update(ids[1], expires_at="2020-01-01")
    owner.forget(ids[2:4])
    owner.restore(ids[2])
    owner.forget(ids[4], erase=True)

    def assert_counts(client, active):
        wait_for(lambda: client.status()["counts"].items() >= {"active": active, "archived": 1, "trashed": 1}.items())
        assert (client.list()["total"], client.list({"scope": "a"})["total"]) == (active, active - 1)

    assert_counts(owner, 4)
    assert_counts(store.client("other"), 3)
