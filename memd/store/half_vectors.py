"""Lets a connection send half-precision vectors.

pgvector's own `register_vector` makes new classes for each connection, and psycopg never frees them.
"""

import functools
from typing import Any

import psycopg
from pgvector import HalfVector
from psycopg.adapt import Dumper
from psycopg.pq import Format
from psycopg.types import TypeInfo


def register(connection: psycopg.Connection[Any]) -> None:
    info = TypeInfo.fetch(connection, "halfvec")
    if info is None:
        raise psycopg.ProgrammingError("The database has no type halfvec.")
    info.register(connection)
    connection.adapters.register_dumper(HalfVector, _dumper(info.oid))


@functools.cache
def _dumper(type_id: int) -> type[Dumper]:
    class HalfVectorDumper(Dumper):
        format = Format.BINARY
        oid = type_id

        def dump(self, obj: HalfVector) -> bytes:
            return bytes(obj.to_binary())

    return HalfVectorDumper
