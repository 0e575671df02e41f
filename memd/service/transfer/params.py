"""The parameters of the methods that move data, and the records that `memory.import` takes."""

from typing import Annotated, Any, Literal
from uuid import UUID

from msgspec import Meta

from memd.records import OWNER, Decision, Relation, State
from memd.service.params import Fields, Filter, Name, Params, Share, Time, Version, doc

Format = Literal["jsonl", "markdown", "csv"]
Tally = Annotated[int, Meta(ge=0, le=10**9)]


class Export(Params, kw_only=True):
    path: Annotated[str, doc("An absolute path. A file that is there is replaced.")]
    format: Annotated[Format, doc("Only `jsonl` is lossless.")] = "jsonl"
    filter: Annotated[Filter | None, doc("Which memories. Here an omitted `state` means every state.")] = None
    reveal: Annotated[bool, doc("Write `sensitive` fields decrypted. For `jsonl` only.")] = False


class Import(Params, kw_only=True):
    records: Annotated[list[Any], doc("Lines of an export, in order, without its header and end line.")]
    dry_run: Annotated[bool, doc("Only check the records.")] = False


class Backup(Params, kw_only=True):
    path: Annotated[str | None, doc("An absolute path. Without it, a dated file in the home's backups folder.")] = None


class RestoreBackup(Params, kw_only=True):
    path: Annotated[str, doc("The absolute path of a backup.")]


class VersionRecord(Fields, kw_only=True):
    id: UUID
    content: str
    agent: Name = OWNER
    state: State = "active"
    version: Annotated[int, Meta(ge=1, le=10**9)] = 1
    text_version: Version = 1
    updated_at: Time | None = None
    action: Name = "store"
    actor: Name | None = None
    reason: str | None = None


class MemoryRecord(VersionRecord, kw_only=True):
    recall_count: Tally = 0
    idle_days: Tally = 0
    restated_at: Time | None = None
    # Its owner, if that was not the member who exported it.
    user: Name | None = None


class AboutMemories(Params, kw_only=True):
    memories_updated_at: list[Time] | None = None


class EventRecord(AboutMemories, kw_only=True):
    at: Time
    agent: Name
    action: Name
    memories: Annotated[list[UUID], Meta(min_length=1)]
    detail: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies an empty default
    scope: Name | None = None
    task: Name | None = None
    session: Name | None = None
    reason: str | None = None


class ConflictRecord(AboutMemories, kw_only=True):
    id: UUID
    older: UUID
    newer: UUID
    reason: str
    created_at: Time
    closed_at: Time | None = None
    decision: Decision | None = None
    resolved_by: Name | None = None
    rationale: str | None = None
    relation: Relation = "replaces"
    confidence: Share = 1
    is_dispute: bool = True
    is_bridge: bool = False
    is_outdated: bool = False


class LinkRecord(AboutMemories, kw_only=True):
    source: UUID
    target: UUID
    kind: Literal["related", "based_on", "supersedes"]
    created_at: Time | None = None
    # Whether the judge has seen its source. If not, it does so after the import.
    is_judged: bool = False


RECORD_SHAPES: dict[str, type[Params]] = {
    "memory": MemoryRecord,
    "version": VersionRecord,
    "event": EventRecord,
    "conflict": ConflictRecord,
    "link": LinkRecord,
}
