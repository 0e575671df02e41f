"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    # A note is something optional that is not set up, or a check that could not be made.
    result: Literal["ok", "note", "fault"]
    detail: str
    fix: str | None = None
