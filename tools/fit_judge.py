"""Fits the judge on the data that benchmarks/data/README.md names, and writes its weights in memd/judge: make judge

It needs no daemon. Neighbours are found by the daemon's own code, with the default model.
"""

import json
import os
import random
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks.history_data import DATA, Entry, History, read_histories, read_lines
from memd.index.keywords import Shelf
from memd.index.passages import Passage, Passages
from memd.judge.entailment import evidence, load_reader, read_together
from memd.judge.features import Features, Pair, describe, pair_up
from memd.judge.network import Chances, Network
from memd.judge.note import Note
from memd.judge.verdicts import is_doubtful
from memd.models import registry
from memd.models.calibration import calibrate
from memd.models.embedder import load_embedder
from memd.records import Json
from memd.service.model_switch.state import Model
from memd.service.write.neighbours import Claim, nearest_passages
from memd.service.write.passages import index_texts

ROOT = Path(__file__).parent.parent
_VOTERS = 5
_FOLDS = 4
# The entailment model's numbers are many, and each says little. Scaling them down has the regression trust them less.
_SCALE_OF_READING = 0.04
_BLANK = Passage(0, 0, 0, 0, 1, [], [], bytes(16), 0, 0, np.inf, 0.5, 1, "fact", "", None, None, False, [])
_PAIR_LABELS = {"same": "repeats", "changed": "replaces", "distinct": "neither"}
_HEADINGS = ("Dev setup", "Notes", "Conventions", "Project facts", "General", "Workflow", "Things to know", "Rules")
# What is said under two of these is about two things.
_AREAS = ("Backend", "Frontend", "Mobile app", "Admin tool", "Python", "TypeScript", "Staging", "Billing service")


class Example(NamedTuple):
    features: Features
    # A field of Chances.
    label: str
    # The older and the newer.
    texts: tuple[str, str]


def default_model() -> Model:
    embedder = load_embedder(registry.DEFAULT.name, registry.DEFAULT.revision, lambda *_: None)
    return Model(0, embedder, calibrate(embedder))


def claims_of(model: Model, texts: list[str], kinds: list[str]) -> list[Claim]:
    return [
        Claim(text, kind, None, [passage["terms"] for passage in indexed.passages], indexed.embeddings)
        for text, kind, indexed in zip(texts, kinds, index_texts(model, texts), strict=True)
    ]


def neighbourhoods(model: Model, claims: list[Claim]) -> Iterator[list[int]]:
    """For each claim, the places of its neighbours among those before it."""
    index = Passages(model.calibration.dimensions)
    shelf = Shelf(id=1, revision=0, passage_count=0, term_count=0)
    for place, claim in enumerate(claims):
        yield list(dict.fromkeys(nearest_passages(index, shelf, claim, model.calibration))) if place else []
        counts = [1] * len(claim.all_terms)
        passage = _BLANK._replace(id=place, position=place, terms=claim.all_terms, counts=counts)
        index.replace(1, [], [passage], claim.vector[None])
        shelf = shelf._replace(passage_count=place + 1, term_count=shelf.term_count + len(counts))


def label(older: Entry, newer: Entry) -> str:
    return "repeats" if older.fact == newer.fact else "replaces" if older.fact in newer.outdates else "neither"


def history_examples(model: Model, history: History) -> Iterator[Example]:
    entries = history.entries
    claims = claims_of(model, [each.text for each in entries], [each.kind for each in entries])
    notes = [Note(each.text, each.kind) for each in entries]
    chance = random.Random(history.name)

    def pair(older: int, newer: int) -> Pair:
        cosine = float(claims[older].vector @ claims[newer].vector)
        return pair_up(notes[older], notes[newer], cosine, model.calibration)

    for newer, neighbours in enumerate(neighbourhoods(model, claims)):
        # The judge must also work in the first minute, when the nearest memory has few rivals or none.
        small_store = {*neighbours[:1], *chance.sample(range(newer), min(newer, chance.choice((0, 0, 1, 2))))}
        for olders in (neighbours, sorted(small_store)):
            for older, features in zip(olders, describe([pair(older, newer) for older in olders]), strict=True):
                texts = entries[older].text, entries[newer].text
                yield Example(features, label(entries[older], entries[newer]), texts)


def as_digests(history: History) -> History:
    """Several memories at a time, as in a summary of a day's work. Long texts share many words by chance.

    A few come again with one part repeated or replaced, so that length alone does not mean "neither".
    """
    chance = random.Random(history.name)
    size = chance.choice((4, 5, 6, 7))
    groups = [history.entries[start : start + size] for start in range(0, len(history.entries), size)]
    digests = [
        Entry(str(n), 0, "fact", " ".join(each.text for each in group), str(n), frozenset())
        for n, group in enumerate(groups)
    ]
    changes = [
        (digest, old, new)
        for digest, group in zip(digests, groups, strict=True)
        for old in group[:1]
        for new in history.entries[history.entries.index(group[-1]) + 1 :]
        if label(old, new) != "neither"
    ]
    for digest, old, new in list({each[0].id: each for each in changes}.values())[:2]:
        fact, outdates = (digest.fact, frozenset[str]()) if old.fact == new.fact else (new.id, frozenset({digest.fact}))
        digests.append(Entry(new.id, 0, "fact", digest.text.replace(old.text, new.text), fact, outdates))
    return History(history.name, digests, [], [])


