"""The clients, the types, the commands and the MCP tools agree with each method's declaration."""

import re
from inspect import Parameter, signature
from typing import get_type_hints

import click
import msgspec
import pytest

from memd import AsyncClient, Client, cli, records
from memd.client.resend import can_resend
from memd.mcp.tools import TOOLS
from memd.service.methods import METHODS
from memd.service.protocol.params import Fields, Filter
from memd.service.recall.pipeline import RecallOptions
from memd.service.write.capture import Message
from tools.reference import method_called_by

CALLS = {name: call for name, call in vars(Client).items() if not name.startswith("_")}
PAGING = {"limit", "cursor"}


def declared(shape):
    """Each parameter, with its default."""
    return {field.name: field.default for field in msgspec.structs.fields(shape)}


def of(method):
    return declared(METHODS[method].params)


@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if method_called_by(call)])
def test_a_call_takes_its_methods_parameters_with_their_defaults(name):
    parameters = of(method_called_by(CALLS[name]))
    for argument in list(signature(CALLS[name]).parameters.values())[1:]:
        if argument.kind != Parameter.VAR_KEYWORD:
            assert argument.name in parameters
            is_left_out = argument.default in (None, ()) and parameters[argument.name] in (None, msgspec.UNSET)
            assert is_left_out or argument.default in (Parameter.empty, parameters[argument.name])


def test_the_async_client_has_every_call():
    assert CALLS.keys() - vars(AsyncClient).keys() == {"watch"}


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        (records.MemoryFields, declared(Fields).keys()),
        (records.NewMemory, of("memory.store").keys()),
        (records.Filter, declared(Filter).keys()),
        (records.RecallOptions, declared(RecallOptions).keys()),
        (records.Message, declared(Message).keys()),
        (records.EventFilter, of("audit.list").keys() - PAGING),
        (records.ReplayFilter, of("memory.replay").keys() - PAGING),
    ],
)
def test_the_types_of_arguments_have_the_declared_fields(typed, names):
    assert get_type_hints(typed).keys() == names


@pytest.mark.parametrize(
    ("command", "method"),
    [
        ("remember", "memory.store"),
        ("list", "memory.list"),
        ("recall", "memory.recall"),
        ("context", "memory.context"),
        ("links", "memory.links"),
        ("conflicts", "conflict.list"),
        ("forget", "memory.forget"),
        ("decay", "decay.run"),
        ("pause", "daemon.pause"),
    ],
)
def test_a_commands_defaults_are_the_declared_ones(command, method):
    found = cli.main.get_command(click.Context(cli.main), command)
    given, parameters = click.Context(found), of(method)
    defaults = {each.name: each.get_default(given) for each in found.params if each.name in parameters}
    stated = {name: value for name, value in defaults.items() if isinstance(value, int | float | str)}
    assert defaults and stated == {name: parameters[name] for name in stated}


@pytest.mark.parametrize(
    ("tool", "argument", "method", "parameter"),
    [
        ("recall_memory", "top_k", "memory.recall", "limit"),
        ("memory_context", "max_tokens", "memory.context", "max_tokens"),
        ("forget_memory", "dry_run", "memory.forget", "dry_run"),
    ],
)
def test_a_tools_defaults_are_the_declared_ones(tool, argument, method, parameter):
    told = re.findall(r"Default (\d+)", TOOLS[tool].optional[argument]["description"])
    used = [each.default for each in signature(TOOLS[tool].operation).parameters.values() if each.name == argument]
    assert {*map(int, told), *used} == {of(method)[parameter]}


def test_only_what_is_declared_safe_is_sent_again():
    for name, method in METHODS.items():
        assert can_resend(name, {"content": "A fact."}) == (method.resend != "never")
        assert can_resend(name, {"items": [{"content": "A fact.", "dedup": False}]}) == (method.resend == "always")
