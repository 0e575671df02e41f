"""One tool call's use of the daemon."""

import re
from typing import Any

from memd.client.blocking import Client
from memd.errors import InvalidParams, NotFound
from memd.records import GLOBAL_SCOPE, Json

_ID_OR_ITS_START = re.compile(r"[0-9a-fA-F][0-9a-fA-F-]{7,35}")


class Visit:
    """A connection, the project's scope, and the notes that the reply will end with."""

    def __init__(self, client: Client, project: str) -> None:
        self._client = client
        self._project = project
        self.notes: list[str] = []

    def call(self, method: str, /, **params: Any) -> Json:
        """Call a method without the parameters that are None."""
        result: Json = self._client.call(method, **{name: value for name, value in params.items() if value is not None})
        if kinds := result.get("redacted"):
            self.notes.append(f"Secrets were redacted first: {', '.join(kinds)}.")
        return result

    def scope(self, given: str | None = None) -> str:
        if given is None:
            return self._project
        return {"project": self._project, GLOBAL_SCOPE: GLOBAL_SCOPE}.get(given.lower(), given)

    def full_id(self, given: str) -> str:
        """The hooks and the command line show only the start of an id."""
        if not _ID_OR_ITS_START.fullmatch(given):
            raise InvalidParams("That is not an id. Copy one from an earlier reply: at least its first 8 characters.")
        if len(given) >= 32:
            return given
        ids = self.call("id.complete", prefix=given)["ids"]
        if not ids:
            raise NotFound(f"No id starts with {given}.")
        if len(ids) > 1:
            raise InvalidParams(f"Several ids start with {given}: {', '.join(ids)}")
        return str(ids[0])
