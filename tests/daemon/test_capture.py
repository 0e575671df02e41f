from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from benchmarks.capture import measure
from memd import InvalidParams
from memd.text.statements import lasting_statements
from tests.support.daemons import contents

TALK = [
    {"role": "user", "content": "Fix the build. Also, remember that staging is in Frankfurt."},
    {"role": "assistant", "content": "I prefer to check the logs first."},
    {"role": "user", "content": "OK"},
    {"role": "user", "content": ""},
    {"role": "user", "content": "OK"},
    {"role": "user", "content": "我们决定用消息队列处理订单。"},
]


def test_turns_are_kept_and_statements_point_at_theirs(owner):
    captured = owner.capture(TALK, session="s", scope="app")
    turns = [owner.get(id) for id in captured["episodes"]]
    assert [{"role": turn["subject"], "content": turn["content"]} for turn in turns] == TALK[:3] + TALK[4:]
    assert {(turn["kind"], turn["session"], turn["scope"]) for turn in turns} == {("episode", "s", "app")}
    assert [(m["kind"], m["content"], m["based_on"]) for m in map(owner.get, captured["memories"])] == [
        ("fact", "staging is in Frankfurt.", [turns[0]["id"]]),
        ("decision", TALK[5]["content"], [turns[4]["id"]]),
    ]


def test_a_growing_conversation_sent_again_and_at_once_is_stored_once(store, owner):
    owner.capture(TALK[:3], session="s")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: store.client("agent").capture(TALK, session="s"), range(4)))
    assert results == [results[0]] * 4
    assert owner.list()["total"] == 7
    assert len(owner.capture(TALK, session="another")["episodes"]) == 5
    assert owner.list()["total"] == 12


def test_what_was_forgotten_stays_forgotten(owner):
    messages = [{"role": "user", "content": "I prefer tabs over spaces.", "id": "1", "created_at": "2025-01-01T10:00Z"}]
    captured = owner.capture(messages, session="s")
    assert owner.get(captured["memories"][0])["created_at"] == "2025-01-01T10:00:00+00:00"
    owner.forget(captured["episodes"] + captured["memories"])
    owner.capture(messages, session="s")
    assert owner.list()["total"] == 0


def test_a_later_statement_corrects_an_earlier_one(owner):
    texts = ["I prefer tabs over spaces.", "I prefer spaces over tabs."]
    owner.capture([{"role": "user", "content": text} for text in texts], session="s")
    assert contents(owner.recall("tabs", filter={"kind": "preference"})) == texts[::-1]


@pytest.mark.parametrize("bad", [{"role": "user"}, {"role": "user", "content": "Hi", "created_at": "soon"}])
def test_a_bad_message_is_named_and_nothing_is_stored(owner, bad):
    with pytest.raises(InvalidParams, match="messages"):
        owner.capture([*TALK * 5, bad], session="s")
    assert owner.list()["total"] == 0


def test_lifting_favours_precision():
    for figures in measure().values():
        assert figures["precision"] >= 0.9
        assert figures["recall"] >= 0.35


@pytest.mark.parametrize("opening", ["Summarise this ticket:\n\n", "Hi team,\n", "Translate: ", "> ", "```\n"])
def test_pasted_words_are_not_the_users(opening):
    assert lasting_statements("I prefer phone calls over email.")
    assert lasting_statements(f"{opening}I prefer phone calls over email.") == []


def test_what_was_said_during_a_pause_is_not_captured_after_it(owner):
    def said(text):
        return {"role": "user", "content": text, "created_at": datetime.now(UTC)}

    messages = [said("Before.")]
    owner.pause(scope="app")
    messages.append(said("Remember that this is off the record."))
    owner.resume()
    messages.append(said("After."))
    assert contents(map(owner.get, owner.capture(messages, session="s", scope="app")["episodes"])) == [
        "Before.",
        "After.",
    ]
    assert owner.list()["total"] == 2
