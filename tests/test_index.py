"""The index in the daemon's memory: alone, and as a copy of the database."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.index.postings import Postings
from memd.index.vectors import Vectors
from memd.service.mirror import Copy
from memd.store import embedded
from memd.store.database import Database
from tests.support import contents, wait_for

rows_of_terms = st.lists(st.dictionaries(st.integers(-5, 5), st.integers(1, 9), max_size=4), min_size=1, max_size=12)


@given(st.lists(rows_of_terms, max_size=8))
def test_postings_name_every_holder_however_they_were_added(batches):
    postings, rows = Postings(), []
    for batch in batches:
        postings.extend(len(rows), [list(row) for row in batch], [list(row.values()) for row in batch])
        rows += batch
    eligible = np.arange(len(rows)) % 3 > 0
    terms = list(range(-6, 7))
    for term, holders in zip(terms, postings.holders(terms, eligible), strict=True):
        expected = [(number, row[term]) for number, row in enumerate(rows) if term in row and eligible[number]]
        assert sorted(zip(*holders, strict=True)) == expected


@pytest.mark.parametrize("offset", [0, 2], ids=["around the origin", "on one side, like E5"])
def test_the_shortlist_holds_the_nearest_vectors_under_any_filter(offset):
    random = np.random.default_rng(0)
    centres = random.normal(offset, 1, (300, 384))
    points = (centres[random.integers(300, size=30_020)] + random.normal(0, 1, (30_020, 384))).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    queries, points = points[:20], points[20:]
    vectors = Vectors(384)
    for block in np.split(points, 30):
        vectors.extend(block)
    for step in (1, 10, 100):
        eligible = np.arange(len(points)) % step == 0
        missed = 0
        for query in queries:
            rows, cosines = vectors.candidates(query, eligible, 40)
            nearest = np.argsort(np.where(eligible, points @ query, -1))[-10:]
            assert eligible[rows].all()
            missed += len(set(nearest) - set(rows[np.argsort(cosines)[-40:]]))
        assert missed <= 4


def test_a_scope_that_is_not_loaded_yet_gives_the_same_answers(store, owner):
    owner.store("A routine entry about nothing much.", kind="episode", scope="project:large")
    store.multiply("project:large", 4000)
    for text in ("Deploys go through Argo.", "Argo runs in the tools cluster.", "The tools cluster is in Dublin."):
        owner.store(text, kind="episode", scope="project:large")

    def answer():
        hits = owner.recall("Where does Argo run?", scope="project:large", reinforce=False, limit=3, min_score=0)
        return [(hit["content"], hit["score"]) for hit in hits]

    first = answer()
    assert first[0][0] == "Argo runs in the tools cluster."
    assert all(answer() == first for _ in range(20))


def test_a_copy_loads_in_the_background_and_drops_what_was_deleted(store, owner):
    owner.store("A routine entry.", kind="episode", scope="project:large")
    store.multiply("project:large", 4000)
    ((model_id,),) = store.sql("SELECT id FROM models")
    copy = Copy(model_id, 384)
    with closing(Database(embedded.address(store.home.postgres_sockets), "")) as database:

        def shelves():
            with database.acting_as("owner") as queries:
                return queries.rows("searched_shelves", scopes=None, except_scopes=[])

        (shelf,) = shelves()
        assert copy.is_far_behind([shelf])
        copy.catch_up_in_background(lambda: database.acting_as("owner"), [shelf])
        wait_for(lambda: copy.revision(shelf["id"]) == shelf["revision"])
        assert copy.passages.eligible([shelf["id"]]).sum() == 4001
        owner.forget([memory["id"] for memory in owner.list(limit=7)["memories"]], erase=True)
        with database.acting_as("owner") as queries:
            copy.catch_up(queries, shelves())
        assert copy.passages.eligible([shelf["id"]]).sum() == 3994


def test_the_index_follows_every_kind_of_change(owner):
    def found(**wanted):
        return contents(owner.recall("Argo deploys", filter=wanted, reinforce=False))

    memory_id = owner.store("Deploys go through Argo.", scope="project:one")["memory"]["id"]
    assert found(scope="project:one") == ["Deploys go through Argo."]
    for change in ({"scope": "project:two"}, {"kind": "decision"}, {"subject": "Platform"}, {"tags": ["ops"]}):
        assert found(**change) == []
        owner.update(memory_id, **change)
        assert found(**change) == ["Deploys go through Argo."]
    assert found(scope="project:one") == []
    owner.update(memory_id, created_at="2020-01-01T00:00:00Z")
    assert found(until="2021-01-01") == ["Deploys go through Argo."]
    owner.forget(memory_id)
    assert found() == []
    owner.restore(memory_id)
    owner.update(memory_id, "Argo deploys everything.")
    assert found() == ["Argo deploys everything."]
