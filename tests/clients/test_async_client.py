import asyncio
import contextlib
import inspect
import subprocess
import sys

import pytest

from memd import AsyncClient, Client, NotFound, Unavailable
from memd.client import asynchronous
from memd.client.asynchronous import MOST_CONNECTIONS
from tests.support.daemons import contents, wait_for


def run(store, scenario):
    async def main():
        async with AsyncClient("async", home=store.root) as client:
            await scenario(client)

    asyncio.run(main())


@contextlib.contextmanager
def memories_locked(store):
    """Every call that touches a memory waits meanwhile."""
    with store.connect() as connection, connection.transaction():
        connection.execute("LOCK TABLE memories")
        yield


async def until_one_waits(store):
    await asyncio.to_thread(wait_for, lambda: store.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))


def test_it_has_every_call_of_the_blocking_client():
    for name in ("__init__", *(name for name in vars(Client) if not name.startswith("_") and name != "watch")):
        blocking, awaited = getattr(Client, name), getattr(AsyncClient, name)
        assert inspect.signature(awaited).parameters == inspect.signature(blocking).parameters, name
        assert inspect.iscoroutinefunction(awaited) or name in ("__init__", "memories", "events")


def test_the_blocking_client_does_not_import_asyncio():
    check = "import sys, memd; from memd import Client; assert 'asyncio' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_many_calls_at_once_each_get_their_own_answer(store, monkeypatch):
    monkeypatch.setattr(asynchronous, "PAGE_SIZE", 7)
    texts = [f"Note {number}" for number in range(3 * MOST_CONNECTIONS)]

    async def scenario(client):
        results = await asyncio.gather(*(client.store(text, kind="document") for text in texts))
        assert contents(result["memory"] for result in results) == texts
        assert sorted(contents([memory async for memory in client.memories({"agent": "async"})])) == sorted(texts)
        assert len([event async for event in client.events(action="store")]) == len(texts)
        with pytest.raises(NotFound):
            await client.get("00000000-0000-4000-8000-000000000000")

    run(store, scenario)


def test_a_slow_call_holds_up_no_other_and_its_answer_is_dropped_once_cancelled(store):
    first, second = (store.owner.store(text, kind="document")["memory"]["id"] for text in ("One", "Two"))

    async def scenario(client):
        with memories_locked(store):
            slow = asyncio.create_task(client.get(first))
            await until_one_waits(store)
            assert "protocol" in await client.call("hello", agent="async")
            slow.cancel()
            with pytest.raises(asyncio.CancelledError):
                await slow
            later = asyncio.gather(*(client.get(second) for _ in range(2 * MOST_CONNECTIONS)))
        assert set(contents(await later)) == {"Two"}

    run(store, scenario)


def test_closing_neither_waits_for_a_call_nor_breaks_it(store):
    async def scenario(client):
        with memories_locked(store):
            slow = asyncio.create_task(client.list())
            await until_one_waits(store)
            await client.close()
        assert (await slow)["total"] == 0
        assert (await client.status())["state"] == "ready"

    run(store, scenario)


def test_without_autostart_a_missing_daemon_is_an_error(tmp_path):
    with pytest.raises(Unavailable):
        asyncio.run(AsyncClient(home=tmp_path, autostart=False).status())
