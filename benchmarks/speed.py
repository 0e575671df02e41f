"""Speed and footprint as one scope grows: through the socket, with default settings and auditing on."""

import json
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count, islice, takewhile
from pathlib import Path

import click

from benchmarks import corpus, footprint, peers, synthetic
from benchmarks.harness import Stopwatch, scratch_daemon, wait_until_judged
from benchmarks.timing import Timing, agreement, time_beside_floor
from memd import Client
from memd.models import registry
from memd.models.embedder import load_embedder
from memd.transfer.importing import import_file

SCOPE = "project:speed"
_TIMED_CALLS = 300
_BLOCK = 1000
_TURNS = 6000
_TURNS_PER_SESSION = 40
_MOST_REAL = 100_000
# Kept out of the store, for queries and timed writes.
_HELD_OUT = 4000


class Run:
    def __init__(self, home: Path, client: Client, sentences: list[str]) -> None:
        self.home, self.client = home, client
        self.agent = Client("benchmark", home=home)
        self.embedder = load_embedder(registry.DEFAULT.name, None, lambda *_: None)
        self.queries = [corpus.as_query(sentence) for sentence in sentences[:_TIMED_CALLS]]
        self.unseen = iter(sentences[_TIMED_CALLS:_HELD_OUT])
        self.sentences = sentences[_HELD_OUT:]
        self.own_rate = 0.0

    def say(self, measure: str, result: object) -> None:
        click.echo(f"  {measure:<32}{result}")

    def recall(self, query: str) -> None:
        self.agent.recall(query, scope=SCOPE)

    def fill_index(self) -> None:
        """A write has been judged only once the index has loaded."""
        self.agent.store(next(self.unseen), scope=SCOPE)
        wait_until_judged(self.client)
        self.recall(self.queries[0])

    def time_recall(self) -> Timing:
        self.fill_index()
        return time_beside_floor(self.embedder, self.queries, self.recall)

    def time_in_a_row(self, queries: list[str]) -> Stopwatch:
        """As the peers are timed, with no floor between the calls."""
        self.recall(queries[-1])
        watch = Stopwatch()
        for query in queries:
            with watch.lap():
                self.recall(query)
        return watch

    def time_store(self) -> Timing:
        texts = islice(self.unseen, _TIMED_CALLS)
        return time_beside_floor(self.embedder, texts, lambda text: self.agent.store(text, scope=SCOPE))

    def records(self, start: int, stop: int) -> Iterator[dict[str, object]]:
        for number in range(start, stop):
            yield {"content": self.sentences[number], "scope": SCOPE, "tags": synthetic.tags_for(number)}

    def import_sentences(self, start: int, stop: int) -> None:
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
            file.writelines(json.dumps(record) + "\n" for record in self.records(start, stop))
            file.flush()
            footprint.run_memd(self.home, "import", file.name)

    def begin_bulk(self) -> float:
        """Times the embedder by itself while the daemon is idle, and returns the time."""
        wait_until_judged(self.client)
        # The first use in bulk loads a second copy of the model.
        self.embedder.passages(self.sentences[:100])
        began = time.perf_counter()
        self.embedder.passages(self.sentences[:_BLOCK])
        self.own_rate = _BLOCK / (time.perf_counter() - began)
        return time.perf_counter()

    def describe_rate(self, stored: int, began: float) -> str:
        rate, own = stored / (time.perf_counter() - began), self.own_rate
        return f"{rate:.0f} a second, {rate / own:.0%} of the embedder's {own:.0f}"

    def measure_import(self, start: int, stop: int) -> None:
        began = self.begin_bulk()
        with footprint.daemon_sizes(self.client) as sizes:
            self.import_sentences(start, stop)
        self.say("import, with checks", self.describe_rate(stop - start, began))
        self.say("daemon's memory meanwhile", f"from {sizes[0]:.0f} MB to at most {max(sizes):.0f} MB")
        wait_until_judged(self.client)
        self.say("the same, until all is judged", self.describe_rate(stop - start, began))
        self.say("conflicts among them", self.client.status()["counts"]["conflicts"])

    def measure_recall_during_import(self, start: int, stop: int) -> None:
        with ThreadPoolExecutor(1) as pool:
            importing = pool.submit(self.import_sentences, start, stop)
            queries = takewhile(lambda _: not importing.done(), (self.queries[n % _TIMED_CALLS] for n in count()))
            timing = time_beside_floor(self.embedder, _paced(queries), self.recall)
            importing.result()
        self.say("recall during an import", timing.calls)

    def measure_import_of_export(self) -> None:
        with tempfile.TemporaryDirectory() as folder, scratch_daemon("default") as other:
            path = str(Path(folder, "all.jsonl"))
            self.client.call("memory.export", path=path)
            began = self.begin_bulk()
            added = import_file(other, path)["added"]["memory"]
            self.say("import of memd's own export", self.describe_rate(added, began))

    def measure_turns(self) -> None:
        """In a store of their own, which leaves this one's size as it is."""
        turns = [_as_turn(number, sentence) for number, sentence in enumerate(self.sentences[:_TURNS])]
        with scratch_daemon("default") as other:
            began = self.begin_bulk()
            for first in range(0, _TURNS, _BLOCK):
                other.call("memory.store_many", items=turns[first : first + _BLOCK])
            self.say("store_many of turns", self.describe_rate(_TURNS, began))

    def measure_bulk_store(self, start: int, stop: int) -> None:
        began = self.begin_bulk()
        for first in range(start, stop, _BLOCK):
            items = [record | {"dedup": False} for record in self.records(first, min(stop, first + _BLOCK))]
            self.client.call("memory.store_many", items=items)
        self.say("store_many, without checks", self.describe_rate(stop - start, began))

    def measure_search(self, compared: int) -> None:
        self.say("recall", self.time_recall())
        for share, tags in (("all", []), ("10%", ["tenth"]), ("1%", ["hundredth"])):
            self.say(
                f"agreement, {share}", f"{agreement(self.client, SCOPE, self.queries[:compared], {'tags': tags}):.3f}"
            )
        timing = time_beside_floor(
            self.embedder, self.queries[:50], lambda query: self.client.recall(query, filter={"tags": ["tenth"]})
        )
        self.say("recall by a tag of 10%", timing.calls)

    def measure_start(self) -> None:
        starts = footprint.time_starts(self.client, self.home, SCOPE, self.queries[:5])
        self.say("start to first answer", f"median {starts.median:.0f} ms")
        began = time.perf_counter()
        self.agent.store(next(self.unseen), scope=SCOPE)
        self.say("from there to a write's answer", f"{time.perf_counter() - began:.1f} s")
        self.fill_index()
        self.say("and to a full index", f"{time.perf_counter() - began:.1f} s")

    def measure_counting(self) -> None:
        for name, call in (("status", self.client.status), ("first page of a list", self.client.list)):
            watch = Stopwatch()
            for _ in range(20):
                with watch.lap():
                    call()
            self.say(name, watch)

    def measure_erasure(self) -> None:
        stored = self.client.store(next(self.unseen), scope=SCOPE, dedup=False)["memory"]
        began = time.perf_counter()
        self.client.forget(stored["id"], erase=True)
        self.say("erasure", f"{time.perf_counter() - began:.1f} s")


