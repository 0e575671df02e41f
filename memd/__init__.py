"""Memory for AI agents. The public names are these and those of memd.records; see docs/use/python.md."""

from typing import TYPE_CHECKING

from memd.client.blocking import Client
from memd.errors import (
    InvalidParams,
    LimitExceeded,
    MemdError,
    MethodNotFound,
    NotFound,
    NotPermitted,
    Paused,
    Stale,
    Unavailable,
)
from memd.version import VERSION as __version__

if TYPE_CHECKING:
    from memd.client.asynchronous import AsyncClient
else:

    def __getattr__(name: str) -> object:
        # asyncio is slow to import, and hooks must start fast.
        if name != "AsyncClient":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from memd.client.asynchronous import AsyncClient

        return AsyncClient


__all__ = [
    "AsyncClient",
    "Client",
    "InvalidParams",
    "LimitExceeded",
    "MemdError",
    "MethodNotFound",
    "NotFound",
    "NotPermitted",
    "Paused",
    "Stale",
    "Unavailable",
    "__version__",
]
