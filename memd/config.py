"""The settings in config.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta

from memd.errors import Unavailable


class Config(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    model: Annotated[
        str | None,
        Meta(description="The embedding model: a short name, a Hugging Face name or a folder."),
    ] = None
    rerank: Annotated[
        bool,
        Meta(description="Have a second model reorder recall's best results, unless a call says otherwise."),
    ] = False
    fusion: Annotated[
        Literal["scores", "rrf"],
        Meta(description="How recall joins keywords and meaning: by their scores, or by reciprocal rank."),
    ] = "scores"
    timezone: Annotated[
        str | None,
        Meta(description="The zone of dates and of times without an offset. Unset, it is the machine's."),
    ] = None
    secrets: Annotated[
        Literal["redact", "refuse", "allow"], Meta(description="What to do with a token, key or password in a call.")
    ] = "redact"
    fading: Annotated[bool, Meta(description="Archive faded memories on a schedule.")] = True
    trash_days: Annotated[int, Meta(ge=1, le=36500, description="How long the trash keeps a memory.")] = 30
    read_audit_days: Annotated[
        int, Meta(ge=1, le=36500, description="How long the audit trail keeps reads. Changes are kept for good.")
    ] = 90

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None


def load_config(path: Path) -> Config:
    try:
        config = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Config)
    except FileNotFoundError:
        return Config()
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot use {path}: {str(error).replace('`$.', '`')}.") from None
    try:
        _ = config.zone
    except (ZoneInfoNotFoundError, ValueError):
        raise Unavailable(f"Cannot use {path}: `timezone` must be a name such as Europe/Lisbon.") from None
    return config
