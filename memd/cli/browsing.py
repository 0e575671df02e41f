"""The command that shows the memories in a browser."""

import click


@click.command()
@click.option("--no-browser", is_flag=True, help="Print the link instead of opening it.")
def ui(no_browser: bool) -> None:
    """Browse, edit and forget memories in your browser.

    The link works once, and on this machine alone. The command ends when no page has been open for ten minutes.
    """
    from memd.ui.main import run

    run(click.echo, opens_browser=not no_browser)
