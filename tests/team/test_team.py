"""Two people's daemons on one database."""

import contextlib
import json
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from memd import NotFound, NotPermitted, Paused, Unavailable
from memd.integrations.langgraph import MemdStore
from memd.service import team
from memd.transfer.formats import read_file
from memd.transfer.found_memories import store_found
from memd.transfer.importing import import_file, preview_file
from memd.transfer.ingest.sync import ingest
from tests.support.daemons import DATA, Wire, contents, wait_for
from tests.support.folders import holding
from tests.support.team_server import password

TEAM = {"visibility": "team"}
RELEASES = "Releases are cut on Tuesdays."


def found(client, query):
    return contents(client.recall(query, min_score=0, limit=50))


def answers(client):
    with contextlib.suppress(Unavailable):
        return client.start() and client.call("memory.list")


def test_team_memories_are_everyones_and_the_rest_their_owners(alice, bob):
    ids = [
        alice.store(f"The {each} release is on Friday.", visibility=each)["memory"]["id"]
        for each in ("private", "shared", "team")
    ]
    assert len(found(alice, "release")) == 3
    (memory,) = bob.recall("release", min_score=0)
    assert (memory["id"], memory["user"]) == (ids[2], "alice")
    wait_for(lambda: bob.status()["counts"]["active"] == 1)
    assert [(event["user"], event["memories"]) for event in bob.events(action="store")] == [("alice", [ids[2]])]
    with pytest.raises(NotFound):
        bob.get(ids[1])
    assert bob.store("The shared release is on Friday.")["outcome"] == "created"


def test_each_index_follows_the_other_daemon(alice, bob):
    alice.store("Lunch is at noon.", **TEAM)
    id = alice.store(RELEASES, **TEAM)["memory"]["id"]
    for change, expected in (
        (lambda: None, [RELEASES]),
        (lambda: alice.update(id, "Releases need two approvals."), ["Releases need two approvals."]),
        (lambda: alice.forget(id), []),
        (lambda: alice.restore(id, version=1), [RELEASES]),
        (lambda: alice.update(id, visibility="shared"), []),
        (lambda: alice.update(id, visibility="team"), [RELEASES]),
        (lambda: alice.forget(id, erase=True), []),
    ):
        change()
        assert found(bob, "releases") == [*expected, "Lunch is at noon."]


