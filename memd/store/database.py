"""Runs named queries as an agent, and turns the driver's errors into memd's."""

import select
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from pgvector import HalfVector
from psycopg.pq import TransactionStatus
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool, PoolTimeout

from memd.agents import names_of
from memd.errors import LimitExceeded, NotPermitted, Unavailable, error_for
from memd.postgres.disk import Disk
from memd.records import Json
from memd.store import json_numbers, sessions
from memd.store.sql import PLANNED_EACH_TIME, QUERIES
from memd.store.team.session import SharedSession, TeamSession
from memd.store.team.watch import Team

_MOST_CONNECTIONS = 24
# A team's server has other daemons to serve.
_MOST_TEAM_CONNECTIONS = 10
_PATIENCE_SECONDS = 120
# Corrupt data, a corrupt index, a missing file, and a fault of the disk.
_DAMAGE = ("XX001", "XX002", "58P01", "58030")
# Only a failed write tells of a quota, or of a team's disk. It is believed for so long.
_FULL_SECONDS = 3
_MOST_UNRECORDED = 10_000


class ModelChanged(Unavailable):
    """The routine `hold_model` refused vectors of a model that no longer serves."""


class DiskFull(Unavailable):
    def __init__(self, message: str = "") -> None:
        super().__init__(message or "The store's disk is full, so this write was not made. Free some space.")


class Damaged(Unavailable):
    """A page or a file of the database cannot be read."""


class JsonList(list[Any]):
    """A list that is sent as jsonb, where a plain one would be an array. A dict always is."""


@contextmanager
def translated_errors() -> Iterator[None]:
    """Postgres's own messages can quote a row, so only those of `refuse` are passed on."""
    try:
        yield
    except psycopg.Error as error:
        state = error.sqlstate or ""
        if state == "MDMOD":
            raise ModelChanged(
                "The embedding model changed during this call. Nothing was written; try again."
            ) from None
        if state.startswith("MD0"):
            raise error_for(-32000 - int(state[3:]), error.diag.message_primary or "") from None
        if isinstance(error, psycopg.errors.DiskFull):
            raise DiskFull from None
        if state in _DAMAGE:
            raise Damaged(
                "This call met damage in the store's files, and stopped there. `memd doctor` names the way out."
            ) from None
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            raise NotPermitted("The database does not let this role do that. Ask its administrator.") from None
        if state.startswith("54"):
            raise LimitExceeded("A value is too large for the database. Send a smaller one.") from None
        if isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
            raise Unavailable(
                f"The database could not finish this call ({type(error).__name__}). "
                "A write may or may not have been made. Try again; `memd status` says how it is."
            ) from None
        raise


@contextmanager
def connected(address: str) -> Iterator[psycopg.Connection[Any]]:
    with translated_errors(), psycopg.connect(address, autocommit=True) as connection:
        yield connection


class _Connection(psycopg.Connection[Any]):
    # The agent that the server knows this connection by.
    agent: str | None = None
    only_reads = False


class Queries:
    """One connection, for one caller. Each query commits by itself, outside `transaction`."""

    def __init__(self, connection: _Connection) -> None:
        self._connection = connection

    def run(self, name: str, /, **params: Any) -> psycopg.Cursor[Any]:
        return self._execute(name, params, binary=False)

    def rows(self, name: str, /, **params: Any) -> list[Json]:
        cursor = self.run(name, **params)
        cursor.row_factory = dict_row
        return cursor.fetchall()

    def tuples(self, name: str, /, **params: Any) -> list[tuple[Any, ...]]:
        """For many rows, or long ones: they travel in binary, which is quicker to read."""
        return self._execute(name, params, binary=True).fetchall()

    def values(self, name: str, /, **params: Any) -> list[Any]:
        return [row[0] for row in self.run(name, **params).fetchall()]

    def value(self, name: str, /, **params: Any) -> Any:
        return next(iter(self.values(name, **params)), None)

    def transaction(self) -> AbstractContextManager[object]:
        """A transaction, or a savepoint inside one."""
        return self._connection.transaction()

    @contextmanager
    def sending_ahead(self) -> Iterator[None]:
        """Within this, `run` does not wait, so the database works while the caller does. The cursors have their rows,
        and any error is raised, at the end."""
        with self._translated_errors(), self._connection.pipeline():
            yield

    def _execute(self, name: str, params: Json, binary: bool) -> psycopg.Cursor[Any]:
        prepare = False if name in PLANNED_EACH_TIME else None
        with self._translated_errors():
            adapted = {key: _adapt(value) for key, value in params.items()}
            return self._connection.execute(QUERIES[name], adapted or None, prepare=prepare, binary=binary)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        with translated_errors():
            try:
                yield
            except psycopg.errors.ReadOnlySqlTransaction:
                if self._connection.only_reads:
                    raise DiskFull from None
                raise


class _TeamConnection(_Connection, TeamSession):
    pass