def with_headings(pairs: list[Json]) -> Iterator[Json]:
    """The pairs, and each once more as an import would store it: after the heading of its section."""
    chance = random.Random(0)
    for pair in pairs:
        yield pair
        one, other = chance.sample(_HEADINGS, 2)
        first, second = f"{one}: {pair['first']}", pair["second"]
        if pair["label"] == "changed" and chance.random() < 0.2:
            one, other = chance.sample(_AREAS, 2)
            yield {"first": f"{one}: {pair['first']}", "second": f"{other}: {second}", "label": "distinct"}
        yield pair | {"first": first, "second": chance.choice((second, second, f"{one}: {second}"))}


def pair_examples(model: Model, pairs: Iterable[Json]) -> Iterator[Example]:
    for pair in pairs:
        older, newer = claims_of(model, [pair["first"], pair["second"]], ["fact"] * 2)
        notes = Note(older.content, "fact"), Note(newer.content, "fact")
        (features,) = describe([pair_up(*notes, float(older.vector @ newer.vector), model.calibration)])
        yield Example(features, _PAIR_LABELS[pair["label"]], (older.content, newer.content))


def fit(examples: list[Example]) -> Json:
    names = list(examples[0].features)
    inputs = np.array([[each.features[name] for name in names] for each in examples], float)
    labels = [Chances._fields.index(each.label) for each in examples]
    scaler = StandardScaler().fit(inputs)
    # Stopping early is meant: it keeps the networks from learning the examples by heart.
    warnings.simplefilter("ignore", ConvergenceWarning)
    voters = [
        MLPClassifier((48,), alpha=0.3, batch_size=256, learning_rate_init=0.002, max_iter=30, random_state=seed).fit(
            scaler.transform(inputs), labels
        )
        for seed in range(_VOTERS)
    ]
    arrays = {
        "mean": scaler.mean_,
        "scale": scaler.scale_,
        "hidden": [voter.coefs_[0] for voter in voters],
        "hidden_bias": [voter.intercepts_[0] for voter in voters],
        "output": [voter.coefs_[1] for voter in voters],
        "output_bias": [voter.intercepts_[1] for voter in voters],
    }
    return {"features": names} | {name: (np.round(array, 4) + 0.0).tolist() for name, array in arrays.items()}


def doubts(folds: list[list[Example]]) -> Iterator[tuple[Example, Chances]]:
    """The pairs that get a second look, each with the chances of a network that was fitted without its fold."""
    for fold in folds:
        network = Network(fit([each for other in folds if other is not fold for each in other]))
        for example, chances in zip(fold, network.chances([each.features for each in fold]), strict=True):
            if is_doubtful(*example.texts, chances):
                yield example, chances


def fit_second_look(doubted: list[tuple[Example, Chances]]) -> Json:
    reader = load_reader(lambda *_: None)
    pairs = list({example.texts for example, _ in doubted})
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        readings = dict(zip(pairs, pool.map(lambda texts: read_together(reader, *texts), pairs), strict=True))
    inputs = np.array([evidence(chances, readings[example.texts]) for example, chances in doubted])
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0)
    scale[len(Chances._fields) :] /= _SCALE_OF_READING
    labels = [Chances._fields.index(example.label) for example, _ in doubted]
    fitted = LogisticRegression(max_iter=300).fit((inputs - mean) / scale, labels)
    weights = (fitted.coef_ / scale).astype(float).round(5)
    return {"weights": weights.tolist(), "bias": (fitted.intercept_ - weights @ mean).round(5).tolist()}


def save(name: str, weights: Json) -> None:
    (ROOT / "memd/judge" / name).write_text(json.dumps(weights, separators=(",", ":")) + "\n", encoding="utf-8")


def main() -> None:
    model = default_model()
    folds: list[list[Example]] = [[] for _ in range(_FOLDS)]
    for place, history in enumerate(read_histories(DATA / "fitting")):
        folds[place % _FOLDS] += history_examples(model, history)
        folds[place % _FOLDS] += history_examples(model, as_digests(history)) if place % 3 == 0 else ()
    paths = (*sorted((ROOT / "tests/data").glob("*pairs.jsonl")), DATA / "fitting-pairs.jsonl")
    pairs = [pair for path in paths for pair in read_lines(path)]
    for place, fold in enumerate(folds):
        fold.extend(pair_examples(model, with_headings(pairs[place::_FOLDS])))
    examples = [each for fold in folds for each in fold]
    save("weights.json", fit(examples))
    doubted = list(doubts(folds))
    save("entailment.json", fit_second_look(doubted))
    print(f"Fitted on {len(examples):,} pairs, and the second look on {len(doubted):,}.")
    print("Measure it with: python -m benchmarks.histories")


if __name__ == "__main__":
    main()
