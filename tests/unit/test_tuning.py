"""The tuning of the default model, with the real model."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from benchmarks.history_data import DATA, read_histories, read_lines
from memd.errors import Unavailable
from memd.models import registry, tuning, word_table
from memd.models.conversion import LARGEST_WEIGHT
from memd.models.embedder import Embedder, recipe_for
from memd.models.encoder import load_encoder
from memd.models.tuning import tuned


@pytest.fixture(scope="module")
def embedders():
    encoders = [load_encoder(registry.DEFAULT.name, None, lambda *_: None, may_tune=may) for may in (False, True)]
    return [Embedder(encoder, recipe_for(encoder)) for encoder in encoders]


def test_it_changes_every_matrix_and_nothing_else(embedders):
    path = embedders[0].encoder.files.weights
    before, after = onnx.load(path).graph, onnx.load_from_string(tuned(path)).graph
    changed = [new for old, new in zip(before.initializer, after.initializer, strict=True) if old != new]
    assert {each.name for each in changed} == {node.input[1] for node in before.node if node.op_type == "MatMulInteger"}
    assert max(np.abs(numpy_helper.to_array(each)).max() for each in changed) <= LARGEST_WEIGHT
    assert before.node == after.node


def test_it_finds_more_answers_in_projects_that_it_was_not_fitted_on(embedders):
    histories = [each for each in read_histories(DATA / "histories") if each.language == "English"]

    def hits(embedder, history):
        notes = embedder.passages([each.text for each in history.entries])
        nearest = (embedder.queries([each["text"] for each in history.questions]) @ notes.T).argmax(axis=1)
        pairs = zip(nearest, history.questions, strict=True)
        return sum(history.entries[at].id in question["answers"] + question["stale"] for at, question in pairs)

    published, with_tuning = (sum(hits(embedder, each) for each in histories) for embedder in embedders)
    assert with_tuning >= published + 5


def test_many_texts_at_once_get_the_tuning_too(embedders):
    published, with_tuning = embedders
    texts = [f"The job number {n} runs every night." for n in range(100)]
    in_bulk = with_tuning.passages(texts)[0]
    assert in_bulk @ with_tuning.passages(texts[:1])[0] > 0.98 > in_bulk @ published.passages(texts[:1])[0]


def test_no_note_that_is_measured_on_is_in_its_data():
    fitted = {note for path in (DATA / "tuning").iterdir() for fact in read_lines(path) for note in fact["notes"]}
    measured = [history for folder in ("held-out", "histories") for history in read_histories(DATA / folder)]
    assert fitted and fitted.isdisjoint(entry.text for history in measured for entry in history.entries)


def test_a_missing_tuning_is_not_blamed_on_the_model(monkeypatch, tmp_path):
    monkeypatch.setattr(tuning, "FACTORS", tmp_path / "tuning.npz")
    tuning._factors.cache_clear()
    with pytest.raises(Unavailable, match=r"tuning\.npz cannot be read.*Install memd again"):
        load_encoder(registry.DEFAULT.name, None, lambda *_: None)


def test_the_table_of_words_is_the_one_in_the_graph_also_after_a_rest(embedders):
    path = embedders[0].encoder.files.weights
    (stored,) = (each for each in onnx.load(path).graph.initializer if each.name == word_table.NAME)
    table = word_table.WordTable(path)
    for _ in range(2):
        assert np.array_equal(table.value.numpy(), numpy_helper.to_array(stored))
        table.let_go()
