import uuid

import pytest

from memd import NotFound


def linked(client, id, **options):
    return {(link["kind"], link["memory"]["content"]) for link in client.links(id, **options)}


@pytest.mark.parametrize(
    ("first", "second", "other"),
    [
        ("Invoices are stored in Postgres.", "The Postgres invoice table is vacuumed weekly.", "Lunch is at noon."),
        ("发票数据保存在数据库里", "每周清理过期的发票数据", "中午十二点吃饭"),
    ],
)
def test_related_memories_are_linked_when_stored(owner, first, second, other):
    ids = [owner.store(text)["memory"]["id"] for text in (other, first, second)]
    assert [linked(owner, id) for id in ids] == [set(), {("related", second)}, {("related", first)}]


def test_bases_and_supersession_are_followed_to_a_depth(store, owner):
    old = owner.store("Timeout is 30 seconds")["memory"]["id"]
    new = owner.store("Timeout is 60 seconds")
    owner.resolve(new["conflict"]["id"], "update")
    decision = owner.store("Show a spinner.", based_on=[new["memory"]["id"]])["memory"]["id"]
    assert linked(owner, decision) == {("based_on", "Timeout is 60 seconds")}
    assert linked(owner, decision, depth=2) - linked(owner, decision) == {("supersedes", "Timeout is 30 seconds")}
    assert "superseded by" in store.run("links", old[:8])
    owner.update(decision, based_on=[])
    assert linked(owner, decision) == set()


def test_an_unknown_memory_has_no_links(owner):
    with pytest.raises(NotFound):
        owner.links(str(uuid.uuid4()))
