"""Reads what was said from a Claude Code transcript, which has one JSON record a line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memd.hooks.prompts import sendable, typed_by_user
from memd.records import Message

_NOT_THE_CONVERSATION = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage", "toolUseResult")


def read_turns(path: Path) -> Iterator[Message]:
    with path.open("rb") as lines:
        for line in lines:
            try:
                turn = _turn(json.loads(line))
            except (ValueError, LookupError, TypeError, AttributeError):
                # The line is still being written, or is of a shape that is not known here.
                continue
            if turn:
                yield turn


def _turn(record: Any) -> Message | None:
    role = record["type"]
    if role not in ("user", "assistant") or any(record.get(mark) for mark in _NOT_THE_CONVERSATION):
        return None
    content = record["message"]["content"]
    texts = [content] if isinstance(content, str) else [part["text"] for part in content if part["type"] == "text"]
    said = sendable("\n\n".join(map(typed_by_user, texts) if role == "user" else texts))
    if not said:
        return None
    turn: Message = {"role": role, "content": said, "id": str(record["uuid"])}
    if record.get("timestamp"):
        turn["created_at"] = record["timestamp"]
    return turn
