"""One block for a prompt: pinned memories, the session's latest turns, and what a query recalls."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Annotated, get_args
from uuid import UUID

from msgspec import Meta

from memd.records import VERBATIM_KINDS, Json, Kind
from memd.service.audit import read_event
from memd.service.caller import Caller
from memd.service.conversations import ListConversations, as_entry, latest_conversations
from memd.service.filters import CompiledFilter, readable_filter
from memd.service.protocol.method import method
from memd.service.protocol.params import Count, Name, Params, doc
from memd.service.recall.arrangement import Contender, arrange
from memd.service.recall.pipeline import RecallOptions, Result, Search
from memd.service.recall.reading import read_results
from memd.service.recall.retriever import choose_retriever, pairs_around
from memd.store.database import Queries
from memd.text.prompt_block import Entry, Section, build_block, notes_on

_MOST_PER_SECTION = 40
_MOST_RECALLED = 15
_FOR_FILES = ("id", "scope", "kind", "created_at", "content", "files", "files_recorded")
LASTING = [kind for kind in get_args(Kind) if kind not in (*VERBATIM_KINDS, "scratch")]


class Context(Params, kw_only=True):
    query: Annotated[str | None, doc("What to recall. Without it, the most important memories are given.")] = None
    scope: Annotated[Name | None, doc("This scope's project and `global`. Without it, every scope.")] = None
    session: Annotated[Name | None, doc("Include the latest episodes of this conversation.")] = None
    max_tokens: Annotated[Count, doc("The budget for the whole block.")] = 1500
    conversations: Annotated[int, Meta(ge=0, le=10), doc("Open with a recap of so many conversations.")] = 0
    except_session: Annotated[Name | None, doc("The conversation that the recap leaves out.")] = None
    known: Annotated[list[UUID] | None, doc("The memories that the reader has been given already.")] = None
    with_files: Annotated[bool, doc("Add `memories`: what it takes to check each one's files.")] = False


@method("memory.context", access="anyone", resend="always", result="`{text, ids, tokens, memories?}`")
def context(caller: Caller, given: Context) -> Json:
    """Lays out pinned memories, a session's latest turns and recalled memories as one block for a prompt. `text` is
    empty if there is nothing to say."""
    options = RecallOptions(scope=given.scope, limit=_MOST_RECALLED)
    wanted = readable_filter(caller, None, given.scope)
    model = caller.runtime.serving_model()
    caller.runtime.clock.count_day_of_use(caller.queries)
    recalled = {}
    if given.query:
        search = Search(caller, given.query, wanted, options)
        recalled = {each.place.id: each for each in search.run(choose_retriever(caller, search.model, wanted))}

    known, local = set(map(str, given.known or ())), caller.runtime.clock.local
    latest = ListConversations(scope=given.scope, except_session=given.except_session, limit=given.conversations)
    conversations = latest_conversations(caller, latest) if given.conversations else []
    quoted = {each["ids"][-1]: each["ids"] for each in conversations}

    def entries(memories: list[Json]) -> list[Entry]:
        return [_entry(memory, recalled.get(memory["id"]), local) for memory in memories if is_new(memory, known)]

    with caller.queries() as queries:
        pinned = most_important(queries, wanted, {"pinned": True})
        turns = []
        if given.session:
            in_session = wanted | {"session": [given.session], "kind": ["episode"]}
            turns = queries.values(
                "list_memories", filter=in_session, limit=_MOST_PER_SECTION, created_at=None, position=None
            )
        if given.query:
            relevant = [memory | recalled[memory["id"]].place.marks for memory in _read(queries, recalled, wanted)]
        else:
            relevant = most_important(queries, wanted, {"kind": LASTING})
        repeats_of_pinned = {id for memory in pinned for id in memory.get("repeats", ())}
        relevant = [memory for memory in relevant if memory["id"] not in repeats_of_pinned]
        block = build_block(
            [
                Section(
                    "Last conversations",
                    [as_entry(each, local) for each in conversations if each["ids"][-1] not in known],
                ),
                Section("Pinned", entries(pinned)),
                Section("Latest turns of this session", entries(turns), is_conversation=True),
                Section("Relevant" if given.query else "Most important", entries(relevant)),
            ],
            given.max_tokens,
            model.embedder.encoder.count_tokens,
        )
        # Only what the query recalled was used. The rest would be included whatever was asked.
        used = [id for id in block.ids if id in recalled]
        asked = read_event("context", given.query, scope=given.scope, session=given.session)
        read = list(dict.fromkeys(each for id in block.ids for each in quoted.get(id, [id])))
        shown = read_results(queries, read, wanted, asked, used).memories
    if not given.with_files:
        return block._asdict()
    return block._asdict() | {
        "memories": [{name: memory[name] for name in _FOR_FILES} for memory in shown if memory["id"] not in quoted]
    }


def is_new(memory: Json, known: set[str]) -> bool:
    return known.isdisjoint([memory["id"], *memory.get("repeats", ())])


def most_important(queries: Queries, wanted: CompiledFilter, narrowing: CompiledFilter) -> list[Json]:
    """With their replacements above them, and without their repeats."""
    chosen = queries.values("most_important", filter=wanted | narrowing, limit=_MOST_PER_SECTION)
    memories = {memory["id"]: memory for memory in chosen}
    pairs = pairs_around(queries, memories, wanted) if memories else []
    missing = {end for pair in pairs for end in (pair.older, pair.newer)} - memories.keys()
    memories |= {memory["id"]: memory for memory in _read(queries, sorted(missing), wanted)}
    # With no query to match, only a pin makes one wording better than another.
    contenders = {
        id: Contender(memory["pinned"], datetime.fromisoformat(memory["created_at"]).timestamp())
        for id, memory in memories.items()
    }
    return [memories[place.id] | place.marks for place in arrange(contenders, pairs)]


def _read(queries: Queries, ids: Collection[str], wanted: CompiledFilter) -> list[Json]:
    """The caller logs those that it goes on to show."""
    return read_results(queries, ids, wanted, asked=None).memories if ids else []


def _entry(memory: Json, result: Result | None, local: Callable[[datetime], datetime]) -> Entry:
    day = local(datetime.fromisoformat(memory["created_at"])).date().isoformat()
    text = memory["content"][result.span] if result else memory["content"]
    return Entry(memory["id"], ", ".join([day, *notes_on(memory)]), text)