class Database:
    def __init__(
        self, address: str, admin_address: str | None = None, *, team: Team | None = None, disk: Disk | None = None
    ) -> None:
        self.address = address
        # For the upkeep that the role of daily use may not do. A team's server has its own administrator.
        self.admin_address = admin_address
        self.team = team
        # Once true, the daemon closes this and connects anew.
        self.is_lost = False
        self._disk = disk
        self._full_until = 0.0
        # Set when a query has met damage.
        self.is_suspect = False
        # The events of reads that were made while the disk was full; see `record_event`.
        self.unrecorded: deque[str] = deque(maxlen=_MOST_UNRECORDED)
        self._lent: set[_Connection] = set()
        # The pool lends its connections in turn. One that is used again and again answers sooner, and lets the
        # others close. So one that comes back to a quiet daemon waits here.
        self._last_used: _Connection | None = None
        self._turn = threading.Lock()
        self._pool: ConnectionPool[Any] = ConnectionPool(
            address,
            connection_class=_TeamConnection if team else _Connection,
            kwargs={"autocommit": True},
            configure=self._configure,
            min_size=1,
            max_size=_MOST_TEAM_CONNECTIONS if team else _MOST_CONNECTIONS,
            max_idle=30,
            open=True,
        )

    def is_full(self) -> bool:
        return time.monotonic() < self._full_until or bool(self._disk and self._disk.is_full())

    @contextmanager
    def acting_as(self, agent: str, *, even_if_full: bool = False) -> Iterator[Queries]:
        """On a full disk it only reads, except for the few small writes that are worth the risk."""
        only_reads = not even_if_full and self.is_full()
        if even_if_full and self._disk:
            self._disk.spare_a_little()
        with translated_errors():
            connection = self._take()
            self._lent.add(connection)
            try:
                queries = Queries(connection)
                if connection.agent != agent:
                    queries.run("act_as", agent=agent, names=names_of(agent))
                    connection.agent = agent
                if connection.only_reads != only_reads:
                    queries.run("only_read", is_on=only_reads)
                    connection.only_reads = only_reads
                yield queries
            except DiskFull:
                if not only_reads:
                    self._full_until = time.monotonic() + _FULL_SECONDS
                raise
            except Damaged:
                self.is_suspect = True
                raise
            except SharedSession:
                self.is_lost = True
                raise
            except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedFunction, psycopg.errors.UndefinedObject):
                if not self.team:
                    raise
                # That is how an upgrade, or the end of a membership, looks from here. Joining again tells which.
                self.is_lost = True
                raise Unavailable("The team's database has changed. Try again; `memd status` says how it is.") from None
            finally:
                self._lent.discard(connection)
                self._give_back(connection)

    def close(self) -> None:
        self.is_lost = True
        self._pool.close(timeout=1)
        if connection := self._take_last_used():
            connection.close()

    def _configure(self, connection: Any) -> None:
        if self.team:
            self.team.configure(connection)
        else:
            sessions.set_up(connection)
            sessions.register(connection)
        connection.add_notice_handler(self._hear)

    def _hear(self, notice: psycopg.errors.Diagnostic) -> None:
        if notice.sqlstate == "MDEVT" and notice.message_primary:
            self.unrecorded.append(notice.message_primary)

    def _take(self) -> _Connection:
        """In short waits, because the pool does not wake a thread that begins to wait as it closes."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                connection: _Connection = self._take_last_used() or self._pool.getconn(timeout=1)
            except PoolTimeout:
                self._check_reachable()
                continue
            # An idle connection has something to read only if the server has left.
            poller = select.poll()
            poller.register(connection.fileno(), select.POLLIN)
            if not poller.poll(0):
                return connection
            connection.close()
            self._pool.putconn(connection)
        raise PoolTimeout

    def _take_last_used(self) -> _Connection | None:
        with self._turn:
            connection, self._last_used = self._last_used, None
        return connection

    def _give_back(self, connection: _Connection) -> None:
        is_ready = connection.pgconn.transaction_status == TransactionStatus.IDLE
        with self._turn:
            # While others are lent, a caller may be waiting at the pool.
            if is_ready and not (self._last_used or self._lent or self.is_lost):
                self._last_used = connection
                return
        self._pool.putconn(connection)

    def _check_reachable(self) -> None:
        """The pool does not say whether it is busy or cannot connect. memd's own server is always waited for."""
        if self.team and not (self._lent or self._last_used):
            try:
                self.team.try_connecting(self.address)
            except Unavailable:
                self.is_lost = True
                raise


def _adapt(value: Any) -> Any:
    if isinstance(value, dict | JsonList):
        return Jsonb(value, json_numbers.dumps)
    if isinstance(value, np.ndarray):
        return HalfVector(value) if value.ndim == 1 else _half_vectors(value)
    return value


def _half_vectors(rows: NDArray[np.float32]) -> list[HalfVector]:
    return [HalfVector(row) for row in rows]
