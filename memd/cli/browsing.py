"""The command that shows the memories in a browser."""

import click


@click.command()
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@click.option(
    "--idle",
    type=click.IntRange(min=1),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="End when no page has been open for this long.",
)
def ui(no_browser: bool, idle: int) -> None:
    """Browse, edit and forget memories in your browser.

    The link works once, and on this machine alone.
    """
    from memd.ui.main import run

    run(click.echo, opens_browser=not no_browser, idle_seconds=idle)
