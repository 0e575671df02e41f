"""One block for a prompt: pinned memories, the session's latest turns, and what a query recalls."""

from collections.abc import Callable
from datetime import datetime
from typing import get_args

from memd.records import RECORD_KINDS, Json, Kind
from memd.service import params
from memd.service.audit import read_event
from memd.service.filters import readable_filter
from memd.service.recall.finding import find
from memd.service.runtime import Caller
from memd.text.prompt_block import Entry, Section, build_block

_MOST_PER_SECTION = 40
_MOST_RECALLED = 15
_LASTING = [kind for kind in get_args(Kind) if kind not in (*RECORD_KINDS, "scratch")]


def context(caller: Caller, given: params.Context) -> Json:
    options = params.RecallOptions(scope=given.scope, limit=_MOST_RECALLED)
    wanted = readable_filter(caller, None, given.scope)
    model = caller.model()
    caller.count_day_of_use()
    recalled = find(caller, given.query, wanted, options) if given.query else []
    passages = {ranked.candidate.id: ranked.candidate.text for ranked in recalled}

    def entries(memories: list[Json]) -> list[Entry]:
        return [_entry(memory, passages.get(memory["id"]), caller.local) for memory in memories]

    with caller.queries() as queries:
        pinned = queries.values("most_important", filter=wanted | {"pinned": True}, limit=_MOST_PER_SECTION)
        turns = []
        if given.session:
            in_session = wanted | {"session": [given.session], "kind": ["episode"]}
            turns = queries.values(
                "list_memories", filter=in_session, limit=_MOST_PER_SECTION, created_at=None, position=None
            )
        if given.query:
            relevant = queries.values("deliver", ids=list(passages), wanted=wanted, reinforced=[], asked=None)
        else:
            relevant = queries.values("most_important", filter=wanted | {"kind": _LASTING}, limit=_MOST_PER_SECTION)
        block = build_block(
            [
                Section("Pinned", entries(pinned)),
                Section("Latest turns of this session", entries(turns), is_conversation=True),
                Section("Relevant" if given.query else "Most important", entries(relevant)),
            ],
            given.max_tokens,
            model.embedder.encoder.count_tokens,
        )
        # Only what the query recalled was used. The rest would be included whatever was asked.
        used = [id for id in block.ids if id in passages]
        asked = read_event("context", given.query, scope=given.scope, session=given.session)
        queries.run("deliver", ids=block.ids, wanted=wanted, reinforced=used, asked=asked)
    return block._asdict()


def _entry(memory: Json, passage: str | None, local: Callable[[datetime], datetime]) -> Entry:
    notes = [local(datetime.fromisoformat(memory["created_at"])).date().isoformat()]
    notes += [memory["kind"]] if memory["kind"] not in ("fact", "episode") else []
    notes += [memory["subject"]] if memory["subject"] else []
    notes += ["DISPUTED by a newer memory"] if "disputed_by" in memory else []
    return Entry(memory["id"], ", ".join(notes), passage or memory["content"])
