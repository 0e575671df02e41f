"""memd as the long-term store of a LangGraph graph."""

try:
    import langgraph.store.base  # noqa: F401
except ImportError as error:
    raise ImportError("MemdStore needs LangGraph. In a clone of memd, run: pip install '.[langgraph]'") from error

from memd.integrations.langgraph.store import MemdStore

__all__ = ["MemdStore"]
