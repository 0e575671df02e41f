"""One tool call's use of the daemon."""

import contextlib
import re
from pathlib import PurePath
from typing import Any

from memd.client.blocking import Client
from memd.errors import InvalidParams, MemdError, NotFound, Paused, error_for
from memd.records import GLOBAL_SCOPE, Json

_ID_OR_ITS_START = re.compile(r"[0-9a-fA-F][0-9a-fA-F-]{7,35}")
# The daemon's messages name its methods and parameters, which an agent cannot use.
_TOOL_NAMES = {
    "conflict.list": "list_conflicts",
    "memory.list": "recall_memory",
    "memory.history": "memory_history",
    "`filter.": "`",
}


class ToolCall:
    """A connection, the project's scope, and the notes that the reply will end with."""

    def __init__(self, client: Client, project: str) -> None:
        self._client = client
        self._project = project
        self.notes: list[str] = []

    def call(self, method: str, /, *, cleared: tuple[str, ...] = (), **params: Any) -> Json:
        """Call a method without the parameters that are None. Those named in `cleared` are sent as null."""
        sent = {name: value for name, value in params.items() if value is not None} | dict.fromkeys(cleared)
        try:
            result: Json = self._client.call(method, **sent)
        except MemdError as error:
            raise error_for(error.code, _in_tool_names(error.message, method)) from None
        if kinds := result.get("redacted"):
            self.notes.append(f"Secrets were redacted first: {', '.join(kinds)}.")
        return result

    def scope(self, given: str | None = None) -> str:
        if given is None or given == self._project:
            return self._project
        if given.lower() == GLOBAL_SCOPE:
            return GLOBAL_SCOPE
        if given.lower() in ("project", PurePath(self._project).name.lower()):
            return self._project
        self._note_if_empty(given)
        return given

    def _note_if_empty(self, scope: str) -> None:
        """Any name is a scope, so a guess such as "user" would otherwise seem to have worked."""
        # Whether a pause stops this tool is for its own call to say.
        with contextlib.suppress(Paused):
            if not self.call("memory.list", filter={"scope": scope}, limit=1)["total"]:
                self.notes.append(
                    f"The scope {scope!r} has no other memories. Use 'project' for this project, or 'global' for what "
                    "holds everywhere. To search every scope, give recall_memory `all_scopes`."
                )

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


def _in_tool_names(message: str, method: str) -> str:
    for name, tool_name in _TOOL_NAMES.items():
        message = message.replace(name, tool_name)
    return message.replace("`content`", "`new_content`") if method == "memory.update" else message
