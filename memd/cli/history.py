"""Commands that ask what happened, and who did it."""

import json
from typing import Any, get_args

import click

from memd.cli import options, output
from memd.cli.connection import call, full_id
from memd.cli.output import local_time, preview, say, short
from memd.records import Action, Json, MemoryFields
from memd.rpc.framing import MAX_ITEMS

_SECONDS = "%Y-%m-%d %H:%M:%S"
_IDS_SHOWN = 5


@click.command()
@click.argument("id")
@options.as_option
@options.json_option
def history(id: str, as_agent: str | None, as_json: bool) -> None:
    """Show a memory's versions, and who has read it."""
    result = call("memory.history", as_agent, id=full_id(id))
    if as_json:
        return output.print_json(result)
    versions = result["versions"]
    rows = [
        (after["version"], local_time(after["updated_at"]), _actor(after), after["action"], _change(before, after))
        for before, after in zip([None, *versions], versions, strict=False)
    ]
    output.print_table(("version", "when", "by", "action", "change"), rows)
    if others := [event for event in result["events"] if "version" not in event]:
        say("")
        _print_events(others)
    return None


def _actor(version: Json) -> str:
    return f"{version['actor']} ({version['actor_user']})" if "actor_user" in version else str(version["actor"])


@click.command()
@click.option("--memory", metavar="ID", help="Only events about this memory. An erased one needs its whole id.")
@click.option("--agent", help="Only what this agent did.")
@click.option("--action", type=click.Choice(get_args(Action)), multiple=True, metavar="ACTION", help="Such as recall.")
@click.option("--since", metavar="TIME", help="From a time, a date, or an age such as 7d.")
@click.option("--until", metavar="TIME", help="To then.")
@click.option("--limit", "-n", type=click.IntRange(1), default=50, show_default=True, help="The size of a page.")
@click.option("--cursor", help="Go on from the page before.")
@click.option("--jsonl", is_flag=True, help="Write every matching event, as JSON Lines.")
@options.as_option
@options.json_option
def audit(jsonl: bool, as_json: bool, **rest: Any) -> None:
    """List who wrote and read what, newest first."""
    wanted = options.given(rest | {"memory": rest["memory"] and full_id(rest["memory"])})
    if jsonl:
        return _write_lines(wanted)
    result = call("audit.list", **wanted)
    if as_json:
        return output.print_json(result)
    if not result["events"]:
        return say("No event matches.")
    _print_events(result["events"])
    return say(f"For more, add: --cursor {result['cursor']}") if result["cursor"] else None


@click.command()
@click.option("--task", help="This task.")
@click.option("--session", help="This conversation.")
@click.option("--agent", help="Only what this agent did.")
@click.option("--since", metavar="TIME", help="From a time, a date, or an age such as 7d.")
@click.option("--until", metavar="TIME", help="To then.")
@options.as_option
@options.json_option
def replay(as_json: bool, **rest: Any) -> None:
    """Show what was recalled, stored and decided, in order."""
    result = call("memory.replay", **rest)
    if as_json:
        return output.print_json(result)
    for step in result["steps"]:
        say(f"{local_time(step['at'], _SECONDS)}  {step['agent']}  {step['action']}  {_remark(step)}".rstrip())
        for memory in step["shown"]:
            say(f"    {short(memory['id'])}  {memory['kind']}: {preview(memory['content'])}")
            if memory["reasoning"] and step["action"] not in ("recall", "context"):
                say(f"              because: {preview(memory['reasoning'])}")
            if memory["based_on"] and step["action"] not in ("recall", "context"):
                say(f"              based on: {', '.join(map(short, memory['based_on']))}")
    if result["more"]:
        say(f"There is more. Go on with: --since {result['steps'][-1]['at']}")
    return None if result["steps"] else say("Nothing matches.")


def _write_lines(wanted: Json) -> None:
    wanted["limit"] = MAX_ITEMS
    while True:
        page = call("audit.list", **wanted)
        for event in page["events"]:
            click.echo(json.dumps(event, ensure_ascii=False).encode())
        if not page["cursor"]:
            return
        wanted["cursor"] = page["cursor"]


def _change(before: Json | None, after: Json) -> str:
    lines = [preview(after["content"])] if before is None or before["content"] != after["content"] else []
    for name in (*MemoryFields.__annotations__, "state", "has_sensitive"):
        if before and before.get(name) != after.get(name):
            lines.append(f"{name}: {_brief(before[name])} → {_brief(after[name])}")
    return "\n".join([*lines, *([f"({preview(after['reason'])})"] if after["reason"] else [])])


def _brief(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2g}"
    return preview(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _remark(event: Json) -> str:
    words = [event[name] for name in ("decision", "mode", "format") if name in event]
    words += ["helpful" if event["helpful"] else "not helpful"] if "helpful" in event else []
    words += ["revealed"] if event.get("revealed") else []
    return " ".join([*words, *(f"“{preview(event[name])}”" for name in ("query", "reason") if name in event)])


def _print_events(events: list[Json]) -> None:
    rows = []
    for event in events:
        ids = event["memories"]
        about = " ".join(map(short, ids)) if len(ids) <= _IDS_SHOWN else output.counted(len(ids))
        what = " → ".join(filter(None, (_remark(event), about)))
        rows.append((local_time(event["at"], _SECONDS), output.author(event), event["action"], what))
    output.print_table(("when", "agent", "action", "what"), rows)
