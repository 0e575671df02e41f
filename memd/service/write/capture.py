"""Keeps a conversation's turns, and lifts from them what the user meant to last."""

import json
from collections import Counter
from uuid import UUID, uuid5

from memd.ids import personal_id
from memd.records import Json
from memd.service import params
from memd.service.forgetting import EVERYTHING
from memd.service.runtime import Caller
from memd.service.write.store import store_many
from memd.text.statements import lasting_statements

# Stored ids are derived from it, so it can never change.
_TURNS = UUID("7d0f6c1e-52b4-4c8e-9a37-6f1b0e8d2a45")
_USER_ROLES = ("user", "human")
# One transaction, so that a turn is never stored without what was lifted from it.
_TURNS_PER_STEP = 16


def capture(caller: Caller, given: params.Capture) -> Json:
    turns = _identify(given, caller.id_salt())
    times = {
        each: caller.time("messages.created_at", m.created_at) for each, m in turns.items() if m.created_at is not None
    }
    with caller.queries() as queries:
        known = set(queries.values("matching_ids", filter=EVERYTHING | {"ids": list(turns)}))
        pauses = queries.rows("past_pauses", scope=given.scope)
    for turn_id, time in times.items():
        if turn_id not in known and any(pause["since"] <= time < pause["until"] for pause in pauses):
            del turns[turn_id]
    new = [turn_id for turn_id in turns if turn_id not in known]
    for start in range(0, len(new), _TURNS_PER_STEP):
        items = [item for each in new[start : start + _TURNS_PER_STEP] for item in _items(given, each, turns[each])]
        store_many(caller, params.StoreMany(items=items, atomic=True))
    with caller.queries() as queries:
        return {"episodes": list(turns), "memories": queries.values("ids_based_on", ids=list(turns))}


def _identify(given: params.Capture, salt: UUID | None) -> dict[str, params.Message]:
    """A message without an id is known by what it says, and by how often the call has said that before."""
    turns = {}
    seen: Counter[tuple[str | None, ...]] = Counter()
    for message in given.messages:
        words = (message.role, message.content, message.created_at)
        seen[words] += 1
        name = [given.scope, given.session, *([message.id] if message.id else [*words, seen[words]])]
        if message.content.strip():
            turns[personal_id(str(uuid5(_TURNS, json.dumps(name))), salt)] = message
    return turns


def _items(given: params.Capture, turn_id: str, message: params.Message) -> list[Json]:
    shared = {"scope": given.scope, "session": given.session, "created_at": message.created_at}
    turn: Json = {"id": turn_id, "content": message.content, "kind": "episode", "subject": message.role, "dedup": False}
    statements = lasting_statements(message.content) if message.role.lower() in _USER_ROLES else []
    lifted: list[Json] = [{"content": each.text, "kind": each.kind, "based_on": [turn_id]} for each in statements]
    return [shared | item for item in (turn, *lifted)]
