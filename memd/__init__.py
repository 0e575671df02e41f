"""Memory for AI agents. The public names are these and those of memd.records; see docs/python.md."""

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

__all__ = [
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
