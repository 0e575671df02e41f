"""Many clients mix every operation while the daemon and Postgres are killed at random. Then the store is checked."""

import contextlib
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click
import psutil
import psycopg
from psycopg.rows import dict_row

from benchmarks.footprint import MEGABYTE
from benchmarks.soak_client import SoakClient
from memd import Client
from memd.errors import Unavailable
from memd.paths import Home
from memd.postgres.programs import SUPERUSER
from memd.store import embedded
from memd.store.sql import named_queries
from memd.transfer.importing import EVERY_STATE

_SQL = named_queries(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
_MOST_LOOKED_FOR = 100


@dataclass(frozen=True)
class Use:
    """What the daemon holds at rest. Connections to Postgres are left out: their pool is bounded, and varies."""

    megabytes: int
    descriptors: int


class Soak:
    def __init__(self, home: Path, clients: int, seed: int) -> None:
        self._home = home
        self._random = random.Random(seed)
        self._owner = Client(home=home)
        self._clients = [SoakClient(home, f"c{number}", seed) for number in range(clients)]
        self.kills: Counter[str] = Counter()

    def outcomes(self) -> Counter[str]:
        return sum((client.outcomes for client in self._clients), Counter())

    def run(self, victims: Sequence[str], calls_between: int) -> None:
        """Kill each in turn. Paced by answers and not by the clock, it does the same work on any machine."""
        going = True

        def keep_calling(client: SoakClient) -> None:
            with contextlib.closing(client):
                while going:
                    client.step()

        def wait_for_answers() -> None:
            enough = self.outcomes()["answered"] + self._random.uniform(0.5, 1.5) * calls_between
            while self.outcomes()["answered"] < enough and not any(worker.done() for worker in workers):
                time.sleep(0.05)

        with ThreadPoolExecutor(len(self._clients)) as pool:
            workers = [pool.submit(keep_calling, client) for client in self._clients]
            try:
                for victim in victims:
                    wait_for_answers()
                    self._kill(victim)
                wait_for_answers()
            finally:
                going = False
        for worker in workers:
            worker.result()

    def use(self) -> Use:
        daemon = self._daemon()
        # The daemon needs a moment to see that the clients have left, and to give back what they used.
        time.sleep(2.5)
        with self._connect() as connection:
            ((pooled,),) = connection.execute(_SQL["count_daemon_connections"]).fetchall()
        return Use(round(daemon.memory_info().rss / MEGABYTE), daemon.num_fds() - pooled)

    def faults(self) -> dict[str, int]:
        """How many of each kind there are."""
        self._daemon()
        stored = {each["id"]: (each["content"], each["state"]) for each in self._owner.memories({"state": EVERY_STATE})}
        ledger = {memory_id: ways for client in self._clients for memory_id, ways in client.ledger.items()}
        active = [memory_id for memory_id in ledger if memory_id in stored and stored[memory_id][1] == "active"]
        looked_for = self._random.sample(active, min(len(active), _MOST_LOOKED_FOR))
        with self._connect() as connection:
            (counted,) = connection.cursor(row_factory=dict_row).execute(_SQL["count_faults"]).fetchall()
        return {
            "lost_writes": sum(stored.get(memory_id) not in ways for memory_id, ways in ledger.items()),
            "lost_facts": sum(len(client.facts - stored.keys()) for client in self._clients),
            "not_recalled": sum(
                memory_id not in [hit["id"] for hit in self._owner.recall(stored[memory_id][0], min_score=0)]
                for memory_id in looked_for
            ),
            **counted,
            **self._owner.call("daemon.check")["index"],
            "internal_errors": Home(self._home).log.read_text(encoding="utf-8").count("  File "),
        }

    def _connect(self) -> psycopg.Connection[tuple[int]]:
        return psycopg.connect(embedded.address(Home(self._home).postgres_sockets, SUPERUSER), autocommit=True)

    def _daemon(self) -> psutil.Process:
        while True:
            with contextlib.suppress(Unavailable):
                return psutil.Process(self._owner.start()["pid"])
            time.sleep(0.1)

    def _kill(self, victim: str) -> None:
        daemon = self._daemon()
        choices: dict[str, Callable[[], list[psutil.Process]]] = {
            "daemon": lambda: [daemon],
            "postgres": daemon.children,
            "backend": lambda: [backend for server in daemon.children() for backend in server.children()],
        }
        with contextlib.suppress(psutil.NoSuchProcess, IndexError):
            self._random.choice(choices[victim]()).kill()
            self.kills[victim] += 1


@click.command(help=__doc__)
@click.option("--clients", default=32, show_default=True)
@click.option("--kills", default=30, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(clients: int, kills: int, seed: int) -> None:
    with tempfile.TemporaryDirectory(prefix="memd-") as home, Client(home=home) as owner:
        try:
            soak = Soak(Path(home), clients, seed)
            soak.run(random.Random(seed).choices(("daemon", "postgres", "backend"), k=kills), calls_between=200)
            # A leak shows only in a daemon that lives on.
            for _ in range(5):
                soak.run(("postgres",), calls_between=500)
                click.echo(soak.use())
            faults = soak.faults()
        finally:
            owner.stop()
    click.echo(f"kills: {dict(soak.kills)}\ncalls: {dict(soak.outcomes())}\nfaults: {faults}")
    if any(faults.values()):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
