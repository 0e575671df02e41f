"""Where a possible replacement goes, by how sure the judge is and how well it matches by itself."""

import pytest

from memd.index.pairs import Pair
from memd.service.recall.arrangement import Contender, arrange


@pytest.mark.parametrize(
    ("score_of_b", "a_to_b", "b_to_c", "order"),
    [
        (0.95, 0.1, 0, "baxc"),
        (0.7, 0.1, 0, "axbc"),
        (0.7, 0.35, 0, "baxc"),
        (0.2, 0.35, 0, "abxc"),
        (0.2, 0.6, 0, "baxc"),
        # A guess on top of a guess brings nothing along.
        (0.95, 0.1, 0.35, "baxc"),
        (0.2, 0.55, 0.55, "abcx"),
        (0.2, 0.35, 0.9, "acbx"),
    ],
)
def test_the_order_of_a_chain(score_of_b, a_to_b, b_to_c, order):
    """b may replace a, and c may replace b. x is another fact."""
    scores = sorted({"a": 1, "x": 0.8, "b": score_of_b, "c": 0.1}.items(), key=lambda each: -each[1])
    pairs = [
        Pair(older + newer, 0, 0, older, newer, "replaces", confidence, confidence >= 0.57, "")
        for older, newer, confidence in (("a", "b", a_to_b), ("b", "c", b_to_c))
        if confidence
    ]
    places = arrange({id: Contender(score, ord(id)) for id, score in scores}, pairs)
    assert "".join(place.id for place in places) == order
