from hypothesis import given
from hypothesis import strategies as st

from memd.text.passages import passages

PIECES = st.sampled_from(["word ", "。", ". ", "\n\n", " ", "字" * 90, "x" * 900])


@given(st.lists(PIECES, min_size=1, max_size=300).map("".join), st.sampled_from([len, lambda text: len(text.split())]))
def test_passages_cover_the_text_and_fit_the_model(text, count):
    pieces = [text[start:stop] for start, stop in passages(text, count)]
    assert "".join(pieces) == text
    assert all(piece and count(piece) <= 160 for piece in pieces)
