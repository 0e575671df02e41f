import asyncio
import random
import subprocess
import sys
from datetime import date
from typing import TypedDict

import langsmith
import pytest
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from memd import InvalidParams
from memd.integrations.langgraph import MemdStore

ANN = ("users", "ann")
NAMESPACES = [("a",), ("a", "b"), ("a", "b", "c"), ("a", "c"), ("ab",), ("b", "a", "c"), ("用户", "b")]
PATTERNS = [None, ("a",), ("*", "b"), ("c",), ("*",), ("a", "*", "c")]
FILTERS = [
    None,
    {"n": 1},
    {"n": {"$gt": 0, "$lte": 2}},
    {"n": {"$gte": 2}, "tags": ["x"]},
    {"n": {"$lt": 2.5}},
    {"n": {"$ne": 1}},
    {"tags": {"$eq": []}},
    {"inner": {"on": True}},
    {"missing": None},
]


@pytest.fixture(autouse=True)
def no_tracing():
    """This outranks the environment, which may have LangSmith turned on."""
    with langsmith.tracing_context(enabled=False):
        yield


@pytest.fixture
def items(store):
    return MemdStore(store.client("graph"))


def keys(found):
    return [item.key for item in found]


def plain(found):
    return [(item.namespace, item.key, item.value) for item in found if item]


class Chat(TypedDict):
    said: str
    known: list[str]


def remember(state):
    known = get_store().search(ANN, query=state["said"], limit=1)
    get_store().put(ANN, state["said"], {"text": state["said"]})
    return {"known": keys(known)}


async def remember_async(state):
    known = await get_store().asearch(ANN, query=state["said"], limit=1)
    await get_store().aput(ANN, state["said"], {"text": state["said"]})
    return {"known": keys(known)}


@pytest.mark.parametrize("node", [remember, remember_async])
def test_a_graph_knows_what_earlier_graphs_were_told(store, node):
    def say(text):
        graph = StateGraph(Chat).add_node("chat", node).add_edge(START, "chat").compile(store=MemdStore(store.client()))
        return graph.invoke({"said": text}) if node is remember else asyncio.run(graph.ainvoke({"said": text}))

    say("I love pizza.")
    say("My laptop runs Debian.")
    assert say("What food do I like?")["known"] == ["I love pizza."]


def test_it_agrees_with_the_in_memory_store(items):
    chance, model = random.Random(5), InMemoryStore()
    for _ in range(100):
        namespace, key = chance.choice(NAMESPACES), chance.choice("xyz")
        value = {"n": chance.randrange(4), "tags": chance.choice([[], ["x"], ["x", "y"]])}
        value["inner"] = {"on": chance.random() < 0.5, "other": 1}
        put = PutOp(namespace, key, chance.choice([value, value, None]), index=chance.choice([None, False, ["tags"]]))
        ops = chance.choices([put, put._replace(value={"n": 0}), GetOp(namespace, key)], weights=[3, 1, 2], k=2)
        assert plain(items.batch(ops)) == plain(model.batch(ops))

        if chance.random() < 0.3:
            prefix = namespace[: chance.randrange(3)]
            search = {"filter": chance.choice(FILTERS), "query": chance.choice([None, "tags"])}
            whole = plain(items.search(prefix, **search, limit=99))
            assert sorted(whole) == sorted(plain(model.search(prefix, **search, limit=99)))
            assert plain(items.search(prefix, **search, limit=3, offset=2)) == whole[2:5]
        if chance.random() < 0.2:
            # InMemoryStore also lists the namespaces that are empty.
            in_use = InMemoryStore()
            in_use.batch([PutOp(*item) for item in plain(model.search((), limit=99))])
            listing = {"prefix": chance.choice(PATTERNS), "suffix": chance.choice(PATTERNS)}
            listing |= {"max_depth": chance.choice([None, 1, 2]), "limit": 4, "offset": chance.randrange(2)}
            assert items.list_namespaces(**listing) == in_use.list_namespaces(**listing)