def test_one_fact_from_both_daemons_at_once_is_one_memory(homes):
    wordings = ["The staging database is Postgres 16.", "The staging database is Postgres 16"]
    clients = [store.client(f"agent-{n}") for n in range(6) for store in homes]
    with ThreadPoolExecutor(len(clients)) as pool:
        results = list(pool.map(lambda n: clients[n].store(wordings[n // 2 % 2], **TEAM), range(len(clients))))
    assert len({result["memory"]["id"] for result in results}) == 1
    assert [result["outcome"] for result in results].count("created") == 1


def test_a_member_corrects_anothers_team_memory_but_cannot_take_or_erase_it(alice, bob):
    old = alice.store("Timeout is 30 seconds", **TEAM)["memory"]["id"]
    new = bob.store("Timeout is 60 seconds", **TEAM)
    assert new["conflict"]["with"] == old
    bob.resolve(new["conflict"]["id"], "update")
    assert found(alice, "timeout") == ["Timeout is 60 seconds"]
    bob.update(old, tags=["outdated"])
    bob.forget(old)
    changes = [(event["action"], event.get("user")) for event in alice.history(old)["events"]]
    assert {("store", None), ("supersede", "bob"), ("update", "bob"), ("forget", "bob")} <= set(changes)
    assert [version.get("actor_user") for version in alice.history(old)["versions"]] == [None, "bob", "bob", "bob"]
    for attempt in (lambda: bob.update(old, visibility="shared"), lambda: bob.forget(old, erase=True)):
        with pytest.raises(NotPermitted):
            attempt()
    assert bob.forget(filter={"scope": "global"}, erase=True)["ids"] == [new["memory"]["id"]]
    assert alice.restore(old)["count"] == 1


def test_commands_name_the_member(homes, alice, bob):
    id = alice.store(RELEASES, **TEAM)["memory"]["id"]
    bob.update(id, tags=["dates"])
    assert "[team, alice]" in homes[1].run("list")
    assert "owner (bob)" in homes[0].run("history", id)


def test_a_filter_forgets_only_ones_own_memories(alice, bob):
    theirs = alice.store(RELEASES, **TEAM)["memory"]["id"]
    own = bob.store("Lunch is at noon.", **TEAM)["memory"]["id"]
    assert bob.forget(filter={"since": "1h"})["ids"] == [own]
    assert bob.forget(filter={"ids": [theirs]})["ids"] == [theirs]


def test_an_import_does_not_bring_back_what_a_colleague_withdrew(homes, alice, bob, own, tmp_path):
    erased, unshared = (alice.store(text, **TEAM)["memory"]["id"] for text in (RELEASES, "Lunch is at noon."))
    alice.update(erased, tags=["dates"])
    bob.store("The kettle is broken.")
    homes[1].run("export", path := tmp_path / "all.jsonl")
    alice.forget(erased, erase=True)
    alice.update(unshared, visibility="shared")
    assert preview_file(bob, path) == {"added": {"memory": 0}, "known": 1, "others": 2}
    assert "other members': 2" in homes[1].run("import", path)
    assert bob.list()["total"] == 1
    assert import_file(own.owner, path)["added"]["memory"] == 3


def test_only_its_owners_daemon_fades_a_team_memory(server, alice, bob):
    id = alice.store("A passing thought.", kind="scratch", **TEAM)["memory"]["id"]
    server.sql("team", "UPDATE users SET days_used = days_used + 100")
    assert bob.decay()["ids"] == []
    assert alice.decay()["ids"] == [id]


def test_a_watcher_hears_of_the_other_daemons_write(homes, alice, bob):
    bob.start()
    wire = Wire(homes[1].home.socket)
    wire.call("daemon.watch")
    alice.store(RELEASES, **TEAM)
    assert wire.read()["method"] == "changed"
    wire.close()


def test_one_person_with_two_machines(homes, alice, bob, new_home):
    laptop = new_home("alice")
    id = alice.store("The door code", sensitive="4711")["memory"]["id"]
    assert laptop.owner.store("The door code")["outcome"] == "duplicate"
    alice.pause()
    with pytest.raises(Paused):
        laptop.owner.store(RELEASES)
    assert bob.store(RELEASES, **TEAM)["outcome"] == "created"
    laptop.owner.resume()
    assert alice.call("pause.list")["paused"] is False

    with pytest.raises(Unavailable, match=r"sensitive\.key"):
        laptop.owner.get(id, reveal=True)
    report = laptop.json("doctor", env={"HOME": str(laptop.root)})
    checks = {each["check"]: each for each in report["checks"]}
    assert "1 of your memories" in checks["key"]["detail"]
    assert "alice@127.0.0.1" in checks["postgres"]["detail"]
    laptop.home.keys.write_text(homes[0].home.keys.read_text())
    assert laptop.owner.get(id, reveal=True)["sensitive"] == "4711"

    assert not laptop.home.postgres_data.exists()
    assert laptop.files_holding(password("alice").encode()) == ["config.toml"]
    assert password("alice") not in json.dumps([report, laptop.owner.status(), laptop.daemon().cmdline()])


def test_ids_that_are_derived_from_names_differ_between_users(homes, tmp_path):
    (notes := tmp_path / "notes.md").write_text("# Releases\n\nThey are cut on Tuesdays.\n")
    ids = []
    for store in homes:
        graph = MemdStore(store.owner)
        counts = []
        for _ in range(2):
            graph.put(("settings",), "home", {"path": str(store.root)})
            store.owner.call("memory.capture", messages=[{"role": "user", "content": "Hello."}], session="s")
            ingest(store.owner, [notes])
            store_found(store.owner, read_file(DATA / "imports" / "notes.jsonl"))
            counts.append(store.owner.status()["counts"])
        assert counts[0] == counts[1]
        assert graph.get(("settings",), "home").value == {"path": str(store.root)}
        ids.append({memory["id"] for memory in store.owner.memories()})
    assert len(ids[0]) == len(ids[1]) > 3
    assert not ids[0] & ids[1]


def test_an_id_that_a_program_chose_is_kept_and_not_imported_twice(alice, bob, tmp_path):
    id, path = str(uuid.uuid5(uuid.NAMESPACE_DNS, "releases")), tmp_path / "all.jsonl"
    assert alice.store(RELEASES, id=id)["memory"]["id"] == id
    with pytest.raises(NotPermitted, match="taken"):
        bob.store(RELEASES, id=id)
    alice.call("memory.export", path=str(path))
    assert preview_file(alice, path)["known"] == import_file(alice, path)["known"] == 1
    assert import_file(bob, path)["added"]["memory"] == 1


def test_erasure_says_what_it_leaves_and_the_administrator_finishes_it(server, homes, alice, bob):
    id = alice.store("The zebracorn is in room 12.", **TEAM)["memory"]["id"]
    bob.recall("zebracorn")
    assert "memd team scrub" in homes[0].run("forget", id, "--erase", "--yes")
    assert "zebracorn" not in json.dumps(list(bob.events()))

    def files_with_the_text():
        server.sql("team", "CHECKPOINT")
        return holding(server.data / "base", b"zebracorn")

    assert files_with_the_text()
    with pytest.raises(Unavailable, match="Only the role that prepared"):
        team.scrub(server.url("alice", "team"))
    assert homes[0].json("team", "scrub", server.url("keeper", "team"))["checkpoint"] is False
    assert files_with_the_text() == []
    assert alice.call("daemon.check")["unfinished_erasures"] == 0

    server.sql("postgres", "ALTER SYSTEM SET wal_recycle = off")
    server.sql("postgres", "SELECT pg_reload_conf()")
    assert team.scrub(server.url("postgres", "team")) == {"erasures": 0, "checkpoint": True}
    assert not holding(server.data / "pg_wal", b"zebracorn")


def test_backups_are_the_administrators_and_exports_everyones(alice, bob, tmp_path):
    alice.store("The door code", sensitive="4711", **TEAM)
    alice.store(RELEASES)
    for method in ("backup.create", "backup.restore"):
        with pytest.raises(NotPermitted, match="pg_dump"):
            bob.call(method, path=str(tmp_path / "all.dump"))
    assert bob.call("memory.export", path=str(tmp_path / "all.jsonl"), reveal=True)["count"] == 1
    assert "sensitive_encrypted" in (tmp_path / "all.jsonl").read_text()


def test_moving_an_embedded_store_as_the_manual_says(server, bob, own, tmp_path):
    (notes := tmp_path / "notes.md").write_text("# Releases\n\nThey are cut on Tuesdays.\n")
    id = own.owner.store("Timeout is 30 seconds", sensitive="4711")["memory"]["id"]
    own.owner.update(id, tags=["network"])
    own.owner.store("Timeout is 60 seconds")
    ingest(own.owner, [notes])
    MemdStore(own.owner).put(("settings",), "theme", {"name": "dark"})
    counts = own.owner.status()["counts"]

    own.run("export", tmp_path / "all.jsonl")
    own.run("stop")
    own.home.config.write_text(f'database_url = "{server.url("alice", "team")}"\n')
    own.run("import", tmp_path / "all.jsonl")

    assert own.postgres_processes() == []
    assert import_file(own.owner, tmp_path / "all.jsonl")["known"] == 4
    assert ingest(own.owner, [notes]).unchanged == 1
    wait_for(lambda: own.owner.status()["counts"] == counts)
    assert own.owner.get(id, reveal=True)["sensitive"] == "4711"
    assert len(own.owner.history(id)["versions"]) == 2
    assert MemdStore(own.owner).get(("settings",), "theme").value == {"name": "dark"}
    assert found(bob, "timeout") == []
    with pytest.raises(NotPermitted, match="taken by another user"):
        import_file(bob, tmp_path / "all.jsonl")
    own.owner.update(id, visibility="team")
    assert found(bob, "timeout") == ["Timeout is 30 seconds"]


def test_a_server_that_takes_no_new_connection_says_why_and_is_tried_again(server, homes, bob):
    def refusal():
        with pytest.raises(Unavailable) as raised:
            bob.call("memory.list")
        return raised.value.message

    bob.start()
    server.sql("team", "ALTER ROLE bob NOLOGIN")
    try:
        # All but the oldest, which is the one that listens.
        later = "SELECT pid FROM pg_stat_activity WHERE usename = 'bob' ORDER BY backend_start OFFSET 1"
        server.sql("team", f"SELECT pg_terminate_backend(pid, 60000) FROM ({later}) later")
        # Work in the background may find out first, and give the database up in the middle of a call.
        assert "not permitted to log in" in refusal() + refusal()
    finally:
        server.sql("team", "ALTER ROLE bob LOGIN")
    wait_for(lambda: answers(bob))
    assert bob.list()["total"] == 0


def test_a_lost_connection_heals_even_if_the_database_went_back_in_time(server, homes, alice, bob, tmp_path):
    alice.store("Lunch is at noon.", **TEAM)
    server.stop()
    earlier = shutil.copytree(server.data, tmp_path / "earlier")
    with pytest.raises(Unavailable):
        bob.recall("lunch")
    wait_for(lambda: "Cannot connect" in (bob.status()["problem"] or ""))
    with pytest.raises(Unavailable, match="Cannot connect"):
        bob.store(RELEASES)
    assert bob.status()["state"] == "degraded"

    server.start()
    wait_for(lambda: alice.status()["state"] == bob.status()["state"] == "ready")
    for n in range(3):
        alice.store(f"Invoice {n} was paid.", dedup=False, **TEAM)
    assert len(found(bob, "invoice")) == 4

    server.stop()
    shutil.rmtree(server.data)
    earlier.rename(server.data)
    server.start()
    wait_for(lambda: answers(alice) and answers(bob))
    alice.store(RELEASES, **TEAM)
    assert contents(bob.recall("when are releases cut", limit=1)) == [RELEASES]
