"""Preparing a team's database, and whom and what a daemon refuses."""

import re
import shutil

import pytest

from memd import InvalidParams, NotPermitted, Unavailable
from memd.models import registry
from memd.service import team
from memd.store.team import requirements
from memd.store.team.member import join
from tests.support.daemons import ROOT, contents, default_model_folder, wait_for
from tests.support.team_server import leave, password


@pytest.fixture(scope="module")
def spare(server):
    """A prepared database that no daemon uses."""
    server.create("spare")
    server.prepare("spare", ["alice"])
    return "spare"


def join_and_leave(url):
    leave(join(url))


def refusal(url):
    with pytest.raises(Unavailable) as raised:
        join_and_leave(url)
    return raised.value.message


def test_preparing_is_all_or_nothing_and_safe_to_repeat(server, new_home):
    server.sql("postgres", "CREATE DATABASE fresh OWNER keeper")
    assert "memd team prepare URL --member alice" in refusal(server.url("alice", "fresh"))
    with pytest.raises(Unavailable, match='permission denied to create extension "vector"'):
        server.prepare("fresh")
    with pytest.raises(InvalidParams, match="no role nobody"):
        team.prepare(server.url("postgres", "fresh"), ["alice", "nobody"], [], None)
    assert server.sql("fresh", "SELECT to_regnamespace('memd')") == [(None,)]

    first = new_home("alice").json("team", "prepare", server.url("postgres", "fresh"), "--member", "alice")
    assert first == {"members": ["alice"], "model": registry.DEFAULT.name, "switched": False}
    assert team.prepare(server.url("postgres", "fresh"), ["alice"], [], "default") == first
    join_and_leave(server.url("alice", "fresh"))


def test_a_team_keeps_its_untuned_model_until_the_administrator_switches(server, new_home):
    server.create("untuned")
    server.prepare("untuned", ["alice"])
    retune = "UPDATE models SET recipe = recipe || '{{\"tuning\": {}}}'".format
    server.sql("untuned", retune("null"))
    store = new_home("alice")
    store.configure(f'database_url = "{server.url("alice", "untuned")}"')
    store.owner.store("Puppies need daily walks.")
    assert "--model default" in store.owner.status()["suggestion"]
    assert not team.prepare(server.url("postgres", "untuned"), [], [], None)["switched"]
    assert team.prepare(server.url("postgres", "untuned"), [], [], "default")["switched"]
    wait_for(lambda: not store.owner.status()["suggestion"])
    wait_for(lambda: store.owner.recall("exercise for a young dog", vector_weight=1))

    store.owner.stop()
    server.sql("untuned", retune('"0123456789ab"'))
    with pytest.raises(Unavailable, match="Install that release"):
        store.owner.start()


def test_a_member_never_migrates_and_the_administrator_upgrades(server, spare):
    url = server.url("alice", spare)
    server.sql(spare, "UPDATE schema_state SET migrations = migrations + 1")
    assert "newer memd" in refusal(url)
    server.sql(spare, "UPDATE schema_state SET migrations = migrations - 1, routines = 'older'")
    assert "another release" in refusal(url)
    assert team.prepare(server.url("postgres", spare), [], [], None)["members"] == ["alice"]
    join_and_leave(url)
    owners = "SELECT DISTINCT proowner::regrole::text FROM pg_proc WHERE pronamespace = 'memd_routines'::regnamespace"
    assert server.sql(spare, owners) == [("keeper",)]


@pytest.mark.parametrize(
    ("give", "take", "reason"),
    [
        ("ALTER ROLE alice SUPERUSER", "ALTER ROLE alice NOSUPERUSER", "superuser"),
        ("ALTER ROLE alice BYPASSRLS", "ALTER ROLE alice NOBYPASSRLS", "BYPASSRLS"),
        ("GRANT keeper TO alice", "REVOKE keeper FROM alice", "owns memd's tables"),
        ("GRANT pg_read_server_files TO alice", "REVOKE pg_read_server_files FROM alice", "server's files"),
        ("GRANT CREATE ON SCHEMA public TO PUBLIC", "REVOKE CREATE ON SCHEMA public FROM PUBLIC", "pgvector's schema"),
        ("GRANT pg_write_all_data TO alice", "REVOKE pg_write_all_data FROM alice", "more rights"),
        (
            "GRANT SET ON PARAMETER session_replication_role TO alice",
            "REVOKE SET ON PARAMETER session_replication_role FROM alice",
            "triggers",
        ),
    ],
)
def test_a_role_that_row_security_does_not_bind_is_refused(server, spare, give, take, reason):
    server.sql(spare, give)
    try:
        assert reason in refusal(server.url("alice", spare))
        with pytest.raises(Unavailable, match=reason):
            server.prepare(spare, ["alice"])
    finally:
        server.sql(spare, take)


@pytest.mark.parametrize("right", ["USAGE ON SCHEMA public", "EXECUTE ON ALL FUNCTIONS IN SCHEMA public"])
def test_a_missing_right_to_pgvector_is_named_with_its_grant(server, spare, right):
    server.sql(spare, f"GRANT {right} TO keeper; REVOKE {right} FROM PUBLIC")
    try:
        said = refusal(server.url("alice", spare))
        assert said.endswith(f"must run: GRANT {right} TO alice;")
        with pytest.raises(Unavailable, match=said):
            server.prepare(spare, [])
        server.sql(spare, said.rpartition("run: ")[2])
        join_and_leave(server.url("alice", spare))
    finally:
        server.sql(spare, f"GRANT {right} TO PUBLIC; REVOKE {right} FROM alice")