@pytest.mark.parametrize(
    "value",
    [
        {},
        {"zebra": 1, "a": {"float": "1.5", "0:x": None, "": [True, {}]}, "$gt": " 你好\n"},
        {"numbers": [1.0, -0.0, 1e30, 5e-324, 10**30, float("inf")]},
        {str(number): number for number in range(12, 0, -1)},
    ],
)
def test_values_come_back_exactly(items, value):
    items.put(ANN, "k", value)
    assert repr(items.get(ANN, "k").value) == repr(value)


@pytest.mark.parametrize("member", [(1, 2), {1: 2}, date(2025, 1, 1), "\0"])
def test_a_value_that_would_change_is_refused(items, member):
    with pytest.raises(InvalidParams):
        items.put(ANN, "k", {"member": member})


def test_nothing_merges_conflicts_or_fades(items, owner):
    for key, port in {"a": 8080, "b": 8080, "c": 9090}.items():
        items.put(ANN, key, {"text": f"The API listens on port {port}."})
    items.put(ANN, "a", {"text": "The API listens on port 9090."})
    assert keys(items.search(ANN)) == ["c", "b", "a"]
    assert owner.conflicts() == [] and owner.decay(dry_run=True, after_days=36500)["count"] == 0


def test_scopes_and_other_memories_stay_apart(items, owner):
    owner.store("Not an item.", scope="langgraph")
    MemdStore(owner, scope="other").put(ANN, "k", {"n": 1})
    assert items.get(ANN, "k") is None
    assert items.search((), query="item") == items.list_namespaces() == []


def test_a_query_searches_only_the_indexed_fields(owner):
    items = MemdStore(owner, fields=["title"])
    items.put(ANN, "title", {"title": "Volcanoes", "notes": [{"text": "Sourdough"}]})
    items.put(ANN, "notes", {"title": "Volcanoes", "notes": [{"text": "Sourdough"}]}, index=["notes[*].text"])
    items.put(ANN, "none", {"title": "Volcanoes and sourdough"}, index=False)
    assert keys(items.search(ANN, query="volcanoes")) == ["title", "notes", "none"]
    found = items.search(ANN, query="sourdough")
    assert keys(found) == ["notes", "title", "none"]
    assert found[0].score > found[1].score and found[2].score is None


def test_a_filter_holds_when_its_items_are_too_many_to_name(items, monkeypatch):
    monkeypatch.setattr("memd.integrations.langgraph.store.MAX_ITEMS", 2)
    for n, text in enumerate(["volcano", "a volcano erupts", "bread", "cheese"]):
        items.put(ANN, text, {"n": n, "text": text})
    items.put(ANN, "no number", {})
    found = items.search(ANN, query="volcano", filter={"n": {"$gt": 0}})
    assert keys(found) == ["a volcano erupts", "cheese", "bread"]


def test_a_read_renews_the_ttl_and_an_expired_key_can_be_used_again(items, owner):
    def expiry():
        return owner.list()["memories"][0]["expires_at"]

    items.put(ANN, "k", {"n": 1}, ttl=60)
    first = expiry()
    assert items.get(ANN, "k", refresh_ttl=False) and expiry() == first
    assert items.get(ANN, "k") and expiry() > first
    for is_archived in (False, True):
        items.put(ANN, "k", {"n": 2}, ttl=-1)
        if is_archived:
            assert owner.decay()["count"] == 1
        assert items.get(ANN, "k") is None and items.search(ANN) == []
        items.put(ANN, "k", {"n": 3})
        assert items.get(ANN, "k").value == {"n": 3} and expiry() is None


def test_a_secret_is_redacted_with_a_warning(items, owner):
    with pytest.warns(UserWarning, match="redacted"):
        items.put(ANN, "k", {"site": "shop", "cookie": "a1B2c3D4e5F6"})
    assert items.get(ANN, "k").value == {"site": "shop", "cookie": "[redacted: credential]"}
    assert "a1B2c3D4e5F6" not in str(owner.list())


def test_a_missing_extra_says_what_to_install():
    program = "import sys; sys.modules['langgraph'] = None; import memd.integrations.langgraph"
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "ImportError: MemdStore needs LangGraph" in error and "pip install '.[langgraph]'" in error
