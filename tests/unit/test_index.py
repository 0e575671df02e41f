"""The index in the daemon's memory, by itself."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.index.keywords import Shelf, weigh
from memd.index.pairs import Pair, Pairs
from memd.index.postings import Holders, Postings
from memd.index.signs import Signs
from memd.index.vectors import Vectors

rows_of_terms = st.lists(st.dictionaries(st.integers(-5, 5), st.integers(1, 9), max_size=4), min_size=1, max_size=12)


@given(st.lists(rows_of_terms, max_size=8))
def test_postings_name_every_holder_however_they_were_added(batches):
    postings, rows = Postings(), []
    for batch in batches:
        postings.extend(len(rows), [list(row) for row in batch], [list(row.values()) for row in batch])
        rows += batch
    eligible = np.arange(len(rows)) % 3 > 0
    terms = list(range(-6, 7))
    holders = postings.holders(terms, eligible)
    for term in terms:
        span = holders.spans[term]
        expected = [(number, row[term]) for number, row in enumerate(rows) if term in row and eligible[number]]
        assert list(zip(holders.rows[span], holders.counts[span], strict=True)) == expected


def test_passing_over_common_terms_changes_no_best_row():
    random = np.random.default_rng(0)
    shares = [0.0005, 0.004, 0.02, 0.25, 0.4, 0.6]
    held = [np.flatnonzero(random.random(40_000) < share).astype(np.int32) for share in shares]
    bounds = np.cumsum([0, *map(len, held)])
    spans = {term: slice(*span) for term, span in enumerate(pairwise(bounds))}
    holders = Holders(np.concatenate(held), random.geometric(0.7, bounds[-1]).astype(np.int16), spans)
    lengths, every = random.integers(5, 40, 40_000).astype(np.int16), np.arange(40_000)
    for terms in (*combinations(range(6), 3), range(6)):
        keywords = weigh([Shelf(1, 0, 40_000, 800_000)], {term: len(held[term]) for term in terms}, holders)
        for eligible in (every >= 0, every % 50 == 0):
            rows, scores = keywords.candidates(lengths, eligible, 40)
            exact = keywords.term_scores(every, lengths).sum(axis=1) * eligible
            assert scores == pytest.approx(exact[rows])
            assert np.sort(scores)[-40:] == pytest.approx(np.sort(exact[exact > 0])[-40:])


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


@pytest.mark.parametrize(
    ("dimensions", "share", "compared"), [(384, 1 / 3, 127), (384, 1 / 6, 63), (100, 1 / 3, 31), (2, 1 / 6, 1)]
)
def test_the_shortlist_has_the_rows_whose_signs_agree_most(monkeypatch, dimensions, share, compared):
    monkeypatch.setattr("memd.index.signs._BLOCK_WORDS", 50)
    random = np.random.default_rng(0)
    are_positive, signs = random.random((9001, dimensions)) < 0.5, Signs(dimensions)
    for start in range(0, 9001, 200):
        signs.put(start, are_positive[start : start + 203])
    for query in random.normal(0, 1, (10, dimensions)).astype(np.float32):
        eligible = random.random(9001) < 0.7
        telling = np.abs(query).argsort()[-compared:]
        agreements = (are_positive == (query > 0))[:, telling].sum(axis=1)
        expected = eligible & (agreements >= np.sort(agreements[eligible])[-300])
        assert signs.most_like(query, share, eligible, 300).tolist() == expected.nonzero()[0].tolist()


def test_vectors_that_come_one_by_one_are_found():
    points = np.random.default_rng(0).normal(0, 1, (2600, 384)).astype(np.float32)
    vectors = Vectors(384)
    vectors.extend(points[:2501])
    for row in range(2501, 2600):
        vectors.extend(points[row : row + 1])
        for sought in (row, row - 1):
            rows, _ = vectors.candidates(points[sought], np.ones(row + 1, np.bool_), 3)
            assert sought in rows and len(rows) < 500


def row_of_pairs(relation, is_dispute):
    pairs = Pairs()
    for older in range(1000):
        ends = older, older + 1
        pairs.replace(Pair(str(older), *ends, *map(str, ends), relation, 0.99, is_dispute, ""), is_open=True)
    return pairs


def test_a_recall_follows_disputes_to_their_end_and_guesses_only_a_little():
    assert len(row_of_pairs("replaces", True).around([0], facts=1)) == 1000
    assert len(row_of_pairs("replaces", False).around(range(0, 1000, 10), facts=5)) == 5 * 2
    assert len(row_of_pairs("repeats", False).around(range(10, 1000, 10), facts=5)) == 5 * 4


def test_repeats_of_a_better_match_do_not_count_among_the_facts_that_are_followed():
    found = row_of_pairs("repeats", False).around([10, 11, 9, 12, 500, 600], facts=2)
    assert {pair.older_position for pair in found} == {*range(7, 14), *range(498, 502)}
