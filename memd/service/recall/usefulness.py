"""How likely a recalled memory is to help with a prompt. tools/fit_suggestions.py fits usefulness.json.

Recall always has a best match, so its score alone cannot say whether a task needs any memory.
"""

import json
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from memd.models.calibration import Calibration
from memd.records import Json
from memd.service.recall.pipeline import Result
from memd.service.recall.pool import Pool, Scores
from memd.text.terms import term_counts

Evidence = dict[str, float]

_WORD = re.compile(r"[a-z]+|[\u4e00-\u9fff]")
_BEGINNING = re.compile(r"(?<![a-z])[a-z]{4}")
_RULE = re.compile(r"(?i)\b(?:never|always|must|don['’]t|do not)\b|不要|必须")
# A pool of few memories says little about what is typical.
_DOUBT_OF_POOL = 5


def words_of(prompt: str) -> set[str]:
    """The common ones too: "explain the difference" and "fix the typo" need no memory, whatever follows."""
    return set(_WORD.findall(prompt.lower()))


def gather_evidence(pool: Pool, calibration: Calibration, candidates: Sequence[tuple[Result, Json]]) -> list[Evidence]:
    """For each result with its memory, best first. Cosines are in the model's own spread, so any model will do."""
    vectors, keywords = pool.vectors() * pool.readable[:, None], pool.searchable.keywords
    # A memory that is near to all the others is near to any prompt as well.
    typical = (vectors @ vectors.sum(axis=0) - (vectors**2).sum(axis=1)) / max(1, len(pool) - 1)
    typical = (
        pool.readable * (typical - np.median(typical)) / calibration.spread * len(pool) / (len(pool) + _DOUBT_OF_POOL)
    )
    background = np.sort(np.concatenate([pool.keywords + pool.meaning, np.zeros(15)]))[-15:-5].mean()
    best = candidates[0][0]
    # "fact" is also the kind of a memory whose writer chose none, so it says something only beside other kinds.
    share_of_facts = np.mean([memory["kind"] == "fact" for _, memory in candidates])
    beginnings = set(_BEGINNING.findall(pool.query.text.lower()))
    gathered = []
    for rank, (result, memory) in enumerate(candidates):
        # A replacement answers whatever the memory that it replaces would have.
        at = result.matched_at
        rarest = np.sort(np.concatenate([pool.fields.term_scores[at], [0, 0]]))[::-1] / keywords.rare_weight
        readable, text = pool.readable[at], memory["content"][result.span]
        # A note opens with its topic.
        opening = set(list(term_counts(text[:200]))[:8]).intersection(pool.query.terms)
        evidence = {
            "total": result.place.score,
            "behind_best": best.place.score - result.place.score,
            "rank": np.log1p(rank),
            "background": background,
            "meaning": pool.meaning[at],
            "readable": readable,
            "typical": typical[at],
            "rarest_term": rarest[0],
            "next_term": rarest[1],
            "all_terms": np.log1p(rarest.sum()),
            "opening_terms": len(opening) / max(1, len(pool.query.terms)) ** 0.5,
            "word_beginnings": len(beginnings.intersection(_BEGINNING.findall(text.lower()))) / max(1, len(beginnings)),
            "is_lifted": result.place.lifted_by is not None,
            "is_fact": (memory["kind"] == "fact") - share_of_facts,
            "prompt_length": np.log1p(len(pool.query.terms)),
            "known_terms": len(keywords.weights) / max(1, len(pool.query.terms)),
            "length": np.log1p(pool.fields.length[at]),
            "is_rule": memory["kind"] == "preference" or bool(_RULE.search(text)),
        }
        gathered.append({name: float(value) for name, value in evidence.items()})
    return gathered


def chances(prompt: str, evidence: Sequence[Evidence], weights: Json) -> list[float]:
    """Each is the chance that the prompt needs any memory, told by its best match, times that this is one of those."""
    need = sum(weights["words"].get(word, 0) for word in words_of(prompt))
    # While it is being refitted, the weights may name evidence that is no longer gathered.
    inputs = np.array([[(each | {"need": need}).get(name, 0) for name in weights["names"]] for each in evidence])
    # Nothing is known of what lies beyond the examples.
    inputs = by_script(np.clip(inputs, weights["least"], weights["most"]), weights["names"])
    of_prompt, of_memory = (
        1 / (1 + np.exp(-inputs @ weights[part]["weights"] - weights[part]["bias"])) for part in ("prompt", "memory")
    )
    return list((of_prompt[0] * of_memory).round(3).tolist())


def by_script(inputs: Scores, names: list[str]) -> Scores:
    """Where the model cannot read the texts, the same evidence says other things. So there each counts once more."""
    return np.hstack([inputs, inputs * (1 - inputs[:, [names.index("readable")]])])


def chosen(chances: Sequence[float], first: float, further: float) -> list[int]:
    """The best has to reach `first`. It takes more to add to it."""
    best = max(chances, default=0)
    return [at for at, chance in enumerate(chances) if chance >= (first if chance == best else further)]


@cache
def shipped_weights() -> Json:
    weights: Json = json.loads(files(__package__).joinpath("usefulness.json").read_bytes())
    return weights
