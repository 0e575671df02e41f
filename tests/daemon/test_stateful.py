"""Random sequences of operations, against a model simple enough to be right."""

import itertools
from dataclasses import dataclass, field

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from memd import Stale
from memd.transfer.importing import import_file

EVERY_STATE = ["active", "superseded", "archived", "trashed"]
TOPICS = {"timeout": "The request timeout is {} seconds.", "threads": "The worker pool has {} threads."}
topics, values, picks = st.sampled_from(sorted(TOPICS)), st.sampled_from([10, 20, 30]), st.integers(0, 99)


@dataclass
class Known:
    topic: str
    value: int
    kind: str
    # Its state in each version.
    states: list[str] = field(default_factory=lambda: ["active"])
    pinned: bool = False
    idle_days: int = 0

    @property
    def content(self):
        return TOPICS[self.topic].format(self.value)

    @property
    def state(self):
        return self.states[-1]


class Memories(RuleBasedStateMachine):
    def __init__(self, store, folder, numbers):
        super().__init__()
        store.empty()
        self.store, self.client, self.known = store, store.owner, {}
        self.paths = (folder / f"{number}.jsonl" for number in numbers)

    def pick(self, number):
        return list(self.known.items())[number % len(self.known)]

    def active(self, topic):
        return {id: known for id, known in self.known.items() if (known.state, known.topic) == ("active", topic)}

    @rule(topic=topics, value=values)
    def remember(self, topic, value):
        new = Known(topic, value, "scratch" if topic == "threads" else "fact")
        rivals = self.active(topic)
        twins = [id for id, known in rivals.items() if known.value == value]
        result = self.client.store(new.content, kind=new.kind)
        id = result["memory"]["id"]
        if twins:
            assert id == twins[0]
            self.known[id].idle_days = 0
        else:
            assert (id in self.known, result["outcome"]) == (False, "conflict" if rivals else "created")
            self.known[id] = new
        assert "disputed_by" not in self.client.get(id)

    @precondition(lambda self: self.known)
    @rule(number=picks, value=values, pinned=st.booleans(), is_stale=st.booleans())
    def update(self, number, value, pinned, is_stale):
        id, known = self.pick(number)
        change = {"content": TOPICS[known.topic].format(value), "pinned": pinned}
        if is_stale:
            with pytest.raises(Stale):
                self.client.update(id, **change, expected_version=len(known.states) + 1)
            return
        self.client.update(id, **change, expected_version=len(known.states))
        if (value, pinned) != (known.value, known.pinned):
            known.value, known.pinned, known.idle_days = value, pinned, 0
            known.states.append(known.state)

    @rule(number=picks, decision=st.sampled_from(["update", "append", "reject"]))
    def resolve(self, number, decision):
        if pending := self.client.conflicts():
            conflict = pending[number % len(pending)]
            self.client.resolve(conflict["id"], decision)
            if decision == "update":
                self.known[conflict["old"]["id"]].states.append("superseded")
            elif decision == "reject":
                self.known[conflict["new"]["id"]].states.append("trashed")

    @precondition(lambda self: self.known)
    @rule(number=picks)
    def forget(self, number):
        id, known = self.pick(number)
        assert self.client.forget(id)["count"] == (known.state != "trashed")
        if known.state != "trashed":
            known.states.append("trashed")

    @precondition(lambda self: self.known)
    @rule(number=picks)
    def restore(self, number):
        id, known = self.pick(number)
        assert self.client.restore(id)["count"] == (known.state != "active")
        if known.state != "active":
            before = [state for state in known.states if state != "trashed"][-1]
            known.states.append("superseded" if (known.state, before) == ("trashed", "superseded") else "active")
            known.idle_days = 0

    @rule()
    def let_six_days_pass(self):
        self.store.sql("UPDATE usage SET last_used = last_used - 6")
        for known in self.known.values():
            known.idle_days += 6
        # Scratch notes last ten days, and facts far longer than a run.
        due = {id for id, known in self.active("threads").items() if known.idle_days >= 10 and not known.pinned}
        assert set(self.client.decay()["ids"]) == due
        for id in due:
            self.known[id].states.append("archived")

    @rule(into_an_empty_store=st.booleans())
    def export_and_import(self, into_an_empty_store):
        def everything():
            versions = [self.client.history(id)["versions"] for id in self.known]
            return versions, self.client.conflicts(state="all"), [self.client.links(id) for id in self.known]

        before, path = everything(), next(self.paths)
        self.client.call("memory.export", path=str(path))
        if into_an_empty_store:
            self.store.empty()
        import_file(self.client, path)
        assert everything() == before

    @invariant()
    def the_store_agrees_with_the_model(self):
        stored = self.client.memories({"state": EVERY_STATE})
        assert {m["id"]: (m["content"], m["state"], m["version"], m["pinned"]) for m in stored} == {
            id: (known.content, known.state, len(known.states), known.pinned) for id, known in self.known.items()
        }

    @invariant()
    def recall_finds_the_active_with_corrections_first(self):
        for topic in TOPICS:
            order = [m["id"] for m in self.client.recall(topic, vector_weight=0, limit=99, reinforce=False)]
            assert set(order) == set(self.active(topic))
            for conflict in self.client.conflicts():
                if conflict["old"]["id"] in order:
                    assert order.index(conflict["new"]["id"]) < order.index(conflict["old"]["id"])

    def teardown(self):
        for id, known in self.known.items():
            history = self.client.history(id)
            assert [version["state"] for version in history["versions"]] == known.states
            assert {event.get("version") for event in history["events"]} >= set(range(1, len(known.states) + 1))
        totals = "SELECT coalesce(sum(chunk_count), 0), coalesce(sum(term_count), 0) FROM shelves"
        assert self.store.sql(totals) == self.store.sql(
            "SELECT count(*), coalesce(sum(length), 0) FROM chunks WHERE live"
        )


def test_the_store_behaves_like_its_model(store, tmp_path):
    numbers = itertools.count()
    run_state_machine_as_test(
        lambda: Memories(store, tmp_path, numbers),
        settings=settings(max_examples=12, phases=[Phase.generate], stateful_step_count=35),
    )