def _as_turn(number: int, text: str) -> dict[str, object]:
    return {
        "content": text,
        "scope": SCOPE,
        "kind": "episode",
        "session": f"conversation {number // _TURNS_PER_SESSION}",
        "subject": ("user", "assistant")[number % 2],
        "created_at": (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=number)).isoformat(),
    }


def _paced(queries: Iterator[str]) -> Iterator[str]:
    for query in queries:
        time.sleep(0.1)
        yield query


def at_6000(run: Run, peer_folder: Path | None) -> None:
    run.measure_turns()
    run.measure_import(0, 6000)
    run.say("recall", run.time_recall())
    run.say("store", run.time_store())
    run.say("`memd recall`, whole process", footprint.time_commands(run.home, SCOPE, run.queries[:20]))
    for name, python in peers.installed(peer_folder):
        measured = peers.measure(name, python, run.sentences[:6000], run.queries)
        # At once, because a machine's speed drifts.
        own = run.time_in_a_row(run.queries).median
        run.say(name, f"{measured}; memd {own:.1f} ms, {measured.search / own:.1f} × as fast")


def at_10_000(run: Run) -> None:
    run.measure_recall_during_import(6000, 10_000)
    run.measure_import_of_export()
    run.measure_start()
    run.time_recall()
    run.say("idle", footprint.idle(run.client))
    measure_long_memory(run)


def measure_long_memory(run: Run) -> None:
    text = " ".join(run.sentences[:20_000])[:1_000_000]
    stored = run.client.store(text, scope=SCOPE, kind="document")["memory"]
    run.say("recall, beside 1 MB of its text", run.time_recall())
    run.client.forget(stored["id"])


def at_100_000(run: Run) -> None:
    run.measure_bulk_store(10_000, _MOST_REAL)
    run.measure_search(compared=40)
    run.say("store", run.time_store())
    run.say("size", footprint.describe_size(footprint.processes(run.client)))
    run.measure_start()
    run.measure_erasure()


def at_500_000(run: Run) -> None:
    synthetic.add(run.home, SCOPE, 500_000 - _MOST_REAL, run.sentences)
    run.measure_search(compared=10)
    run.say("store", run.time_store())
    run.say("size", footprint.describe_size(footprint.processes(run.client)))
    run.measure_counting()
    run.measure_start()


def at_1_000_000(run: Run) -> None:
    synthetic.add(run.home, SCOPE, 500_000, run.sentences)
    run.say("recall", run.time_recall())
    run.say("size", footprint.describe_size(footprint.processes(run.client)))


_LATER_STAGES = {10_000: at_10_000, _MOST_REAL: at_100_000, 500_000: at_500_000, 1_000_000: at_1_000_000}


@click.command(help=__doc__)
@click.option("--up-to", type=click.Choice([6000, *_LATER_STAGES]), default=1_000_000, show_default=True)
@click.option(
    "--text", type=click.File(encoding="utf-8"), help="Sentences, one a line. By default, Python's docstrings."
)
@click.option("--peers", "peer_folder", type=Path, help="A folder with venvs of other tools; see the manual.")
@click.option("--keep", type=Path, help="Build the store in this new folder, and leave it there.")
def main(up_to: int, text: Iterator[str] | None, peer_folder: Path | None, keep: Path | None) -> None:
    sentences = [line.strip() for line in text] if text else corpus.sentences()
    if len(sentences) < (needed := _HELD_OUT + min(up_to, _MOST_REAL)):
        raise click.UsageError(f"There are {len(sentences):,} sentences of the {needed:,} needed. Give --text.")
    if keep and keep.exists():
        raise click.UsageError(f"{keep} exists already.")
    with ExitStack() as stack:
        home = keep or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memd-")))
        client = stack.enter_context(Client(home=home))
        stack.callback(client.stop)
        client.start()
        run = Run(home, client, sentences)
        click.echo("6,000 memories")
        at_6000(run, peer_folder)
        for size, stage in _LATER_STAGES.items():
            if size <= up_to:
                click.echo(f"{size:,} memories" + (f", synthetic above {_MOST_REAL:,}" if size > _MOST_REAL else ""))
                stage(run)


if __name__ == "__main__":
    main()
