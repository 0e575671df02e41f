"""Commands that list and choose the embedding model."""

import sys
import time
from pathlib import Path

import click

from memd.cli import options, output
from memd.cli.connection import call, showing_progress
from memd.cli.output import say
from memd.client.blocking import Client
from memd.errors import Unavailable
from memd.records import Json

_INTERRUPTED = 130


@click.group()
def model() -> None:
    """List the embedding models, or switch to another."""


@model.command("list")
@options.json_option
def list_models(as_json: bool) -> None:
    """List the models that have a short name, and the one in use."""
    result = call("model.list")
    if as_json:
        output.print_json(result)
        return
    states = {result["switching_to"]: "switching to", result["serving"]: "in use"}
    rows = [
        (
            known["alias"],
            states.pop(known["name"], "downloaded" if known["downloaded"] else ""),
            f"{known['name']}: {known['about']}",
        )
        for known in result["models"]
    ]
    rows += [("", state, name) for name, state in states.items() if name]
    output.print_table(("name", "state", "model"), rows)


@model.command()
@click.argument("name")
@click.option("--no-wait", is_flag=True, help="Return once the model is checked, while the switch goes on.")
@options.json_option
def use(name: str, no_wait: bool, as_json: bool) -> None:
    """Switch to a model, and embed every memory with it.

    NAME is a short name from `memd model list`, a Hugging Face name, or a folder such as ./model. The old model
    serves until the new one is ready. Ctrl-C stops the waiting, not the switch.
    """
    # The daemon has another working folder.
    if name.startswith("."):
        name = str(Path(name).resolve())
    try:
        result = call("model.use", name=name)
        if result["switching_to"] and not no_wait:
            result = _wait_for_switch(result["switching_to"])
    except KeyboardInterrupt:
        click.echo("The switch goes on. `memd status` shows how far it is.", err=True)
        sys.exit(_INTERRUPTED)
    if as_json:
        output.print_json(result)
    elif result["switching_to"]:
        say(f"Switching to {result['switching_to']}. `memd status` shows how far it is.")
    else:
        say(f"memd uses {result['serving']}.")


def _wait_for_switch(name: str) -> Json:
    with showing_progress(), Client(autostart=False) as client:
        while True:
            models, status = client.call("model.list"), client.status()
            if (models["switching_to"] or models["serving"]) != name:
                raise Unavailable(f"Another model was chosen before the switch to {name} had ended.")
            if status["problem"]:
                raise Unavailable(status["problem"])
            if not models["switching_to"] and not status["progress"]:
                return {"serving": name, "switching_to": None}
            time.sleep(0.2)
