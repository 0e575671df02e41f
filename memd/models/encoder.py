"""A tokenizer and a transformer, run together."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from memd.errors import Unavailable
from memd.models import conversion, files, registry, word_table
from memd.models.files import ModelFiles, Progress
from memd.models.tuning import tuned, tuning_for

Floats = NDArray[np.float32]

# Small batches keep memory flat and let a query in between the batches of an import.
_TOKENS_PER_BATCH = 384
_LEAST_SHARE_OF_WIDTH = 0.7
_LEAST_IN_BULK = 64
# Their outputs are held together.
_BATCHES_AT_ONCE = 16
_REST_SECONDS = 5
_IDLE_SECONDS = 60
_THREADS = min(4, os.cpu_count() or 1)


class Encoder:
    def __init__(self, model: ModelFiles, graph: Path, threads: int, tuning: str | None = None) -> None:
        self.files = model
        self.tuning = tuning
        tokenizers.set_max_threads(1)
        tokenizer = tokenizers.Tokenizer.from_file(model.folder / files.TOKENIZER)
        # Tokenizer files often ask to pad or cut every text to 128 tokens.
        tokenizer.padding = None
        tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()
        config = model.settings("config.json")
        reserved_positions = 2 if "roberta" in config.get("model_type", "") else 0
        self.max_tokens = min(512, int(config.get("max_position_embeddings", 514)) - reserved_positions)
        self._graph = graph
        self._threads = threads
        is_default = registry.is_default(model.name, model.revision, model.weights_name)
        self._words = word_table.WordTable(graph) if is_default else None
        self._session = self._new_session(threads)
        self._bulk_session: onnxruntime.InferenceSession | None = None
        self._bulk_pool = ThreadPoolExecutor(threads, "encoder")
        self._bulk_ended = self._last_run = 0.0
        self._input_names = [node.name for node in self._session.get_inputs()]
        self._output_name = self._session.get_outputs()[0].name

    def encode(self, text: str | tuple[str, str]) -> tokenizers.Encoding:
        limit = tokenizers.Truncation(self.max_tokens)
        # A "[SEP]" in a user's text is text.
        return self.tokenizer.encode(text, encode_special_tokens=True, truncation=limit)

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True))

    def run(self, encodings: Sequence[tokenizers.Encoding]) -> Iterator[tuple[int, Floats]]:
        """Yield each encoding's position and the model's output for it, in no fixed order."""
        self._last_run = time.monotonic()
        batches = list(_batches([len(encoding) for encoding in encodings]))
        if len(encodings) < _LEAST_IN_BULK or self._threads == 1:
            for batch in batches:
                yield from self._run_batch(self._session, encodings, batch)
            return
        # Threads that share a batch wait for each other whenever the database takes a core. So here each has its own.
        session = self._bulk_session = self._bulk_session or self._new_session(1)
        for start in range(0, len(batches), _BATCHES_AT_ONCE):
            some = batches[start : start + _BATCHES_AT_ONCE]
            yield from chain.from_iterable(self._bulk_pool.map(partial(self._run_batch, session, encodings), some))
            self._bulk_ended = time.monotonic()

    def rest(self) -> None:
        """Let go of the second copy of the model unless it was used just now, and later of the table of words."""
        if time.monotonic() > self._bulk_ended + _REST_SECONDS:
            self._bulk_session = None
        if self._words and time.monotonic() > self._last_run + _IDLE_SECONDS:
            self._words.let_go()

    def _run_batch(
        self, session: onnxruntime.InferenceSession, encodings: Sequence[tokenizers.Encoding], batch: list[int]
    ) -> list[tuple[int, Floats]]:
        shape = (len(batch), len(encodings[batch[0]]))
        ids, types, mask = (np.zeros(shape, np.int64) for _ in range(3))
        for row, position in enumerate(batch):
            encoding = encodings[position]
            ids[row, : len(encoding)] = encoding.ids
            types[row, : len(encoding)] = encoding.type_ids
            mask[row, : len(encoding)] = 1
        inputs = {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}
        (output,) = session.run([self._output_name], {name: inputs[name] for name in self._input_names})
        return [
            (position, output[row, : len(encodings[position])] if output.ndim == 3 else output[row])
            for row, position in enumerate(batch)
        ]

    def _new_session(self, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Waking a thread for each operator is a quarter of a short text's time. They spin, but only during a run.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # An arena would keep the memory of the largest batch for good.
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        if self._words:
            options.add_initializer(word_table.NAME, self._words.value)
        graph = tuned(self._graph) if self.tuning else self._graph
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        # It would keep a copy of the whole file, in case it is asked to change providers.
        vars(session).pop("_model_bytes", None)
        return session


def load_encoder(
    name: str,
    revision: str | None,
    progress: Progress,
    choices: Sequence[str] = (),
    threads: int = _THREADS,
    may_tune: bool = True,
) -> Encoder:
    """`choices` are the weights files that will do. By default that is the pinned one, if the model has one."""
    if pinned := registry.pinned(name):
        revision, choices = revision or pinned.revision, choices or [pinned.weights]
    choices = choices or files.WEIGHTS
    model = files.on_disk(name, revision, choices) or files.download(name, revision, progress, choices)
    # onnxruntime's errors share no base but Exception.
    try:
        return _open(model, progress, threads, may_tune)
    except Unavailable:
        raise
    except Exception as error:
        if registry.is_folder(name):
            raise Unavailable(f"The model in {name} cannot be loaded: {error}") from None
    # A damaged file in the cache: fetch it once more.
    model = files.download(name, model.revision, progress, [model.weights_name], again=True)
    try:
        return _open(model, progress, threads, may_tune)
    except Exception as error:
        raise Unavailable(f"The model {name} cannot be loaded: {error}") from None


def _open(model: ModelFiles, progress: Progress, threads: int, may_tune: bool) -> Encoder:
    if not model.needs_conversion:
        tuning = tuning_for(model.name, model.revision, model.weights_name) if may_tune else None
        return Encoder(model, model.weights, threads, tuning)
    model.check_convertible()
    graph = conversion.converted_path(model)
    if graph.exists():
        # If it is damaged, it is made again.
        with contextlib.suppress(Exception):
            return Encoder(model, graph, threads)
    conversion.convert(model, progress)
    return Encoder(model, graph, threads)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group positions of similar length, longest first, so that little is padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lambda position: -lengths[position]):
        width = lengths[batch[0]] if batch else 0
        if width * (len(batch) + 1) > _TOKENS_PER_BATCH or lengths[position] < _LEAST_SHARE_OF_WIDTH * width:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