def test_a_member_who_could_not_connect_is_not_admitted(server, spare):
    server.sql(spare, "CREATE ROLE carol; REVOKE CONNECT ON DATABASE spare FROM PUBLIC")
    try:
        with pytest.raises(Unavailable, match="ALTER ROLE carol LOGIN; GRANT CONNECT ON DATABASE spare TO carol;"):
            server.prepare(spare, ["carol"])
    finally:
        server.sql(spare, "DROP ROLE carol; GRANT CONNECT ON DATABASE spare TO PUBLIC")


def test_the_manuals_setup_works_for_a_managed_servers_administrator(server):
    manual = re.search(r"```sql\n(.*?)```", (ROOT / "docs/run/team.md").read_text(), re.DOTALL)[1]
    before, _, after = re.sub(r"(alice|bob)", r"new_\1", manual).partition("\\connect memd")
    server.sql("postgres", f"CREATE ROLE master LOGIN CREATEROLE CREATEDB PASSWORD '{password('master')}'")
    with server.passfile.open("a") as passfile:
        passfile.writelines(f"*:*:*:{role}:{password(role)}\n" for role in ("master", "memd_keeper", "new_alice"))
    for line in before.splitlines():
        server.sql("postgres", line, role="master")
    for role in ("memd_keeper", "new_alice"):
        server.sql("postgres", f"ALTER ROLE {role} PASSWORD '{password(role)}'", role="master")
    # A managed server does this much as a superuser, for its administrator.
    server.sql("memd", f"SET search_path = public; {after}")
    members = ["new_alice", "new_bob"]
    assert team.prepare(server.url("memd_keeper", "memd"), members, [], None)["members"] == members
    join_and_leave(server.url("new_alice", "memd"))


def test_an_unsuitable_server_is_refused(server, spare, monkeypatch):
    server.sql("postgres", "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    assert "LATIN1" in refusal(server.url("alice", "latin"))
    url = server.url("alice", spare)
    assert "read-only" in refusal(f"{url}&options=-cdefault_transaction_read_only%3Don")
    server.sql("latin", "CREATE EXTENSION vector SCHEMA public; UPDATE pg_extension SET extversion = '0.6.2'")
    assert "pgvector 0.6.2" in refusal(server.url("alice", "latin"))
    # Stands in for the catalogue of a server without the extension.
    without = b"WITH pg_available_extensions AS (SELECT * FROM pg_available_extensions WHERE name <> 'vector') "
    monkeypatch.setitem(requirements.QUERIES, "describe_server", without + requirements.QUERIES["describe_server"])
    assert "lacks the pgvector" in refusal(url)
    monkeypatch.setattr(requirements, "_OLDEST_POSTGRES", 99)
    assert "needs 99 or later" in refusal(url)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://alice:sesame@127.0.0.1:{port}/spare",
        "postgresql://alice:open@sesame@127.0.0.1:{port}/spare",
        "postgresql://alice:open/sesame@127.0.0.1:{port}/spare",
        "postgresql://alice:%sesame@127.0.0.1:{port}/spare",
        "postgresql+psycopg://alice:sesame@127.0.0.1:{port}/spare",
        "host=127.0.0.1 port={port} user=alice password=open sesame",
    ],
)
def test_no_error_quotes_a_password(server, url):
    url = url.format(port=server.port)
    assert "sesame" not in refusal(url)
    with pytest.raises((InvalidParams, Unavailable), match="password") as raised:
        team.scrub(url)
    assert "sesame" not in raised.value.message


def test_the_model_and_the_members_are_the_administrators_choice(server, new_home, tmp_path):
    server.sql("postgres", "CREATE DATABASE choosy OWNER keeper")
    server.sql("choosy", "CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO PUBLIC")
    server.sql("choosy", "CREATE EXTENSION vector SCHEMA extensions")
    server.prepare("choosy")
    # The login comes from libpq's service file and environment.
    (services := tmp_path / "services").write_text(f"[team]\nhost=127.0.0.1\nport={server.port}\ndbname=choosy\n")
    store = new_home("bob")
    store.configure('database_url = "service=team"\nmodel = "default"\n')
    store.run("start", env={"PGSERVICEFILE": str(services), "PGUSER": "bob", "PGPASSWORD": password("bob")})
    bob = store.owner
    bob.store("Puppies need daily walks.")

    other = str(shutil.copytree(default_model_folder(), tmp_path / "model"))
    with pytest.raises(NotPermitted, match="administrator"):
        bob.call("model.use", name=other)
    assert server.prepare("choosy", [], model=other)["switched"]
    wait_for(lambda: "cannot be mixed" in (bob.status()["problem"] or ""))
    with pytest.raises(Unavailable, match=f"uses the model {other}, and config.toml names {registry.DEFAULT.name}"):
        bob.store("Kittens sleep a lot.")
    assert bob.call("model.use", name=other)["serving"] == other
    wait_for(lambda: not any(bob.call("daemon.check")["index"].values()))
    assert contents(bob.recall("exercise for a young dog", vector_weight=1)) == ["Puppies need daily walks."]

    assert server.prepare("choosy", [], remove=["bob"])["members"] == ["alice"]
    wait_for(lambda: "does not have bob as a member" in (bob.status()["problem"] or ""))
    server.prepare("choosy", ["bob"])
    assert bob.list()["total"] == 1

    server.sql("choosy", "REVOKE USAGE ON SCHEMA extensions FROM PUBLIC")
    with pytest.raises(Unavailable, match=r"has changed|may not use pgvector"):
        bob.store("Kittens sleep a lot.")
    wait_for(lambda: "GRANT USAGE ON SCHEMA extensions TO bob" in (bob.status()["problem"] or ""))
    assert "GRANT USAGE ON SCHEMA extensions TO bob" in store.run("doctor", status=1, env={"HOME": str(store.root)})
