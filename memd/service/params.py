"""Each method's parameters. Validation, its messages and the reference page all come from here."""

from typing import Annotated, Any, Literal
from uuid import UUID

from msgspec import UNSET, Meta, Struct, UnsetType

from memd.records import Action, ConflictState, Decision, Kind, State, Visibility

Name = Annotated[str, Meta(min_length=1, max_length=500)]
Names = Name | Annotated[list[Name], Meta(min_length=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1)]
Version = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Seconds = Annotated[float, Meta(ge=0.001, le=10**9)]
Ids = Annotated[list[UUID], Meta(min_length=1)]
Time = Annotated[str, Meta(title="time")]


def doc(text: str) -> Meta:
    return Meta(description=text)


class Params(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Hello(Params, kw_only=True):
    agent: Annotated[str, Meta(min_length=1, max_length=100), doc("The name that this connection acts under.")]
    protocol: Annotated[Count | None, doc("The newest protocol that the caller speaks.")] = None


class Fields(Params, kw_only=True):
    scope: Annotated[Name | UnsetType, doc("An exact name. New memories default to `global`.")] = UNSET
    kind: Annotated[Kind | UnsetType, doc("New memories default to `fact`.")] = UNSET
    importance: Annotated[Share | UnsetType, doc("New memories default to 0.5.")] = UNSET
    confidence: Annotated[Share | UnsetType, doc("New memories default to 1.")] = UNSET
    tags: Annotated[list[Name] | UnsetType, doc("Labels to filter by.")] = UNSET
    metadata: Annotated[dict[str, Any] | UnsetType, doc("Any JSON object.")] = UNSET
    reasoning: Annotated[str | UnsetType | None, doc("Why the agent concluded or did this.")] = UNSET
    task: Annotated[Name | UnsetType | None, doc("The task in which it arose.")] = UNSET
    session: Annotated[Name | UnsetType | None, doc("The conversation in which it arose.")] = UNSET
    subject: Annotated[Name | UnsetType | None, doc("Who said it, or whom it is about.")] = UNSET
    based_on: Annotated[list[UUID] | UnsetType, doc("The memories that it was concluded from.")] = UNSET
    visibility: Annotated[Visibility | UnsetType, doc("New memories default to `shared`.")] = UNSET
    pinned: Annotated[bool | UnsetType, doc("A pinned memory never fades.")] = UNSET
    created_at: Annotated[Time | UnsetType | None, doc("When it happened. New memories default to now.")] = UNSET
    expires_at: Annotated[
        Time | UnsetType | None, doc("When it stops being recalled. A span such as `7d` counts forward.")
    ] = UNSET
    sensitive: Annotated[str | UnsetType | None, doc("Text kept encrypted and never indexed. See `reveal`.")] = UNSET


class Store(Fields, kw_only=True):
    content: Annotated[str, doc("The text.")]
    id: Annotated[
        UUID | None,
        doc("The id for a new memory. If a memory in any state has it, that one is returned as a `duplicate`."),
    ] = None
    dedup: Annotated[bool, doc("False stores a new memory without looking for repeats or conflicts.")] = True
    supersedes: Annotated[
        Annotated[list[UUID], Meta(max_length=1000)] | None,
        doc("The memories that this one replaces. They are superseded in the same transaction."),
    ] = None


class StoreMany(Params, kw_only=True):
    items: Annotated[list[Any], doc("Each is the parameters of one `memory.store`.")]
    atomic: Annotated[bool, doc("Store all or nothing: the first bad item fails the whole call.")] = False


class Update(Fields, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]
    content: Annotated[str | UnsetType, doc("The new text.")] = UNSET
    expected_version: Annotated[Version | None, doc("Fail with -32003 unless this is its version.")] = None
    reason: Annotated[str | None, doc("Why it is changed.")] = None


class Filter(Params, kw_only=True):
    ids: Annotated[Ids | UnsetType, doc("Any of these memories.")] = UNSET
    scope: Annotated[Names | UnsetType, doc("Any of these scopes.")] = UNSET
    kind: Annotated[Kind | list[Kind] | UnsetType, doc("Any of these kinds.")] = UNSET
    agent: Annotated[Names | UnsetType, doc("Stored by any of these agents.")] = UNSET
    task: Annotated[Names | UnsetType, doc("Any of these tasks.")] = UNSET
    session: Annotated[Names | UnsetType, doc("Any of these sessions.")] = UNSET
    subject: Annotated[Names | UnsetType, doc("Any of these subjects.")] = UNSET
    state: Annotated[State | list[State] | UnsetType, doc("Any of these states; `active` if omitted.")] = UNSET
    tags: Annotated[list[Name] | UnsetType, doc("All of these tags.")] = UNSET
    text: Annotated[Name | UnsetType, doc("Its content has this, or once had, in any case.")] = UNSET
    pinned: Annotated[bool | UnsetType, doc("Pinned, or not pinned.")] = UNSET
    metadata: Annotated[
        dict[str, Any] | UnsetType,
        doc("Contained in the metadata. `$gt`, `$gte`, `$lt`, `$lte`, `$in` and `$ne` compare by type."),
    ] = UNSET
    since: Annotated[Time | UnsetType, doc("Created at or after this.")] = UNSET
    until: Annotated[Time | UnsetType, doc("Created at or before this. A date includes its whole day.")] = UNSET


class Get(Params, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]
    as_of: Annotated[Time | None, doc("Answer as the store stood then.")] = None
    reveal: Annotated[bool, doc("Add the decrypted `sensitive` field.")] = False


class List(Params, kw_only=True):
    filter: Annotated[Filter | None, doc("Which memories.")] = None
    limit: Annotated[Count, doc("The size of a page.")] = 50
    cursor: Annotated[str | None, doc("From the page before.")] = None


class CompleteId(Params, kw_only=True):
    prefix: Annotated[str, Meta(pattern="^[0-9a-fA-F][0-9a-fA-F-]{3,35}$"), doc("The first characters of an id.")]


class RecallOptions(Params, kw_only=True):
    scope: Annotated[Name | None, doc("Search this scope and `global`. Without it, every scope.")] = None
    filter: Annotated[Filter | None, doc("Search only these memories.")] = None
    limit: Annotated[Count, doc("The most results.")] = 5
    vector_weight: Annotated[Share | None, doc("From 0, keywords only, to 1, meaning only.")] = None
    min_score: Annotated[Share | None, doc("The lowest score to return. 0 turns the relevance floor off.")] = None
    fusion: Annotated[
        Literal["scores", "rrf"] | None, doc("`rrf` is plain reciprocal rank fusion. The default is a setting.")
    ] = None
    rerank: Annotated[bool | None, doc("Have a cross-encoder reorder the best results. The default is a setting.")] = (
        None
    )
    as_of: Annotated[Time | None, doc("Answer as the store stood then. This reinforces nothing.")] = None
    task: Annotated[Name | None, doc("The task that this is asked in, for the audit trail. It does not filter.")] = None
    session: Annotated[Name | None, doc("Likewise, the conversation.")] = None
    reinforce: Annotated[bool, doc("Count this as a use of the memories returned.")] = True
    explain: Annotated[bool, doc("Add each signal's part in the score, and `why` a result was moved.")] = False


class Recall(RecallOptions, kw_only=True):
    query: Annotated[str, doc("What to look for, in plain words.")]


class RecallMany(RecallOptions, kw_only=True):
    queries: Annotated[list[str], doc("Each is recalled with the same options.")]


class Context(Params, kw_only=True):
    query: Annotated[str | None, doc("What to recall. Without it, the most important memories are given.")] = None
    scope: Annotated[Name | None, doc("This scope and `global`. Without it, every scope.")] = None
    session: Annotated[Name | None, doc("Include the latest episodes of this conversation.")] = None
    max_tokens: Annotated[Count, doc("The budget for the whole block.")] = 1500


class Links(Params, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]
    depth: Annotated[int, Meta(ge=1, le=5), doc("How many links away to go.")] = 1


class ListConflicts(Params, kw_only=True):
    scope: Annotated[Name | None, doc("Only this scope.")] = None
    state: Annotated[
        Literal[ConflictState, "all"],
        doc(
            "`obsolete`: a side changed before anyone decided. `suggested`: a repeat, or a replacement that the judge "
            "is not sure of. `all` leaves suggestions out."
        ),
    ] = "pending"
    min_confidence: Annotated[Share, doc("Only those that the judge is this sure of.")] = 0
    limit: Annotated[Count, doc("The most conflicts, newest first.")] = 1000


class ChosenConflicts(Params, kw_only=True):
    id: Annotated[UUID | None, doc("The conflict.")] = None
    ids: Annotated[Ids | None, doc("Or several, which are changed together or not at all.")] = None


class Resolve(ChosenConflicts, kw_only=True):
    decision: Annotated[
        Decision,
        doc("`update`: the new supersedes the old. `append`: both stay. `reject`: the new goes to the trash."),
    ]
    rationale: Annotated[str | None, doc("Why.")] = None


class Reopen(ChosenConflicts, kw_only=True):
    reason: Annotated[str | None, doc("Why.")] = None


class Recheck(Params, kw_only=True):
    scope: Annotated[Name | None, doc("Only this scope.")] = None


class Report(Params, kw_only=True):
    since: Annotated[Time | None, doc("Only conflicts queued or closed since then.")] = None


class UseModel(Params, kw_only=True):
    name: Annotated[Name, doc("A short name, a Hugging Face name, or a folder: a path that starts with /, ~ or a dot.")]


class Feedback(Params, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]
    helpful: Annotated[bool, doc("Whether it helped.")]
    note: Annotated[str | None, doc("Why, or why not.")] = None


class History(Params, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]


class Forget(Params, kw_only=True):
    ids: Annotated[Ids | None, doc("These memories.")] = None
    filter: Annotated[Filter | None, doc("Or those that pass this filter, in every state unless it says.")] = None
    erase: Annotated[bool, doc("Remove them from disk for good, instead of moving them to the trash.")] = False
    dry_run: Annotated[bool, doc("Only say which.")] = False
    reason: Annotated[str | None, doc("Why. An erasure does not keep it.")] = None


class Restore(Params, kw_only=True):
    ids: Annotated[Ids, doc("The memories.")]
    version: Annotated[Version | None, doc("Make this version of one memory the current one again.")] = None
    reason: Annotated[str | None, doc("Why.")] = None


class Decay(Params, kw_only=True):
    dry_run: Annotated[bool, doc("Only say which.")] = False
    after_days: Annotated[int, Meta(ge=0, le=36500), doc("In a dry run, look this many days of use ahead.")] = 0


class Usage(Params, kw_only=True):
    id: Annotated[UUID, doc("The memory.")]


class Fading(Params, kw_only=True):
    days: Annotated[int, Meta(ge=0, le=3650), doc("Look this many days of use ahead.")] = 30
    limit: Annotated[Count, doc("The most memories.")] = 50


class Timeframe(Params, kw_only=True):
    agent: Annotated[Name | None, doc("Only what this agent did.")] = None
    since: Annotated[Time | None, doc("From this time.")] = None
    until: Annotated[Time | None, doc("To this time.")] = None


class ListEvents(Timeframe, kw_only=True):
    memory: Annotated[UUID | None, doc("Only events about this memory, even an erased one.")] = None
    action: Annotated[Action | Annotated[list[Action], Meta(min_length=1)] | None, doc("Only these.")] = None
    limit: Annotated[Count, doc("The size of a page.")] = 100
    cursor: Annotated[str | None, doc("From the page before.")] = None


class Replay(Timeframe, kw_only=True):
    task: Annotated[Name | None, doc("This task.")] = None
    session: Annotated[Name | None, doc("This conversation.")] = None
    limit: Annotated[Count, doc("The most steps. `more` says whether there are later ones.")] = 1000


class Resume(Params, kw_only=True):
    scope: Annotated[Name | None, doc("Only this scope.")] = None
    agent: Annotated[Name | None, doc("Only this agent.")] = None


class Pause(Resume, kw_only=True):
    mode: Annotated[Literal["writes", "all"], doc("`all` also stops agents from reading.")] = "writes"
    seconds: Annotated[Seconds | None, doc("For this long. Without it, until resumed.")] = None


class Message(Params, kw_only=True):
    role: Annotated[Name, doc("Who spoke, such as `user` or `assistant`.")]
    content: Annotated[str, doc("What was said. An empty message is skipped.")]
    id: Annotated[Name | None, doc("Its name within the session.")] = None
    created_at: Annotated[Time | None, doc("When.")] = None


class Capture(Params, kw_only=True):
    messages: Annotated[list[Message], doc("In order, each `{role, content, id?, created_at?}`.")]
    session: Annotated[Name, doc("The conversation.")]
    scope: Annotated[Name, doc("Where its memories go.")] = "global"


class Check(Params, kw_only=True):
    repair: Annotated[bool, doc("First rebuild the index from the memories. Writes wait meanwhile.")] = False
