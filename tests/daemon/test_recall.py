import math

import pytest

from memd.service.recall.ranking import as_total
from tests.support.daemons import contents, wait_for

DOG = "Puppies need daily walks."
CODE = "The upload failed with ERR_CONN_RESET."


@pytest.fixture
def filled(owner):
    owner.store_many({"content": text} for text in (DOG, CODE, "Invoices are kept in Postgres."))
    return owner


def test_the_vector_weight_goes_from_keywords_to_meaning(filled):
    assert filled.recall("exercise for a young dog", vector_weight=0) == []
    assert contents(filled.recall("exercise for a young dog", vector_weight=1))[0] == DOG
    assert contents(filled.recall("ERR_CONN_RESET", vector_weight=0)) == [CODE]
    assert not filled.recall("ERR_CONN_RESET", vector_weight=1, explain=True)[0]["explain"].get("keywords")


def test_scores_are_ordered_shares_that_their_parts_add_up_to(filled):
    found = filled.recall("upload invoices", min_score=0, explain=True)
    scores = [memory["score"] for memory in found]
    assert len(found) == 3
    assert scores == sorted(scores, reverse=True)
    assert 0 <= scores[-1] < scores[0] <= 1
    assert [sum(memory["explain"].values()) for memory in found] == pytest.approx(scores, abs=0.001)
    assert len(filled.recall("upload invoices", min_score=scores[1] - 0.001)) == 2


def keyword_part(memory):
    return as_total(memory["score"]) * memory["explain"]["keywords"] / memory["score"]


def test_keyword_scores_are_bm25(owner):
    texts = ["apple apple pear", "apple plum fig kiwi lime", "pear plum"]
    owner.store_many({"content": text, "dedup": False} for text in texts)

    def bm25(count, length, holders):
        weight = math.log(1 + (53 - holders + 0.5) / (holders + 0.5))
        return weight * count * 2.2 / (count + 1.2 * (0.6 + 0.4 * length / (10 / 3)))

    found = owner.recall("apple kiwi", vector_weight=0.5, min_score=0, explain=True)
    found = {memory["content"]: memory for memory in found}
    ratio = keyword_part(found[texts[0]]) / keyword_part(found[texts[1]])
    assert ratio == pytest.approx(bm25(2, 3, 2) / (bm25(1, 5, 2) + bm25(1, 5, 1)), abs=0.01)


def test_a_scope_is_searched_with_global(owner):
    owner.store_many({"content": "Use tabs.", "scope": scope} for scope in ("a", "b", "global"))
    assert {memory["scope"] for memory in owner.recall("tabs", scope="a")} == {"a", "global"}
    assert {memory["scope"] for memory in owner.recall("tabs", scope="a", filter={"scope": "a"})} == {"a"}
    assert len(owner.recall("tabs")) == 3


def test_expired_memories_never_show_or_crowd_out_the_rest(owner):
    expired = {"content": "Staging is frozen.", "expires_at": "2020-01-01", "dedup": False}
    owner.store_many([expired] * 120 + [{"content": "Staging was frozen for a week in the spring audit."}])
    assert len(owner.recall("Staging is frozen.")) == 1
    assert owner.list()["total"] == 1
    wait_for(lambda: owner.status()["counts"]["active"] == 1)


def test_only_returned_memories_are_reinforced(filled):
    filled.recall("ERR_CONN_RESET", limit=1)
    filled.recall("ERR_CONN_RESET", limit=1, reinforce=False)
    assert {m["content"]: m["recall_count"] for m in filled.memories() if m["recall_count"]} == {CODE: 1}


def test_recall_many_answers_in_order(filled):
    assert [contents(found) for found in filled.recall_many(["upload", "puppy"], limit=1)] == [[CODE], [DOG]]


def test_an_empty_store_recalls_nothing(owner):
    assert owner.recall("anything at all") == []
