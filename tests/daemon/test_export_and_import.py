import csv
import json
import stat
import threading
import uuid

import pytest

from memd import InvalidParams, LimitExceeded, NotPermitted, Paused, Unavailable
from memd.rpc.packing import pack
from memd.transfer.importing import import_file
from tests.support.daemons import contents

HEADER = {"type": "header", "format": "memd", "version": 1}
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def records_in(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def export(store, path, **options):
    store.owner.call("memory.export", path=str(path), **options)
    return records_in(path)[1:]


def memory(content, **fields):
    return {"type": "memory", "id": str(uuid.uuid4()), "content": content, **fields}


def file_text(*records, header=HEADER):
    lines = [header, *records, {"type": "end", "counts": {"memory": len(records)}}]
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def empty(store):
    store.sql("DELETE FROM memories; DELETE FROM shelves; DELETE FROM events")


def fill(store):
    """Every field, state and kind of record. Returns the memory that was edited, as it first was."""
    owner, agent = store.owner, store.client("coder")
    basis = agent.store("The build runs on Jenkins.", scope="app")["memory"]
    full = agent.store(
        "We chose Postgres for the 東京 ledger.\u2028",
        **{"scope": "app", "kind": "decision", "importance": 0.1 + 0.2, "confidence": 0.7, "tags": ["b", "a"]},
        **{"metadata": {"n": [1, 2.5, None], "sensitive": "x"}, "reasoning": "Transactions.", "task": "T-1"},
        **{"session": "s", "subject": "Ada", "based_on": [basis["id"]], "visibility": "private", "pinned": True},
        **{"created_at": "2020-01-02T03:04:05.678901Z", "expires_at": "2999-01-01", "sensitive": "PIN 4711"},
    )["memory"]
    owner.update(full["id"], "Invoices are kept in a bucket.", reason="Moved.")
    agent.update(full["id"], tags=["c"])
    agent.store("The build runs on Jenkins.", scope="app")
    owner.store("The API port is 8080.")
    owner.resolve(owner.store("The API port is 9090.")["conflict"]["id"], "update", "It changed.")
    owner.store("The API port is 7070.")
    owner.store("A passing note.", expires_at="2021-01-01")
    owner.call("memory.forget", ids=[owner.store("Lunch is at noon.")["memory"]["id"]])
    owner.store_many({"content": text, "kind": "episode", "created_at": "2022-01-01"} for text in "abcde")
    agent.recall("Jenkins", scope="app")
    store.sql("UPDATE usage SET last_used = last_used - 3")
    return full


def test_a_round_trip_loses_nothing_and_can_be_repeated(store, own, tmp_path):
    edited = fill(store)
    path = tmp_path / "all.jsonl"
    assert "key is not in the file" in store.run("export", path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    exported = records_in(path)[1:]
    assert exported[-1]["counts"].keys() == {"memory", "version", "event", "conflict", "link"}
    assert "PIN" not in path.read_text()

    assert "encrypted in another home" in own.run("import", path)
    again = own.json("import", path)
    assert not any(again["added"].values()) and again["known"] == 12
    assert export(own, tmp_path / "again.jsonl") == exported
    assert own.owner.list()["memories"] == store.owner.list()["memories"]
    assert own.owner.conflicts(state="all") == store.owner.conflicts(state="all")
    assert own.sql("SELECT count(*) FROM events WHERE action = 'import'") == [(12,)]

    assert contents(own.owner.recall("Postgres ledger", as_of=edited["updated_at"]))[0] == edited["content"]
    assert edited["content"] not in contents(own.owner.recall("Postgres ledger"))
    assert not own.client("other").recall("Postgres ledger", as_of=edited["updated_at"], filter={"kind": "decision"})

    with pytest.raises(Unavailable, match="key"):
        export(own, tmp_path / "revealed.jsonl", reveal=True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["again.jsonl", "all.jsonl", "home"]
    own.home.keys.write_text(store.home.keys.read_text())
    assert own.owner.call("memory.get", id=edited["id"], reveal=True)["memory"]["sensitive"] == "PIN 4711"


def test_a_revealed_field_is_encrypted_again_on_import(store, owner, tmp_path):
    stored = owner.store("The door code.", sensitive=TOKEN)["memory"]
    assert export(store, tmp_path / "a.jsonl", reveal=True)[0]["sensitive"] == TOKEN
    empty(store)
    store.run("import", tmp_path / "a.jsonl")
    assert owner.call("memory.get", id=stored["id"], reveal=True)["memory"]["sensitive"] == TOKEN
    assert not store.files_holding(TOKEN.encode())


def test_an_interrupted_import_is_finished_by_the_next(store, owner, tmp_path):
    fill(store)
    exported = export(store, tmp_path / "a.jsonl")
    empty(store)
    owner.call("memory.import", records=exported[:13])
    store.run("import", tmp_path / "a.jsonl")
    assert export(store, tmp_path / "b.jsonl") == exported


def test_a_known_memory_is_left_alone_when_the_file_is_newer(store, owner, tmp_path):
    first = owner.store("The cache is Redis.")["memory"]
    old = export(store, tmp_path / "old.jsonl")
    owner.update(first["id"], "The API port is 8080.")
    assert owner.store("The API port is 9090.")["outcome"] == "conflict"
    export(store, tmp_path / "new.jsonl")
    empty(store)
    owner.call("memory.import", records=old[:-1])
    assert f"did not take: {first['id'][:8]}" in store.run("import", tmp_path / "new.jsonl")
    assert owner.get(first["id"]) == first
    assert not owner.conflicts(state="all")


def test_1500_matches_are_exported_from_one_snapshot_and_audited(store, owner, tmp_path):
    owner.store("One of many.", scope="many")
    store.multiply("many", 1499)
    edited = owner.list()["memories"][0]["id"]
    owner.store("Elsewhere.")
    finished = threading.Event()

    def edit(client):
        while not finished.wait(0.01):
            client.update(edited, task=str(uuid.uuid4()))

    editor = threading.Thread(target=edit, args=(store.client(),))
    editor.start()
    try:
        assert store.json("export", tmp_path / "a.jsonl", "--scope", "many")["count"] == 1500
    finally:
        finished.set()
        editor.join()
    records = records_in(tmp_path / "a.jsonl")
    versions = [record["version"] for record in records if record.get("id") == edited]
    assert versions == list(range(versions[0], 0, -1))
    ((audited,),) = store.sql("SELECT memories::text[] FROM events WHERE action = 'export'")
    assert audited == [record["id"] for record in records if record["type"] == "memory"]


def test_a_history_larger_than_a_request_is_imported(store, owner, tmp_path):
    stored = owner.store("Much revised.")["memory"]
    for number in range(18):
        # Each of these takes six bytes in JSON.
        owner.update(stored["id"], reasoning=f"Thought {number}. " + "\x01" * 170_000)
    exported = export(store, tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").stat().st_size > 16 << 20
    empty(store)
    store.run("import", tmp_path / "a.jsonl")
    assert export(store, tmp_path / "b.jsonl") == exported


def overwrite(store, assignment):
    store.sql(f"SET session_replication_role = replica; UPDATE memories SET {assignment}")


def round_trip(store, tmp_path):
    exported = export(store, tmp_path / "a.jsonl")
    empty(store)
    import_file(store.owner, tmp_path / "a.jsonl")
    assert export(store, tmp_path / "b.jsonl") == exported


NUMBERS = [1.797e308, -1.7976931348623157e308, 5e-324, 2.5e-7, 1e16, 1.2345678901234567e16, 1e23, 10**23, 7**500, 1.0]


def test_numbers_come_back_as_they_were_given(store, owner, tmp_path):
    metadata = {"each": NUMBERS, "huge": [1.797e308] * 900, "tiny": [5e-324] * 900, "text": 'a "1e+30" \\ 1e+30'}
    id = owner.store("Measured.", metadata=metadata, importance=5e-324, confidence=5e-324)["memory"]["id"]
    assert owner.store("Measured.", metadata={"more": 1e300})["outcome"] == "duplicate"
    round_trip(store, tmp_path)
    for format in ("csv", "markdown"):
        assert json.dumps(owner.get(id)["metadata"], sort_keys=True) == json.dumps(
            metadata | {"more": 1e300}, sort_keys=True
        )
        owner.call("memory.export", path=str(tmp_path / format), format=format)
        empty(store)
        store.run("import", tmp_path / format)
    assert owner.list({"metadata": {"more": 1e300}})["total"] == 1


def test_floats_that_an_earlier_release_stored_as_digits_are_imported(store, owner, tmp_path):
    id = owner.store("Measured.")["memory"]["id"]
    overwrite(store, f"metadata = '{json.dumps({'huge': [1e308] * 32_000})}'")
    round_trip(store, tmp_path)
    assert owner.update(id, metadata=owner.get(id)["metadata"] | {"a": 1})["metadata"]["huge"][0] == 10**308


def test_a_memory_at_every_limit_is_imported(store, owner, tmp_path):
    last, name, text = "9999-12-31T23:59:59.999999Z", "\x01" * 500, "\x01" * (1 << 20)
    erased = owner.store("A basis.")["memory"]["id"]
    id = owner.store("Full.", based_on=[erased], created_at="0001-01-01T00:00:00Z", expires_at=last)["memory"]["id"]
    store.sql("DELETE FROM memories WHERE id = %s", erased)
    # As edits leave it that each replace the bases, after the earlier ones were erased.
    overwrite(store, "based_on = ARRAY(SELECT gen_random_uuid() FROM generate_series(1, 1001))")
    owner.update(
        id, task=name, session=name, subject=name, sensitive=text, metadata=json.loads('{"a":' * 32 + "1" + "}" * 32)
    )
    owner.update(id, scope=name, files=[f"{n:02}{name[2:]}" for n in range(50)])
    # Three more edits would do it, and take long to screen.
    overwrite(store, "reasoning = repeat(chr(1), 1 << 20), reason = repeat(chr(1), 1 << 20)")
    overwrite(store, "tags = ARRAY(SELECT rpad(n::text, 500, chr(1)) FROM generate_series(1, 1000) n)")
    owner.store("The API port is 8080.", created_at=last)
    owner.store("The API port is 9090.")
    store.sql("UPDATE usage SET recall_count = 1e9 + 1, last_used = -1e9")
    round_trip(store, tmp_path)
    assert max(map(len, (tmp_path / "a.jsonl").read_bytes().splitlines())) > 16 << 20


def test_a_packed_record_is_bounded(owner):
    for record, error in [(pack({"content": "a" * (64 << 20)}), LimitExceeded), ({"packed": "abcd"}, InvalidParams)]:
        with pytest.raises(error, match=r"64 MiB|zlib"):
            owner.call("memory.import", records=[record])


GOOD = [memory(f"Note {number}.") for number in range(70)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(file_text(*GOOD)[:-60], "cut off", id="cut in a line"),
        pytest.param(file_text(*GOOD).rpartition('{"type": "end"')[0], "cut off", id="cut between lines"),
        pytest.param(file_text(*GOOD).replace(json.dumps(GOOD[3]), ""), "lines were lost", id="lost line"),
        pytest.param(file_text(*GOOD, header=HEADER | {"version": 2}), "newer memd", id="newer"),
        pytest.param(file_text(*GOOD) * 2, "Line 73", id="two files"),
        pytest.param(file_text(*GOOD, memory("x", importance=7)), "Line 72 of .*`importance`", id="bad field"),
        pytest.param(file_text(*GOOD, memory("a\0b")), "Line 72 of .*NUL", id="nul"),
        pytest.param(file_text(memory("x", sensitive_encrypted=5)), "Line 2 of .*hex", id="ciphertext"),
        pytest.param("", "header", id="empty"),
    ],
)
def test_a_bad_file_is_named_and_adds_nothing(owner, tmp_path, text, message):
    (tmp_path / "a.jsonl").write_text(text)
    with pytest.raises(InvalidParams, match=message):
        import_file(owner, tmp_path / "a.jsonl")
    assert owner.list()["total"] == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_files_saved_on_windows_are_read(owner, tmp_path, encoding):
    (tmp_path / "a.jsonl").write_text(file_text(memory("Zoë 🙂")), encoding=encoding, newline="\r\n")
    import_file(owner, tmp_path / "a.jsonl")
    assert contents(owner.memories()) == ["Zoë 🙂"]


def test_imports_are_screened_and_paused_like_other_writes(owner):
    assert owner.call("memory.import", records=[memory(f"Use {TOKEN} to push.")])["redacted"]
    assert TOKEN not in contents(owner.memories())[0]
    owner.call("daemon.pause", scope="quiet")
    try:
        with pytest.raises(Paused):
            owner.call("memory.import", records=[memory("Loud."), memory("Hush.", scope="quiet")])
    finally:
        owner.call("daemon.resume")
    assert owner.list()["total"] == 1


def test_text_stays_text_in_csv_and_markdown(store, owner, tmp_path):
    texts = ["=1+1", " @SUM(A1)", "-2", 'Zoë said "a,b"\nand left', "```\n# <b>Title</b>"]
    owner.store_many({"content": text, "dedup": False, "tags": ["+`x`"], "sensitive": "PIN 4711"} for text in texts)
    assert "left out" in store.run("export", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert contents(rows) == ["'=1+1", "' @SUM(A1)", "'-2", *texts[3:]]
    assert rows[0]["tags"] == "'+`x`"
    store.run("export", tmp_path / "a.txt", "--format", "markdown")
    page = (tmp_path / "a.txt").read_text()
    assert "````text\n```\n# <b>Title</b>\n````" in page and "- tags: `` +`x` ``" in page
    assert "PIN" not in page + str(rows)


def test_export_guards_its_destination(store, owner, tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text("mine")
    assert "--force" in store.run("export", path, status=1)
    assert path.read_text() == "mine"
    assert store.json("export", "a.jsonl", "--force", cwd=tmp_path)["count"] == 0
    for bad in ("a.jsonl", tmp_path, store.home.keys):
        with pytest.raises(InvalidParams):
            owner.call("memory.export", path=str(bad))
    with pytest.raises(Unavailable, match="Cannot write"):
        owner.call("memory.export", path=str(tmp_path / "missing" / "a.jsonl"))


def test_only_the_owner_moves_data(store, tmp_path):
    agent, path = store.client("coder"), str(tmp_path / "a")
    for method in ("memory.export", "backup.create", "backup.restore"):
        with pytest.raises(NotPermitted):
            agent.call(method, path=path)
    with pytest.raises(NotPermitted):
        agent.call("memory.import", records=[memory("x")])
