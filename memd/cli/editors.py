"""Commands that add memd to editors' settings, and take it out again."""

import sys

import click

from memd.cli import options, output
from memd.cli.output import counted, say
from memd.install import program
from memd.install.editors.changes import Change, plan
from memd.install.editors.claude_hooks import Hooks
from memd.install.editors.known import known_editors
from memd.records import Json

_NAMES = list(known_editors())
_EPILOG = f"EDITOR is one of {', '.join(_NAMES)}."
_COLOURS = {"+": "green", "-": "red"}

_editors = click.argument("names", nargs=-1, type=click.Choice(_NAMES, case_sensitive=False), metavar="[EDITOR]...")
_dry_run = click.option("--dry-run", is_flag=True, help="Only show what would change.")
_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
_json = click.option("--json", "as_json", is_flag=True, help="Print the changes as JSON.")


@click.command(epilog=_EPILOG)
@_editors
@click.option("--no-hooks", is_flag=True, help="Leave Claude Code's hooks as they are.")
@click.option("--capture/--no-capture", default=None, help="Keep Claude Code's conversations, or stop keeping them.")
@_dry_run
@_yes
@_json
def connect(names: tuple[str, ...], no_hooks: bool, capture: bool | None, **how: bool) -> None:
    """Add memd to editors, by default to all that are installed.

    It shows the changes and asks first, and keeps a backup beside each file. It is safe to repeat.
    """
    if no_hooks and capture is not None:
        raise click.UsageError("Capture is a hook, so it cannot be changed with --no-hooks.")
    program.require_lasting()
    _run(names, None if no_hooks else Hooks(capture), connecting=True, **how)


@click.command(epilog=_EPILOG)
@_editors
@_dry_run
@_yes
@_json
def disconnect(names: tuple[str, ...], **how: bool) -> None:
    """Remove memd from editors, by default from all of them.

    The memories stay.
    """
    _run(names, Hooks(), connecting=False, **how)


def _run(
    names: tuple[str, ...], hooks: Hooks | None, *, connecting: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    known = known_editors()
    editors = [known[name] for name in dict.fromkeys(names)] or [each for each in known.values() if each.is_installed()]
    changes = plan(editors, hooks, connecting=connecting)
    pending = [change for change in changes if change.is_pending]
    must_ask = bool(pending) and not (yes or dry_run) and (sys.stdin.isatty() or not names)
    if must_ask or not as_json:
        for change in pending:
            _show_diff(change, err=as_json)
    if must_ask:
        if not sys.stdin.isatty():
            raise click.ClickException("Nothing was changed. In a script, name the editors or add --yes.")
        options.confirm(f"Change {counted(len(pending), 'file', 'files')}?")
    if not dry_run:
        for change in pending:
            change.apply()

    if as_json:
        output.print_json({"changes": [_as_json(change) for change in changes]})
    elif not changes:
        say(f"Found no editor. Name one of {', '.join(_NAMES)}.")
    else:
        _report(changes, connecting)
    if any(change.problem for change in changes):
        raise click.exceptions.Exit(1)


def _show_diff(change: Change, *, err: bool) -> None:
    click.secho(output.printable(f"{change.editor.name}: {change.file.path}"), bold=True, err=err)
    for line in change.diff:
        click.secho(output.printable(line), fg=_COLOURS.get(line[:1]), err=err)
    click.echo(err=err)


def _report(changes: list[Change], connecting: bool) -> None:
    for change in changes:
        name, path = change.editor.name, change.file.path
        backup = f" (backup: {change.backup.name})" if change.backup else ""
        if change.problem:
            say(f"{name}: could not change {path}{backup}: {change.problem}.")
            say(f"Fix that and try again, or {'add' if connecting else 'remove'} this by hand:\n{change.snippet()}\n")
        elif change.is_applied:
            say(f"{name}: {'added to' if connecting else 'removed from'} {path}{backup}")
        elif change.is_pending:
            say(f"{name}: would change {path}")
        else:
            say(f"{name}: {'already' if connecting else 'not'} in {path}")
    if changed := dict.fromkeys(change.editor.name for change in changes if change.is_applied):
        say(f"Restart {', '.join(changed)} for this to take effect.")


def _as_json(change: Change) -> Json:
    outcomes = {"failed": change.problem, "changed": change.is_applied, "would change": change.is_pending}
    return {
        "editor": change.editor.name,
        "file": str(change.file.path),
        "outcome": next((outcome for outcome, holds in outcomes.items() if holds), "unchanged"),
        "diff": change.diff,
        "backup": str(change.backup) if change.backup else None,
        "problem": change.problem,
        "snippet": change.snippet() if change.problem else None,
    }
