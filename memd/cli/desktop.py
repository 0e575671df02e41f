"""The command that puts memd in the tray."""

import click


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
