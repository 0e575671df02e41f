"""What the operations work with: the daemon's shared state, and one caller's view of it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from uuid import UUID
from weakref import WeakValueDictionary

from memd.config import Config
from memd.errors import InvalidParams, NotPermitted
from memd.models import registry
from memd.models.calibration import Calibration
from memd.models.embedder import Embedder
from memd.models.files import Progress
from memd.models.reranker import Reranker, load_reranker
from memd.paths import Home
from memd.records import OWNER, Json
from memd.rpc.peer import Peer
from memd.service.changes import Changes
from memd.service.cipher import Cipher
from memd.service.mirror import Copy, Mirror
from memd.service.resource import Resource
from memd.store.database import Database, Queries
from memd.text.times import parse_time

# The name under which the daemon's own upkeep acts.
UPKEEP = "memd"
# The others wait without a connection, so that writers held up in one scope cannot take them all.
WRITERS_PER_SCOPE = 4


@dataclass(frozen=True)
class Model:
    """An embedding model that the store knows."""

    id: int
    embedder: Embedder
    calibration: Calibration


@dataclass
class Runtime:
    home: Home
    config: Config
    # Returns once Postgres has exited.
    stop: Callable[[], None]
    counted_day: date | None = None
    # The database's part of `status`, by agent, for when it is too busy to answer.
    last_summaries: dict[str, Json] = field(default_factory=dict)
    writer_places: WeakValueDictionary[str, threading.Semaphore] = field(default_factory=WeakValueDictionary)
    # What `model.use` last loaded and checked. Calls of it take turns.
    chosen: Embedder | None = None
    choosing: threading.Lock = field(default_factory=threading.Lock)
    # The progress of a model that a call is loading, beside the one that serves.
    loading: Json | None = None
    _reranker: Reranker | None = None
    _reranker_lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.changes = Changes()
        self.database: Resource[Database] = Resource("Starting the database", self.changes.announce)
        self.model: Resource[Model] = Resource("Loading the model", self.changes.announce)
        self.cipher = Cipher(self.home.keys)
        self.mirror = Mirror()

    def reranker(self) -> Reranker:
        """Loaded at its first use. Raises Unavailable if it cannot be."""
        with self._reranker_lock:
            if self._reranker is None:
                with self.reporting("Loading the reranker") as progress:
                    self._reranker = load_reranker(progress)
            return self._reranker

    @property
    def is_team(self) -> bool:
        return self.config.database_url is not None

    def forget_database(self) -> None:
        """Drop what is remembered of the database, which may since have been replaced by an earlier one."""
        self.counted_day = None
        self.mirror.discard()

    def configured_model(self) -> str | None:
        return registry.full_name(self.config.model, self.home.root) if self.config.model else None

    @contextmanager
    def reporting(self, first_task: str) -> Iterator[Progress]:
        def report(task: str, done: int, total: int) -> None:
            self.loading = {"task": task, "done": done, "total": total}

        report(first_task, 0, 0)
        try:
            yield report
        finally:
            self.loading = None


@dataclass
class Caller:
    """One connection to the socket."""

    runtime: Runtime
    agent: str = OWNER
    # None for the daemon's own work.
    peer: Peer | None = None
    is_watching: bool = False

    @property
    def is_owner(self) -> bool:
        return self.agent in (OWNER, UPKEEP)

    def require_owner(self, action: str) -> None:
        if not self.is_owner:
            raise NotPermitted(f"Only the owner may {action}. Ask the user, or call without `hello`.")

    def queries(self) -> AbstractContextManager[Queries]:
        return self.runtime.database.get().acting_as(self.agent)

    @contextmanager
    def writing(self, scope: str) -> Iterator[Queries]:
        """A transaction that is going to lock this scope."""
        places = self.runtime.writer_places.setdefault(scope, threading.Semaphore(WRITERS_PER_SCOPE))
        with places, self.queries() as queries, queries.transaction():
            yield queries

    def id_salt(self) -> UUID | None:
        team = self.runtime.database.get().team
        return team.id_salt if team else None

    def model(self) -> Model:
        # The model waits for the database, whose failure is the one to tell.
        self.runtime.database.get()
        return self.runtime.model.get()

    def copy(self, model: Model) -> Copy:
        return self.runtime.mirror.copy_for(model.id, model.calibration.dimensions)

    def count_day_of_use(self) -> None:
        today = datetime.now(self.runtime.config.zone).date()
        if self.runtime.counted_day != today:
            with self.queries() as queries:
                queries.run("count_day_of_use", day=today)
            self.runtime.counted_day = today

    def local(self, moment: datetime) -> datetime:
        # The first and last year cannot always be moved to another zone.
        return moment.astimezone(self.runtime.config.zone) if 1 < moment.year < 9999 else moment

    def time(self, name: str, text: str) -> datetime:
        """Read the time given as the parameter `name`."""
        field_name = name.rpartition(".")[2]
        try:
            return parse_time(
                text,
                self.runtime.config.zone,
                ahead=field_name == "expires_at",
                end_of_day=field_name in ("until", "expires_at", "as_of"),
            )
        except ValueError:
            raise InvalidParams(
                f"`{name}` must be a time such as 2026-05-01T09:30:00Z, a date such as 2026-05-01, "
                "or a span such as 7d (s, m, h, d, w or y)."
            ) from None
