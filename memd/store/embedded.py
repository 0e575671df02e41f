"""Sets up memd's database on its own Postgres, and says how to reach it."""

from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from memd.paths import POSTGRES_PORT
from memd.postgres.programs import SUPERUSER
from memd.store.database import CONNECTION_OPTIONS, translated_errors
from memd.store.schema import migrate
from memd.store.sql import QUERIES


def address(sockets: Path, user: str = "memd", database: str = "memd") -> str:
    return make_conninfo(host=str(sockets), port=POSTGRES_PORT, user=user, dbname=database, **CONNECTION_OPTIONS)


def set_up(sockets: Path) -> None:
    with translated_errors():
        with psycopg.connect(address(sockets, SUPERUSER, "postgres"), autocommit=True) as server:
            if not server.execute(QUERIES["find_database"]).fetchone():
                server.execute(QUERIES["create_database"])
        with psycopg.connect(address(sockets, SUPERUSER), autocommit=True) as admin:
            migrate(admin)
            admin.execute(QUERIES["create_login"])
