"""Fits how the default model's queries are focused, and writes memd/models/focus.json: make focus

It needs no daemon. Run `make suggestions` afterwards, because the prompt hook's weights rest on this.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from benchmarks.history_data import DATA, History, read_histories
from memd.index.keywords import Shelf, weigh
from memd.index.postings import Postings
from memd.models import registry
from memd.models.embedder import Embedder, load_embedder
from memd.models.encoder import Floats
from memd.models.focus import Focus, Purpose
from memd.text.terms import term_counts

_WEIGHTS = Path(__file__).parents[1] / "memd/models/focus.json"
# A note's logit is this times its cosine, and that times its share of the query's terms, as in a recall.
_WEIGHT_OF_COSINE, _WEIGHT_OF_TERMS = 23, 6
# Of the squared lengths of the two parts of a focus. Chosen with a third of the fitting projects left out.
_PENALTIES = np.array([[0.0001], [0.2]])
# Of the examples of the other purpose, which have much to teach too.
_WEIGHT_OF_OTHERS = 0.2

Numbers = NDArray[np.float64]


class Example(NamedTuple):
    purpose: Purpose
    tokens: Floats
    # These have a row for each note of the project.
    vectors: Floats
    term_shares: Floats
    is_wanted: NDArray[np.bool_]


def examples_of(embedder: Embedder, history: History) -> Iterator[Example]:
    """Every wording of a wanted fact is wanted, even an outdated one: telling those apart is the judge's job."""
    entries = history.entries
    vectors = embedder.passages([each.text for each in entries])
    counts = [term_counts(each.text) for each in entries]
    lengths = np.array([sum(each.values()) for each in counts], np.int16)
    postings = Postings()
    postings.extend(0, [list(each) for each in counts], [list(each.values()) for each in counts])
    shelf = Shelf(0, 0, len(entries), int(lengths.sum()))
    for query in history.questions + history.prompts:
        ids = query["answers" if "answers" in query else "useful"]
        facts = {fact for each in entries if each.id in ids for fact in (each.fact, *each.outdates)}
        if facts and (terms := list(term_counts(query["text"]))):
            holders = postings.holders(terms, np.ones(len(entries), np.bool_))
            keywords = weigh([shelf], {term: holders.count(term) for term in terms}, holders)
            shares = keywords.term_scores(np.arange(len(entries)), lengths).sum(axis=1) / sum(keywords.weights.values())
            ((_, tokens),) = embedder.encoder.run([embedder.encoder.encode(query["text"])])
            is_wanted = np.array([each.fact in facts for each in entries])
            yield Example("question" if "answers" in query else "task", tokens, vectors, shares, is_wanted)


def loss_and_slope(focus: Focus, example: Example) -> tuple[float, Floats]:
    """Minus the log of the chance that a wanted note is drawn, and its gradient by the two parts of the focus."""
    tokens = example.tokens
    sizes = np.linalg.norm(tokens, axis=1)
    weights = np.exp(tokens @ focus.telling / sizes)
    total = weights @ tokens
    pooled = focus.pool(tokens)
    vector = pooled / np.linalg.norm(pooled)
    odds = np.exp(_WEIGHT_OF_COSINE * (example.vectors @ vector) + _WEIGHT_OF_TERMS * example.term_shares)
    wanted_odds = odds * example.is_wanted
    by_vector = _WEIGHT_OF_COSINE * (odds / odds.sum() - wanted_odds / wanted_odds.sum()) @ example.vectors
    by_pooled = _before_scaling(pooled, by_vector)
    by_telling = (tokens @ _before_scaling(total, by_pooled) * weights / sizes) @ tokens
    return float(np.log(odds.sum() / wanted_odds.sum())), np.array([by_telling, by_pooled])


def _before_scaling(vector: Floats, slope: Floats) -> Floats:
    """From the gradient by a vector that was scaled to length 1, that by the vector itself."""
    square = vector @ vector
    return np.asarray((slope - vector * (vector @ slope) / square) / np.sqrt(square))


def fit(examples: list[Example], purpose: Purpose) -> Focus:
    shares = np.array([1 if each.purpose == purpose else _WEIGHT_OF_OTHERS for each in examples])
    # The search goes in units in which both parts have the same penalty, or it would take many times as long.
    units = _PENALTIES**-0.5

    def as_focus(point: Numbers) -> Focus:
        return Focus(*(point.reshape(2, -1) * units).astype(np.float32))

    def objective(point: Numbers) -> tuple[float, Numbers]:
        focus = as_focus(point)
        losses, slopes = zip(*(loss_and_slope(focus, each) for each in examples), strict=True)
        slope = (np.average(slopes, axis=0, weights=shares) * units).ravel()
        return np.average(losses, weights=shares) + point @ point, slope + 2 * point

    start = np.zeros(2 * examples[0].vectors.shape[1])
    return as_focus(minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-4).x)


def main() -> None:
    embedder = load_embedder(registry.DEFAULT.name, None, lambda *_: None)
    english = [each for each in read_histories(DATA / "fitting") if each.language == "English" and each.questions]
    examples = [example for history in english for example in examples_of(embedder, history)]
    purposes: tuple[Purpose, ...] = ("question", "task")
    fitted = {
        purpose: {
            name: values.astype(float).round(4).tolist() for name, values in fit(examples, purpose)._asdict().items()
        }
        for purpose in purposes
    }
    _WEIGHTS.write_text(json.dumps({registry.DEFAULT.name: fitted}, separators=(",", ":")) + "\n", encoding="utf-8")
    print(f"Fitted on {len(examples):,} queries. Measure it with: python -m benchmarks.histories")


if __name__ == "__main__":
    main()
