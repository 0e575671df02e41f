"""Commands that show memd in the tray and in a browser."""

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


@click.command()
@click.option(
    "--wait",
    type=click.FloatRange(min=0),
    default=20,
    metavar="SECONDS",
    help="How long to wait for a panel, which at login may start later. The default is 20.",
)
def tray(wait: float) -> None:
    """Show an icon in the tray, to pause, forget and export.

    It runs until you choose Quit, which leaves the daemon running.
    """
    from memd.tray.main import run

    run(wait)
