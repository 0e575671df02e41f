"""The memories that a hook adds to a conversation."""

from datetime import datetime
from typing import get_args

from memd.client.blocking import Client
from memd.hooks.wording import sendable
from memd.records import Filter, Kind, RecalledMemory
from memd.text.prompt_block import Entry, Section, build_block

# A token is at most four bytes, which JSON can at most double, so the output stays under 10,000 characters.
_BRIEFING_TOKENS = 1200
_PROMPT_TOKENS = 800
_MOST_MEMORIES = 5
_MOST_TURNS = 2
_TURNS_SEARCHED = 12
# The briefing has given the pinned ones.
_MEMORIES: Filter = {"pinned": False, "kind": [kind for kind in get_args(Kind) if kind != "episode"]}
_TURNS: Filter = {"pinned": False, "kind": "episode"}


def briefing(client: Client, scope: str) -> str:
    return client.context(scope=scope, max_tokens=_BRIEFING_TOKENS)["text"]


def relevant_to(prompt: str, client: Client, scope: str, session: str) -> str:
    query = sendable(prompt)
    if not query:
        return ""
    memories = client.recall(query, scope=scope, session=session, filter=_MEMORIES, limit=_MOST_MEMORIES)
    # Turns are searched apart, or this conversation's own would crowd out everything else.
    turns = client.recall(query, scope=scope, session=session, filter=_TURNS, limit=_TURNS_SEARCHED, reinforce=False)
    earlier = [turn for turn in turns if turn["session"] != session][:_MOST_TURNS]
    sections = [
        Section("Relevant", [_entry(memory) for memory in memories]),
        Section("Said in earlier conversations", [_entry(turn) for turn in earlier]),
    ]
    # With no tokenizer at hand, the block's own estimate from bytes decides.
    return build_block(sections, _PROMPT_TOKENS, count_tokens=lambda _: 0).text


def _entry(memory: RecalledMemory) -> Entry:
    notes = [f"id {memory['id'][:8]}", datetime.fromisoformat(memory["created_at"]).astimezone().date().isoformat()]
    notes += [memory["kind"]] if memory["kind"] not in ("fact", "episode") else []
    notes += [memory["subject"]] if memory["subject"] else []
    notes += ["DISPUTED by a newer memory"] if "disputed_by" in memory else []
    return Entry(memory["id"], ", ".join(notes), memory.get("passage", memory["content"]))
