"""What the agents did: the timeline, and the replay of a task or session."""

from typing import get_args

from starlette.responses import Response

from memd.records import OWNER, Action, Json
from memd.ui.live import RECALLS
from memd.ui.pages.lists import memories_by_id
from memd.ui.visit import Visit

_LOOKUPS = ["get", "list", "history", "links", "conflicts", "replay"]
_CHANGES = [action for action in get_args(Action) if action not in RECALLS + _LOOKUPS]
_ACTIONS = {"": _CHANGES + RECALLS, "changes": _CHANGES, "recalls": RECALLS}
_PAGE_SIZE = 60
_MOST_PAGES = 4
_QUOTED = 3


def timeline(visit: Visit) -> Response:
    events, cursor = _events(visit)
    quoted = memories_by_id(visit, list({each for event in events for each in event["memories"][:_QUOTED]}))
    for event in events:
        event["shown"] = [quoted[each] for each in event["memories"][:_QUOTED] if each in quoted]
    storers = [] if visit.is_typing else visit.facets()["agents"]
    agents = sorted({*storers, *(event["agent"] for event in events)})
    return visit.show("activity.html", section="activity", events=events, cursor=cursor, agents=agents)


def replay(visit: Visit) -> Response:
    wanted = visit.given("task", "session")
    found = visit.client.call("memory.replay", **wanted) if wanted else {"steps": []}
    return visit.show("replay.html", section="activity", wanted=wanted, **found)


def _events(visit: Visit) -> tuple[list[Json], str | None]:
    """The owner's searches are left out unless asked for, or typing here would bury what the agents did."""
    wanted = {"action": _ACTIONS.get(visit.text("show")), **visit.given("agent", "since")}
    hides_searches = wanted["action"] is not None and visit.text("agent") != OWNER
    events: list[Json] = []
    cursor = visit.text("cursor") or None
    for _ in range(_MOST_PAGES):
        page = visit.client.call("audit.list", limit=_PAGE_SIZE, cursor=cursor, **wanted)
        events += [each for each in page["events"] if not (hides_searches and _is_owners_search(each))]
        cursor = page["cursor"]
        if not cursor or len(events) >= _PAGE_SIZE / 2:
            break
    return events, cursor


def _is_owners_search(event: Json) -> bool:
    return event["agent"] == OWNER and event["action"] in RECALLS
