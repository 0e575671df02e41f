"""The models that memd knows by a short name."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class KnownModel:
    alias: str
    name: str
    # Pinned, so that every installation makes the same vectors.
    revision: str
    about: str


DEFAULT = KnownModel(
    "default",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "English, the fastest; 23 MB",
)
EMBEDDERS = (DEFAULT,)


def is_folder(name: str) -> bool:
    return name.startswith(("/", "~", "."))


def full_name(name: str, base: Path) -> str:
    """Expand a short name, or make a folder's path absolute."""
    if is_folder(name):
        return str((base / Path(name).expanduser()).resolve())
    return next((known.name for known in EMBEDDERS if name == known.alias), name)


def pinned_revision(name: str) -> str | None:
    return next((known.revision for known in EMBEDDERS if name == known.name), None)
