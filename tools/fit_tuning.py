"""Fits the tuning of the default model on benchmarks/data/tuning, and writes memd/models/tuning.npz: make tuning

It needs no daemon. Run `make judge` and `make suggestions` afterwards, because their weights rest on this.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from benchmarks.history_data import DATA, read_lines
from memd.index.keywords import Shelf, weigh_holders
from memd.index.postings import Postings
from memd.models import registry
from memd.models.encoder import Encoder, load_encoder
from memd.models.tuning import FACTORS
from memd.text.terms import term_counts

# These were chosen by the questions of benchmarks/data/fitting, which the tuning is not fitted on.
_RANK = 16
_EPOCHS = 2
_LEARNING_RATE = 0.002
_STEPS_TO_WARM_UP = 10
# Of the change that was learnt. With all of it, the model does no better on questions and worse on tasks.
_SHARE_KEPT = 0.75
# A note's logit is this times its cosine, and that times its share of the query's terms, much as in a recall.
_WEIGHT_OF_COSINE, _WEIGHT_OF_TERMS = 20, 3
# "No note" competes as if it had this cosine, so that a cosine means the same from query to query.
_COSINE_OF_NO_NOTE = 0.3
# Likewise for a note that is looking for another wording of its fact.
_COSINE_OF_NO_OTHER = 0.55
# Beside a question. A task is often helped by other notes than the one that it was written for.
_WEIGHT_OF_A_TASK = 0.5
# Beside the queries. It draws the wordings of a fact together, and away from its rivals, which helps the judge.
_WEIGHT_OF_NOTES = 0.5
_TEXTS_PER_BATCH = 16
_MOST_TOKENS = 128


class Lesson(NamedTuple):
    """One set of notes, with the queries that are put to it."""

    notes: list[str]
    queries: list[str]
    weights: Tensor
    # These have a row for each query, and a column for each note.
    is_wanted: Tensor
    term_shares: Tensor
    # For each two notes.
    is_same_fact: Tensor


def read_lesson(path: Path) -> Lesson:
    facts = list(enumerate(read_lines(path)))
    fact_of_note, notes = zip(*((number, note) for number, fact in facts for note in fact["notes"]), strict=True)
    fact_of_query, queries, weights = zip(
        *(
            (number, query, weight)
            for number, fact in facts
            for kind, weight in (("questions", 1.0), ("tasks", _WEIGHT_OF_A_TASK))
            for query in fact[kind]
        ),
        strict=True,
    )
    is_wanted = torch.tensor(fact_of_query)[:, None] == torch.tensor(fact_of_note)
    is_same_fact = torch.tensor(fact_of_note)[:, None] == torch.tensor(fact_of_note)
    return Lesson(
        list(notes), list(queries), torch.tensor(weights), is_wanted, _term_shares(notes, queries), is_same_fact
    )


def _term_shares(notes: Sequence[str], queries: Sequence[str]) -> Tensor:
    counts = [term_counts(note) for note in notes]
    lengths = np.array([sum(each.values()) for each in counts], np.int16)
    postings = Postings()
    postings.extend(0, [list(each) for each in counts], [list(each.values()) for each in counts])
    shelf = Shelf(0, 0, len(notes), int(lengths.sum()))
    shares = []
    for terms in (list(term_counts(query)) for query in queries):
        keywords = weigh_holders([shelf], postings.holders(terms, np.ones(len(notes), np.bool_)))
        scores = keywords.term_scores(np.arange(len(notes)), lengths).sum(axis=1)
        shares.append(scores / (sum(keywords.weights.values()) or 1))
    return torch.tensor(np.array(shares))


class Pupil:
    """The published model, read from its ONNX file, with two thin factors beside each matrix (LoRA)."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._config = encoder.files.settings("config.json")
        graph = onnx.load(encoder.files.weights).graph
        self._stored = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        # The file's own name for each matrix, by its name in BERT.
        self._matrices = {
            ".".join(node.name.split("/")[1:-1]): node.input[1].removesuffix("_quantized")
            for node in graph.node
            if node.op_type == "MatMulInteger"
        }
        names = [name.removesuffix("_quantized") for name in self._stored]
        self._weights = {name: self._as_floats(name) for name in names}
        self.factors: dict[str, tuple[Tensor, Tensor]] = {}
        for name, stored_name in self._matrices.items():
            inputs, outputs = self._weights[stored_name].shape
            down, up = torch.randn(inputs, _RANK) / inputs**0.5, torch.zeros(_RANK, outputs)
            self.factors[name] = down.requires_grad_(), up.requires_grad_()

    def embed(self, texts: list[str]) -> Tensor:
        tokens = [list(self._encoder.encode(text).ids)[:_MOST_TOKENS] for text in texts]
        # Texts of one length go together, so that little is padding.
        order = torch.tensor(list(map(len, tokens))).argsort()
        batches = ([torch.tensor(tokens[at]) for at in some] for some in order.split(_TEXTS_PER_BATCH))
        sums = [self._sum_of_tokens(torch.nn.utils.rnn.pad_sequence(batch, batch_first=True)) for batch in batches]
        return functional.normalize(torch.cat(sums), dim=1)[order.argsort()]

    def save(self, path: Path) -> None:
        """In the units of the file's whole numbers, as `memd.models.tuning` adds them."""
        content = self._encoder.files.weights.read_bytes()
        starts = [content.index(self._stored[f"{name}_quantized"].tobytes()) for name in self._matrices.values()]
        arrays: dict[str, Any] = {"starts": np.array(starts)}
        for start, (name, stored_name) in zip(starts, self._matrices.items(), strict=True):
            down, up = (factor.detach().numpy() for factor in self.factors[name])
            arrays[f"down{start}"] = down.astype(np.float16)
            arrays[f"up{start}"] = (_SHARE_KEPT * up / self._stored[f"{stored_name}_scale"]).astype(np.float16)
        np.savez(path, **arrays)

    def _as_floats(self, name: str) -> Tensor:
        if name in self._stored:
            return torch.tensor(self._stored[name])
        whole, zero, scale = (self._stored[f"{name}_{part}"] for part in ("quantized", "zero_point", "scale"))
        return torch.tensor((whole.astype(np.float32) - zero) * scale)

    def _sum_of_tokens(self, ids: Tensor) -> Tensor:
        is_token = ids > 0
        words, places, types = (
            self._weights[f"embeddings.{table}_embeddings.weight"] for table in ("word", "position", "token_type")
        )
        hidden = self._normalised("embeddings", words[ids] + places[: ids.shape[1]] + types[0])
        for layer in (f"encoder.layer.{number}" for number in range(self._config["num_hidden_layers"])):
            parts = (self._dense(f"{layer}.attention.self.{part}", hidden) for part in ("query", "key", "value"))
            heads = (part.unflatten(2, (self._config["num_attention_heads"], -1)).transpose(1, 2) for part in parts)
            attended = functional.scaled_dot_product_attention(*heads, attn_mask=is_token[:, None, None])
            attended = self._dense(f"{layer}.attention.output.dense", attended.transpose(1, 2).flatten(2))
            hidden = self._normalised(f"{layer}.attention.output", hidden + attended)
            widened = functional.gelu(self._dense(f"{layer}.intermediate.dense", hidden))
            hidden = self._normalised(f"{layer}.output", hidden + self._dense(f"{layer}.output.dense", widened))
        return (hidden * is_token[..., None]).sum(1)

    def _dense(self, name: str, hidden: Tensor) -> Tensor:
        down, up = self.factors[name]
        rows = hidden.flatten(0, 1)
        published = torch.addmm(self._weights[f"{name}.bias"], rows, self._weights[self._matrices[name]])
        return published.addmm_(rows @ down, up).unflatten(0, hidden.shape[:2])

    def _normalised(self, name: str, hidden: Tensor) -> Tensor:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(hidden, scale.shape, scale, bias, self._config["layer_norm_eps"])


