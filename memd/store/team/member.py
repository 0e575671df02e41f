"""Connects a member's daemon. It changes no schema: that is the administrator's to do."""

from contextlib import ExitStack
from typing import Any

import psycopg

from memd.errors import Unavailable
from memd.store import schema
from memd.store.database import Database, Team, translated_errors
from memd.store.notifications import listener
from memd.store.sql import QUERIES
from memd.store.team.address import address_for
from memd.store.team.requirements import check_role, check_server
from memd.version import VERSION


def join(url: str) -> Database:
    address = address_for(url)
    with translated_errors(), ExitStack() as unless_joined:
        # It listens before it checks, so that it hears of whatever the administrator changes afterwards.
        connection = unless_joined.enter_context(listener(address))
        check_server(connection)
        role = _member_role(connection)
        _check_schema(connection)
        connection.execute(QUERIES["add_id_salt"])
        ((salt,),) = connection.execute(QUERIES["id_salt"]).fetchall()
        info = connection.info
        unless_joined.pop_all()
        return Database(address, team=Team(f"{role}@{info.host}:{info.port}/{info.dbname}", salt, connection))


def _member_role(connection: psycopg.Connection[Any]) -> str:
    ((role, is_member),) = connection.execute(QUERIES["membership"]).fetchall()
    check_role(connection, role)
    if not is_member:
        lack = "has no memd schema" if is_member is None else f"does not have {role} as a member"
        raise Unavailable(f"The database {lack}. Its administrator must run `memd team prepare URL --member {role}`.")
    return str(role)


def _check_schema(connection: psycopg.Connection[Any]) -> None:
    if not schema.is_current(connection):
        raise Unavailable(
            f"The database's schema is from another release of memd than this one, {VERSION}. Install the team's "
            "release, or have the administrator run `memd team prepare URL` with this one."
        )
