"""The values that the filters offer. Finding them reads every memory, so they are kept until something changes."""

from memd.client.blocking import Client
from memd.records import Json


class Facets:
    def __init__(self) -> None:
        self._kept: tuple[int, Json] = (-1, {})

    def after(self, changes: int, client: Client) -> Json:
        found_after, values = self._kept
        if found_after != changes:
            values = client.call("memory.facets")
            self._kept = changes, values
        return values
