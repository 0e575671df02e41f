"""The methods that summarise the store for `memd ui`."""

import itertools

import pytest

from memd.errors import NotFound


def test_fading_soon_names_what_a_later_decay_would_archive(store, owner):
    kinds = itertools.product(("scratch", "error", "fact", "document"), (0, 0.5, 1), (False, True), range(4))
    items = [{"content": "A note.", "kind": k, "importance": i, "pinned": p, "dedup": False} for k, i, p, _ in kinds]
    owner.store_many([*items, {"content": "It expires.", "pinned": True, "expires_at": "7d"}])
    # Also idle for longer than the store has been used, as an imported memory can be.
    store.sql(
        "UPDATE usage SET last_used = last_used - position % 4 * 110, recall_count = position % 3 "
        "FROM memories WHERE id = memory"
    )
    for days in (0, 30, 400):
        listed = owner.call("decay.list", days=days, limit=1000)
        due = owner.decay(dry_run=True, after_days=days)
        assert {memory["id"] for memory in listed["memories"]} == set(due["ids"])
        assert listed["total"] == due["count"] > 0


def test_an_agent_learns_nothing_of_anothers_private_memory(store):
    claude, cursor = store.client("claude"), store.client("cursor")
    hidden = claude.store("Mine alone.", scope="diary", tags=["secret"], kind="scratch", visibility="private")
    cursor.store("For everyone.", tags=["open"])
    assert cursor.call("memory.facets") == {"scopes": ["global"], "agents": ["cursor"], "tags": ["open"]}
    assert [each.call("decay.list")["total"] for each in (claude, cursor)] == [1, 0]
    with pytest.raises(NotFound):
        cursor.call("memory.usage", id=hidden["memory"]["id"])
