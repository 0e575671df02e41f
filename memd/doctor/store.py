"""Checks that go through the daemon, which is started if need be."""

from collections.abc import Iterator

from memd.client.blocking import Client
from memd.doctor.finding import Finding
from memd.errors import MemdError
from memd.paths import Home
from memd.records import Json
from memd.version import VERSION

RESTART = "memd stop && memd start"


def is_restart_due(status: Json) -> bool:
    return bool(status["restart_due"]) or status["version"] != VERSION


def daemon_and_store(home: Home, repair: bool) -> Iterator[Finding]:
    with Client(home=home.root, timeout=30) as impatient:
        try:
            status = impatient.status()
        except MemdError as error:
            yield Finding("socket", "fault", error.message, "Mend any fault above. `memd serve` shows what goes wrong.")
            yield from _unchecked("version", "postgres", "schema", "model", "index")
            return
    yield Finding("socket", "ok", f"{home.socket} answers, pid {status['pid']}")
    if is_restart_due(status):
        yield Finding("version", "fault", f"The daemon runs {status['version']}, from before an upgrade.", RESTART)
    else:
        yield Finding("version", "ok", VERSION)

    with Client(home=home.root) as client:
        try:
            client.conflict_report()
        except MemdError as error:
            # The daemon refuses a schema only after Postgres has started.
            check, other = ("schema", "postgres") if "schema" in error.message else ("postgres", "schema")
            yield Finding(
                check, "fault", error.message, f"Do as that says; {home.postgres_log} has more. Then: memd start"
            )
            yield from _unchecked(other, "model", "index")
            return
        model = _model(client)
        report = client.call("daemon.check", repair=repair and model.result == "ok")
    yield Finding("postgres", "ok", f"Postgres {report['postgres']} with pgvector {report['pgvector']}")
    yield Finding("schema", "ok", f"version {report['schema']}")
    yield model
    if faults := ", ".join(f"{count:,} {what.replace('_', ' ')}" for what, count in report["index"].items() if count):
        yield Finding("index", "fault", f"Recall may miss memories: {faults}.", "memd doctor --repair")
    else:
        yield Finding("index", "ok", "it agrees with the memories")


def _model(client: Client) -> Finding:
    fix = "Check the network and `model` in config.toml, or run: memd model use default"
    try:
        status = client.start()
    except MemdError as error:
        return Finding("model", "fault", error.message, fix)
    if status["problem"]:
        return Finding("model", "fault", status["problem"], fix)
    return Finding("model", "ok", status["model"], status["suggestion"])


def _unchecked(*checks: str) -> Iterator[Finding]:
    return (Finding(check, "note", "not checked") for check in checks)
