"""Writes the reference pages from the declarations that the code itself uses: make reference"""

import json
from pathlib import Path

import click
import msgspec
from msgspec import inspect

from memd.cli import main as memd_command
from memd.config import Config
from memd.service import params
from memd.service.methods import METHODS
from memd.service.validation import describe

DOCS = Path(__file__).parent.parent / "docs"
NOTICE = "<!-- Written by `make reference`. Change the declarations in the code, not this page. -->"
# These stand once, and each method that takes them points there.
SHARED: dict[type[msgspec.Struct], str] = {params.Fields: "Memory fields", params.RecallOptions: "Recall options"}


def table(shape: type[msgspec.Struct], leave_out: tuple[str, ...] = ()) -> str:
    info = inspect.type_info(shape)
    assert isinstance(info, inspect.StructType)
    rows = []
    for field in sorted(info.fields, key=lambda field: not field.required):
        assert isinstance(field.type, inspect.Metadata) and field.type.extra_json_schema
        has_default = field.default not in (None, msgspec.NODEFAULT, msgspec.UNSET)
        default = "required" if field.required else f"`{json.dumps(field.default)}`" if has_default else ""
        kind = "a [filter](#filter)" if field.name == "filter" else describe(field.type)
        if field.name not in leave_out:
            rows.append(f"| `{field.name}` | {kind} | {default} | {field.type.extra_json_schema['description']} |")
    return "\n".join(["| Name | Type | Default | Meaning |", "|---|---|---|---|", *rows]) if rows else ""


def methods_page() -> list[str]:
    parts = ["# Methods", NOTICE, "[The protocol](protocol.md) covers transport, errors, limits and times."]
    for name, method in METHODS.items():
        base = next((base for base in SHARED if issubclass(method.shape, base)), None)
        parts += [f"## {name}", method.about, table(method.shape, base.__struct_fields__ if base else ())]
        if base:
            parts.append(f"It also takes the [{SHARED[base].lower()}](#{SHARED[base].lower().replace(' ', '-')}).")
        parts.append(f"Result: {method.result}")
    for shape, title in SHARED.items():
        parts += [f"## {title}", table(shape)]
    return [*parts, "## Filter", "All the keys given must hold.", table(params.Filter)]


def help_pages(command: click.Command, name: str, parent: click.Context | None) -> list[str]:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    parts = [f"## {context.command_path}", f"```\n{command.get_help(context)}\n```"]
    if isinstance(command, click.Group):
        for child_name in command.list_commands(context):
            child = command.get_command(context, child_name)
            assert child
            parts += help_pages(child, child_name, context)
    return parts


def pages() -> dict[str, str]:
    settings = "They go in `config.toml` in the memd home, and are read when the daemon starts."
    written = {
        "methods.md": methods_page(),
        "commands.md": ["# Commands", NOTICE, *help_pages(memd_command, "memd", None)],
        "settings.md": ["# Settings", NOTICE, settings, table(Config)],
    }
    return {name: "\n\n".join(filter(None, parts)) + "\n" for name, parts in written.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        (DOCS / page).write_text(text, encoding="utf-8")
