"""Fits the weights by which the prompt hook picks memories: python -m tools.fit_suggestions"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import Stopwatch, scratch_daemon
from benchmarks.histories import Tally, store_history
from benchmarks.history_data import DATA, History, read_histories
from benchmarks.prompts import count_prompt, describe
from memd import Client
from memd.records import Json
from memd.service.recall.suggestions import LEAST_CHANCES
from memd.service.recall.usefulness import Evidence, by_script, chances, chosen, words_of

_WEIGHTS = Path(__file__).parents[1] / "memd/service/recall/usefulness.json"
_FOLDS = 10
_QUESTIONS = 4
# A word that fewer projects use says more about a project than about a kind of task.
_LEAST_PROJECTS = 4


class Example(NamedTuple):
    history: History
    prompt: Json
    # Of each candidate.
    entries: list[str]
    evidence: list[Evidence]
    are_useful: list[bool]


def examples_of(client: Client, history: History, memories: dict[str, str]) -> Iterator[Example]:
    entry_of = {memory: entry for entry, memory in memories.items()}
    facts = {entry.id: entry.fact for entry in history.entries}
    # Users ask outright too.
    questions = [each | {"useful": each["answers"]} for each in history.questions if each["answers"]]
    for prompt in history.prompts + questions[:_QUESTIONS]:
        considered = client.call("memory.suggest", query=prompt["text"], scope=history.name, explain=True)["considered"]
        entries, useful = [entry_of[each["id"]] for each in considered], {facts[id] for id in prompt["useful"]}
        yield Example(
            history, prompt, entries, [each["evidence"] for each in considered], [facts[id] in useful for id in entries]
        )


def splits(examples: list[Example]) -> Iterator[tuple[list[Example], list[Example]]]:
    """Into those to fit on and those to try, with no project in both."""
    names = sorted({each.history.name for each in examples})
    for fold in range(_FOLDS):
        tried = set(names[fold::_FOLDS])
        yield (
            [each for each in examples if each.history.name not in tried],
            [each for each in examples if each.history.name in tried],
        )


def fit_words(examples: list[Example]) -> dict[str, float]:
    """What each word of a prompt says about whether it needs any memory."""
    said = [words_of(each.prompt["text"]) for each in examples]
    uses = {(word, each.history.name) for each, words in zip(examples, said, strict=True) for word in words}
    words = sorted(word for word, count in Counter(word for word, _ in uses).items() if count >= _LEAST_PROJECTS)
    fitted = LogisticRegression(C=0.5).fit(
        [[word in its for word in words] for its in said], [bool(each.prompt["useful"]) for each in examples]
    )
    return dict(zip(words, fitted.coef_[0].round(2).tolist(), strict=True))


def fit(examples: list[Example]) -> Json:
    rows: list[Evidence] = []
    are_useful, needs_any, are_best = [], [], []
    # With words fitted elsewhere, or they would seem surer than they are.
    for others, tried in splits(examples):
        words = fit_words(others)
        for example in tried:
            need = sum(words.get(word, 0) for word in words_of(example.prompt["text"]))
            rows += [each | {"need": need} for each in example.evidence]
            are_useful += example.are_useful
            needs_any += [bool(example.prompt["useful"])] * len(example.evidence)
            are_best += [rank == 0 for rank in range(len(example.evidence))]
    inputs = np.array([list(row.values()) for row in rows])
    least, most = np.quantile(inputs, [0.005, 1], axis=0)
    inputs = by_script(np.clip(inputs, least, most), list(rows[0]))
    # Some hardly vary where the model cannot read, and must not be blown up.
    mean, scale = inputs.mean(axis=0), np.tile(inputs[:, : len(least)].std(axis=0), 2)

    def regress(among: list[bool], labels: list[bool]) -> Json:
        fitted = LogisticRegression(C=0.3).fit((inputs[among] - mean) / scale, np.array(labels)[among])
        weights = fitted.coef_[0] / scale
        return {"weights": weights.round(4).tolist(), "bias": round(fitted.intercept_[0] - weights @ mean, 4)}

    return {
        "names": list(rows[0]),
        "least": least.round(4).tolist(),
        "most": most.round(4).tolist(),
        "prompt": regress(are_best, needs_any),
        "memory": regress(needs_any, are_useful),
        "words": fit_words(examples),
    }


def cross_validate(examples: list[Example], settings: dict[str, tuple[float, float]]) -> dict[str, Tally]:
    tallies = {setting: Tally() for setting in settings}
    for others, tried in splits(examples):
        weights = fit(others)
        for history, prompt, entries, evidence, _ in (each for each in tried if each.prompt["type"] == "prompt"):
            its = chances(prompt["text"], evidence, weights) if evidence else []
            for setting, least in settings.items():
                count_prompt(tallies[setting], history, prompt, [entries[at] for at in chosen(its, *least)])
    return tallies


def save(weights: Json) -> None:
    _WEIGHTS.write_text(json.dumps(weights, separators=(",", ":"), ensure_ascii=False) + "\n", encoding="utf-8")


def main() -> None:
    examples: list[Example] = []
    with scratch_daemon("default") as client:
        for history in read_histories(DATA / "fitting"):
            if history.prompts:
                examples += examples_of(client, history, store_history(client, history, Stopwatch()))
    for setting, tally in cross_validate(examples, LEAST_CHANCES).items():
        print(f"{setting}, each project left out: {describe(tally)}")
    save(fit(examples))
    print("Measure it with: python -m benchmarks.prompts")


if __name__ == "__main__":
    main()