def loss_of(pupil: Pupil, lesson: Lesson) -> Tensor:
    notes = pupil.embed(lesson.notes)
    of_queries = _losses(
        pupil.embed(lesson.queries) @ notes.T, lesson.term_shares, lesson.is_wanted, _COSINE_OF_NO_NOTE
    )

    def without_itself(square: Tensor) -> Tensor:
        return square[~torch.eye(len(square), dtype=torch.bool)].view(len(square), -1)

    cosines = without_itself(notes @ notes.T)
    of_notes = _losses(cosines, torch.zeros_like(cosines), without_itself(lesson.is_same_fact), _COSINE_OF_NO_OTHER)
    return of_queries @ lesson.weights / lesson.weights.sum() + _WEIGHT_OF_NOTES * of_notes.mean()


def _losses(cosines: Tensor, term_shares: Tensor, is_wanted: Tensor, cosine_of_none: float) -> Tensor:
    """For each row, minus the log of the chance that a wanted note is drawn, or "no note" where none is wanted. Half
    of it counts each wanted note by itself, so that all the wordings of a fact are drawn up."""
    logits = _WEIGHT_OF_COSINE * cosines + _WEIGHT_OF_TERMS * term_shares
    logits = functional.pad(logits, (0, 1), value=_WEIGHT_OF_COSINE * cosine_of_none)
    is_wanted = torch.column_stack([is_wanted, ~is_wanted.any(1)])
    unwanted = logits.masked_fill(is_wanted, -torch.inf).logsumexp(1, keepdim=True)
    of_each = (functional.softplus(unwanted - logits) * is_wanted).sum(1) / is_wanted.sum(1)
    of_any = logits.logsumexp(1) - logits.masked_fill(~is_wanted, -torch.inf).logsumexp(1)
    return (of_each + of_any) / 2


def fit(pupil: Pupil, lessons: list[Lesson]) -> None:
    chance = random.Random(0)
    steps = [lesson for _ in range(_EPOCHS) for lesson in chance.sample(lessons, len(lessons))]
    factors = [factor for both in pupil.factors.values() for factor in both]
    optimiser = torch.optim.Adam(factors, _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / _STEPS_TO_WARM_UP, 1 - step / len(steps))
    )
    for lesson in tqdm(steps, disable=None):
        optimiser.zero_grad()
        loss_of(pupil, lesson).backward()
        torch.nn.utils.clip_grad_norm_(factors, 1)
        optimiser.step()
        schedule.step()


def main() -> None:
    torch.manual_seed(0)
    pupil = Pupil(load_encoder(registry.DEFAULT.name, None, lambda *_: None, may_tune=False))
    lessons = [read_lesson(path) for path in sorted((DATA / "tuning").glob("*.jsonl"))]
    fit(pupil, lessons)
    pupil.save(FACTORS)
    print(f"Fitted on {sum(len(each.queries) for each in lessons):,} queries, in {len(lessons)} sets of notes.")
    print("Measure it with: python -m benchmarks.histories")


if __name__ == "__main__":
    main()
