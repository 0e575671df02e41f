"""Hears of every committed change, whichever daemon made it."""

import time
from collections.abc import Iterator
from enum import Enum
from typing import Any

import psycopg

from memd.store import sessions
from memd.store.database import Database, translated_errors
from memd.store.sql import QUERIES

_CHECK_CLOSED_SECONDS = 5


class News(Enum):
    """The channels. Anyone on the server can listen, so a notification has no payload."""

    CHANGED = "memd_changed"
    ERASED = "memd_erased"
    PREPARED = "memd_prepared"


def listener(address: str) -> psycopg.Connection[Any]:
    connection = sessions.connect(address)
    try:
        sessions.set_up(connection)
        connection.execute(QUERIES["listen"])
    except psycopg.Error:
        connection.close()
        raise
    return connection


def listen(database: Database) -> Iterator[News]:
    """Ends when the database is given up. Raises Unavailable if the connection is lost before that."""
    with translated_errors(), database.team.listener if database.team else listener(database.address) as connection:
        heard = {News.CHANGED}
        while not database.is_lost:
            # No transaction marks the end of a timed pause, so the wait ends there.
            ((seconds,),) = connection.execute(QUERIES["seconds_to_end_of_pause"]).fetchall()
            end_of_pause = time.monotonic() + (float("inf") if seconds is None else seconds)
            yield from heard
            heard = set()
            while not heard and not database.is_lost:
                patience = min(_CHECK_CLOSED_SECONDS, max(0, end_of_pause - time.monotonic()))
                heard = {News(each.channel) for each in connection.notifies(timeout=patience, stop_after=1)}
                if time.monotonic() >= end_of_pause:
                    heard.add(News.CHANGED)
