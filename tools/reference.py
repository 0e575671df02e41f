"""Writes the reference pages from the declarations that the code itself uses: make reference"""

import json
import re
from inspect import Parameter, getsource, signature
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import inspect

from memd import Client
from memd.cli import main as memd_command
from memd.config import Config
from memd.service.methods import METHODS
from memd.service.protocol.params import Fields, Filter
from memd.service.protocol.validation import describe
from memd.service.recall.pipeline import RecallOptions

ROOT = Path(__file__).parent.parent
NOTICE = "<!-- Written by `make reference`. Change the declarations in the code, not this page. -->"
# These stand once, and each method that takes them points there.
SHARED: dict[type[msgspec.Struct], str] = {Fields: "Memory fields", RecallOptions: "Recall options"}
_ACCESS = {"anyone": "Anyone may call it.", "owner": "Only the owner may call it."}
_RESEND = {
    "always": "It is safe to send again.",
    "if_recognised": "It is safe to send again if memd would know each memory as a repeat.",
    "never": "A client does not send it again by itself.",
}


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
        base = next((base for base in SHARED if issubclass(method.params, base)), None)
        parts += [
            f"## {name}",
            method.about,
            f"{_ACCESS[method.access]} {_RESEND[method.resend]}",
            table(method.params, base.__struct_fields__ if base else ()),
        ]
        if base:
            parts.append(f"It also takes the [{SHARED[base].lower()}](#{SHARED[base].lower().replace(' ', '-')}).")
        parts.append(f"Result: {method.result}")
    for shape, title in SHARED.items():
        parts += [f"## {title}", table(shape)]
    return [*parts, "## Filter", "All the keys given must hold.", table(Filter)]


def method_called_by(call: Any) -> str | None:
    """Of a function of `Client`."""
    return next((name for name in re.findall(r'"([a-z_.]+)"', getsource(call)) if name in METHODS), None)


def client_page() -> list[str]:
    rows = ["| Call | Method | Returns |", "|---|---|---|"]
    for name, call in sorted(vars(Client).items()):
        if not name.startswith("_"):
            declared = signature(call)
            arguments = [each.replace(annotation=Parameter.empty) for each in declared.parameters.values()][1:]
            method = method_called_by(call)
            link = f"[`{method}`](methods.md#{method.replace('.', '')})" if method else ""
            returned = re.sub(r"<class '|'>|[a-z_.]+\.(?=[A-Z])", "", repr(declared.return_annotation))
            shown = declared.replace(parameters=arguments, return_annotation=declared.empty)
            rows.append(f"| `{name}{shown}` | {link} | `{returned.replace('|', 'or')}` |")
    about = (
        "The calls of [`Client` and `AsyncClient`](../use/python.md). Keyword arguments are the method's parameters, "
        "and the types are in `memd.records`."
    )
    return ["# Client calls", NOTICE, about, "\n".join(rows)]


def help_pages(command: click.Command, name: str, parent: click.Context | None) -> list[str]:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    parts = [f"## {context.command_path}", f"```\n{command.get_help(context)}\n```"]
    if isinstance(command, click.Group):
        for child_name in command.list_commands(context):
            child = command.get_command(context, child_name)
            assert child
            parts += help_pages(child, child_name, context)
    return parts


def generated_files() -> dict[Path, str]:
    settings = "They go in `config.toml` in the memd home, and are read when the daemon starts."
    written = {
        "methods.md": methods_page(),
        "client.md": client_page(),
        "commands.md": ["# Commands", NOTICE, *help_pages(memd_command, "memd", None)],
        "settings.md": ["# Settings", NOTICE, settings, table(Config)],
    }
    files = {ROOT / "docs/reference" / name: "\n\n".join(filter(None, parts)) + "\n" for name, parts in written.items()}
    resend = {name: method.resend for name, method in METHODS.items()}
    return files | {ROOT / "memd/client/resend.json": json.dumps(resend, indent=2) + "\n"}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
