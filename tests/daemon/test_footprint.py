import gc
import sys
import threading
from contextlib import closing

import psutil
import pytest

from memd.store import embedded
from memd.store.database import Database
from tests.support.daemons import Wire, wait_for

MIB = 1 << 20


def test_a_bulk_store_takes_bounded_memory_and_gives_it_back(own):
    """Embedded in one padded batch, these texts would take gigabytes."""
    own.owner.store_many({"content": f"Warm-up {n}", "kind": "episode"} for n in range(40))
    daemon = own.daemon()
    sizes = [daemon.memory_info().rss]
    done = threading.Event()

    def sample():
        while not done.wait(0.02):
            sizes.append(daemon.memory_info().rss)

    items = [{"content": f"Entry {n}", "kind": "episode"} for n in range(999)]
    huge = " ".join(f"Section {n} describes how part {n} of the system is built and tested." for n in range(1200))
    items.insert(500, {"content": huge, "kind": "document"})
    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        assert {result["outcome"] for result in own.owner.store_many(items)} == {"created"}
    finally:
        done.set()
        sampler.join()
    assert max(sizes) - sizes[0] < 120 * MIB
    # The daemon gives memory back every two seconds.
    wait_for(lambda: daemon.memory_info().rss - sizes[0] < 50 * MIB)


def call_with(value):
    return b'{"jsonrpc":"2.0","id":1,"method":"memory.store","params":{"content":"x","metadata":{"a":%s}}}' % value


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can cap a running process")
def test_oversized_and_deeply_nested_input_is_refused_under_a_memory_cap(own):
    own.owner.store("Still here.")
    daemon, wire = own.daemon(), Wire(own.home.socket)
    assert "result" in wire.call("status")
    cap = daemon.memory_info().data + 150 * MIB
    daemon.rlimit(psutil.RLIMIT_DATA, (cap, cap))
    for value in (
        b'"%s"' % (b"x" * 200 * MIB),
        b'"%s"' % (b"x" * 15 * MIB),
        b'"%s"' % (b'\\"' * 7 * MIB),
        b"[" * 900_000,
        b"[" * 15 * MIB,
        b'{"a":' * 3 * MIB,
        b"[%s1]" % (b"{}," * 5 * MIB),
        b"[%s1]" % (b"1.5," * 3 * MIB),
        b"[%s1]" % (b'{"a":1},' * 300_000),
    ):
        assert wire.ask(call_with(value))["error"]["code"] == -32004
    assert wire.ask(call_with(b'"' + b'\\"' * 7 * MIB))["error"]["code"] == -32700
    assert wire.call("status")["result"]["pid"] == daemon.pid
    assert wire.call("memory.recall", query="still here")["result"]["memories"]
    wire.close()


def test_connections_to_postgres_leave_no_classes_behind(store):
    def classes_after_connecting():
        with closing(Database(embedded.address(store.home.postgres_sockets))) as database, database.acting_as("owner"):
            return sum(issubclass(type(each), type) for each in gc.get_objects())

    classes_after_connecting()
    gc.collect()
    assert classes_after_connecting() == classes_after_connecting()


def test_one_connection_serves_a_quiet_daemon_so_that_the_others_can_close(store):
    with closing(Database(embedded.address(store.home.postgres_sockets))) as database:
        with database.acting_as("owner"), database.acting_as("owner"), database.acting_as("owner"):
            pass
        used = set()
        for _ in range(6):
            with database.acting_as("owner") as queries:
                used.add(queries.run("act_as", agent="owner", names=[]).connection)
    assert len(used) == 1 and used.pop().closed
