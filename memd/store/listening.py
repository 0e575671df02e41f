"""Hears of every committed change, whichever daemon made it."""

from collections.abc import Callable

import psycopg

from memd.store.database import translated_errors
from memd.store.sql import QUERIES


def listen(address: str, on_change: Callable[[], None]) -> None:
    """Runs until the connection is lost, and then raises Unavailable."""
    with translated_errors(), psycopg.connect(address, autocommit=True) as connection:
        connection.execute(QUERIES["listen"])
        while True:
            # No transaction marks the end of a timed pause, so the wait ends there.
            ((seconds,),) = connection.execute(QUERIES["seconds_to_end_of_pause"]).fetchall()
            on_change()
            for _ in connection.notifies(timeout=seconds, stop_after=1):
                pass
