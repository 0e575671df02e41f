import contextlib

import pytest

from memd import Unavailable
from tests.support.daemons import Wire

CHANGED = {"jsonrpc": "2.0", "method": "changed", "params": {}}


def test_a_watcher_is_told_of_a_change_and_can_still_call(wire, owner):
    assert wire.call("daemon.watch")["result"] == {}
    owner.store("Something new.")
    assert wire.read() == CHANGED
    reply = wire.call("memory.list")
    while reply == CHANGED:
        reply = wire.read()
    assert reply["result"]["total"] == 1


def test_the_start_and_the_end_of_a_timed_pause_are_changes(store, owner):
    with contextlib.closing(store.client().watch()) as changes:
        next(changes)
        owner.pause(seconds=4)
        assert any(owner.call("pause.list")["paused"] for _ in changes)
        assert any(not owner.call("pause.list")["paused"] for _ in changes)


def test_watching_outlasts_postgres_and_ends_with_the_daemon(own):
    own.owner.start()
    changes = own.client().watch()
    next(changes)
    with contextlib.closing(Wire(own.home.socket)) as deaf:
        deaf.call("daemon.watch")
        daemon, (killed,) = own.daemon(), own.postmasters()
        killed.kill()
        assert any(set(daemon.children()) - {killed} and own.owner.status()["state"] == "ready" for _ in changes)
        own.owner.store("Something new.")
        next(changes)
        own.owner.stop()
    with pytest.raises(Unavailable):
        list(changes)
