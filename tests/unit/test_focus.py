"""The focus of a query, with the real model."""

import numpy as np
import pytest

from benchmarks.history_data import DATA, read_histories
from memd.models import registry
from memd.models.embedder import load_embedder
from memd.models.focus import Focus, shipped_focus
from tools.fit_focus import examples_of, loss_and_slope


@pytest.fixture(scope="module")
def examples():
    embedder = load_embedder(registry.DEFAULT.name, None, lambda *_: None)
    english = [each for each in read_histories(DATA / "histories") if each.language == "English"]
    return [example for history in english for example in examples_of(embedder, history)]


@pytest.mark.parametrize("purpose", ["question", "task"])
def test_it_helps_in_projects_that_it_was_not_fitted_on(examples, purpose):
    plain, focused = (
        np.mean([loss_and_slope(focus, each)[0] for each in examples if each.purpose == purpose])
        for focus in (Focus(*np.zeros((2, 384), np.float32)), shipped_focus(registry.DEFAULT.name, purpose))
    )
    assert focused < plain


def test_another_model_has_none():
    assert shipped_focus(registry.E5.name, "question") is None


def test_the_fit_follows_the_true_slope(examples):
    point = np.array(shipped_focus(registry.DEFAULT.name, "task"), float)
    for step in np.random.default_rng(0).normal(0, 1e-6, (5, *point.shape)) * [[100], [1]]:
        for example in examples[:10]:
            (before, slope), (after, _) = (loss_and_slope(Focus(*each), example) for each in (point, point + step))
            assert after - before == pytest.approx((slope * step).sum(), rel=0.05, abs=1e-8)
