from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.developer import measure
from memd.service.recall.ranking import as_total
from tests.support.daemons import contents

NEEDLES = {
    "身份": "用户身份验证失败",
    "猫": "她养了一只猫",
    "認証": "ログインの認証に失敗しました",
    "서버": "서버가 응답하지 않습니다",
    "ADR-016": "ADR-016 settles how retries work.",
    "C++": "The codec is written in C++.",
    "C#": "The installer is written in C#.",
    "b.py": "The parser lives in src/tools/b.py now.",
    "ERR_CONN_RESET": "Large uploads end in ERR_CONN_RESET.",
    "user by id": "getUserById skips the cache.",
    "fetchOrderTotal": "fetch_order_total rounds down.",
    "Muller": "The Müller account is billed yearly.",
    "2.14.1": "We pinned the driver at v2.14.1.",
    "deploying": "Nobody deploys on Fridays.",
    'the "frozen branch': "The release branch is frozen.",
    "!(cron & jobs) | *:'": "Cron jobs run at night.",
}
DECOYS = [
    "ADR-017 settles how logging works.",
    "The kernel module is written in C.",
    "The lexer lives in src/tools/a.py now.",
    "Small uploads end in ERR_CONN_REFUSED.",
    "We pinned the proxy at v2.14.2.",
    "用户喜欢深色主题",
]


def test_terms_of_real_text_are_found_first(owner):
    owner.store_many({"content": text, "dedup": False} for text in [*NEEDLES.values(), *DECOYS])
    assert {query: contents(owner.recall(query))[:1] for query in NEEDLES} == {q: [t] for q, t in NEEDLES.items()}


@pytest.mark.parametrize("padding", range(3))
def test_the_end_of_a_long_text_is_found_in_other_words(owner, padding):
    filler = [f"Paragraph {n} of the report reviews the quarterly budget for office supplies." for n in range(250)]
    ending = "The spare key to the server room is hidden behind the fire extinguisher."
    text = " ".join([*filler[padding:], ending])
    owner.store_many([{"content": text, "kind": "document"}, {"content": "Lunch is at noon."}])
    (found,) = owner.recall("How can I unlock the data centre door if I am locked out?")
    assert found["content"] == text
    assert found["passage"].endswith(ending) and len(found["passage"]) < 500


def test_a_long_memory_does_not_fill_the_page(owner):
    owner.store("Widgets are sold by the box. " * 700, kind="document")
    owner.store_many(
        {"content": f"Item {n} is one of many odd parts, like a widget.", "dedup": False} for n in range(4)
    )
    assert len(owner.recall("Widgets are sold by the box.", min_score=0)) == 5


def test_a_small_scope_is_not_drowned_by_a_large_one(store, owner):
    owner.store("Widgets ship on Monday.", scope="large")
    store.multiply("large", 20_000)
    owner.store_many({"content": f"Gadget {n} is green.", "scope": "small", "dedup": False} for n in range(5))
    for options in ({"scope": "small"}, {"filter": {"scope": "small", "kind": "fact"}}):
        assert len(owner.recall("Widgets ship on Monday.", min_score=0, **options)) == 5


@pytest.mark.parametrize("query", ["recipe for banana bread", "xqzzy", "明天会下雨吗", "🙂"])
def test_a_query_about_nothing_stored_gets_nothing(owner, query):
    owner.store_many({"content": text} for text in DECOYS)
    assert owner.recall(query) == []


def test_the_floor_can_be_turned_off(owner):
    owner.store_many({"content": text, "dedup": False} for text in DECOYS)
    for query in ("recipe for banana bread", "明天会下雨吗"):
        assert len(owner.recall(query, min_score=0)) == 5


def test_a_reply_is_found_by_the_question_before_it(owner):
    turns = ["Good morning, let us get going.", "Which queue should the mailer use?", "RabbitMQ, we already run it."]
    owner.store_many({"content": text, "kind": "episode", "session": "one"} for text in turns)
    owner.store("Redis, we already run it.", kind="episode", session="two")
    found = {memory["content"]: memory for memory in owner.recall("the mailer's queue", explain=True)}
    assert found[turns[2]]["explain"].keys() >= {"reply", "neighbours", "session"}
    assert "Redis, we already run it." not in found


@pytest.mark.parametrize(("period", "days_ago"), [("last week", 7), ("上周", 7), ("in May 2023", None)])
def test_a_period_in_the_query_finds_its_memories(owner, period, days_ago):
    then = datetime.now(UTC) - timedelta(days_ago) if days_ago else "2023-05-15"
    wanted = owner.store("The deploy failed on a full disk.", kind="episode", created_at=then)["memory"]
    owner.store_many(
        [{"content": "The deploy failed.", "kind": "episode", "created_at": "2022-01-01", "dedup": False}] * 60
    )
    assert owner.recall(f"deploy failed {period}")[0]["id"] == wanted["id"]


def test_the_subject_that_a_query_names_comes_first(owner):
    owner.store_many({"content": "Prefers small commits.", "subject": name} for name in ("reviewer", "planner"))
    for name in ("reviewer", "planner"):
        assert owner.recall(f"What size of commits does the {name} prefer?")[0]["subject"] == name


def test_a_name_in_the_query_does_not_pull_up_small_talk(owner):
    topic = "Spent the weekend glazing bowls at the studio."
    owner.store_many({"content": text, "subject": "Ann"} for text in ("Ann here, and Ann says hello.", topic))
    assert contents(owner.recall("Does Ann do pottery?", vector_weight=1, min_score=0))[0] == topic


def test_a_named_subject_is_found_among_many_closer_memories(owner):
    owner.store_many([{"content": "Nobody knows who it is.", "dedup": False}] * 60)
    owner.store("Allergic to peanuts.", subject="Ann")
    assert contents(owner.recall("Who is Ann?"))[:1] == ["Allergic to peanuts."]


def test_importance_and_strength_break_ties_and_nothing_more(store, owner):
    twins = [{"content": "Builds run on Linux.", "dedup": False, "importance": each} for each in (0.9, 0.5, 0.5)]
    important, fresh, faded = (result["memory"]["id"] for result in owner.store_many(twins))
    exact = owner.store("Nightly builds run on Linux arm64.", importance=0)["memory"]["id"]
    store.sql("UPDATE usage SET last_used = last_used - 150 WHERE memory = ANY (%s::uuid[])", [faded, exact])
    assert [memory["id"] for memory in owner.recall("nightly arm64 builds")] == [exact, important, fresh, faded]


def test_reciprocal_rank_fusion_is_selectable(owner):
    owner.store_many({"content": text, "dedup": False} for text in ("apple apple apple", "apple pear", "apple b c d e"))
    scores = [as_total(memory["score"]) for memory in owner.recall("apple", fusion="rrf", vector_weight=0)]
    assert [score / scores[0] for score in scores] == pytest.approx([1, 61 / 62, 61 / 63], abs=0.005)


def test_reranking_prefers_the_answer_to_an_echo(owner):
    answer = "Berlin has about 3.7 million inhabitants."
    owner.store_many(
        {"content": text, "dedup": False} for text in (answer, "Many people who live in Berlin love its museums.")
    )
    query = "How many people live in Berlin?"
    gaps = []
    for rerank in (False, True):
        found = {memory["content"] == answer: memory for memory in owner.recall(query, rerank=rerank, explain=True)}
        assert ("rerank" in found[True]["explain"]) == rerank
        gaps.append(found[True]["score"] - found[False]["score"])
    assert gaps[1] > gaps[0]


def test_developer_memories_are_recalled_in_english_and_chinese(owner):
    for figures in measure(owner, {}).values():
        assert figures["recall@5"] >= 0.8
        assert figures["unanswerable gets nothing"] >= 0.7


def test_a_score_does_not_depend_on_what_else_matches(owner):
    def score():
        found = owner.recall("How does authentication work?", min_score=0)
        return next(memory["score"] for memory in found if "laptop" in memory["content"])

    owner.store_many({"content": text} for text in ("The user works on a Linux laptop.", *DECOYS))
    alone = score()
    owner.store("Users sign in with OAuth, and authentication tokens last an hour.")
    assert "OAuth" in owner.recall("How does authentication work?")[0]["content"]
    assert score() == pytest.approx(alone, abs=0.15) and alone < 0.5


@pytest.mark.parametrize("as_of", [None, "0s"], ids=["index", "scan"])
@pytest.mark.parametrize(
    "query", ["What happened in July 2025?", "what happened on 2025-07-25?", "in july 2025", "2025年7月发生了什么"]
)
def test_a_question_that_only_names_a_time_gets_that_period(owner, query, as_of):
    owner.store("Fixed the flaky checkout test.", created_at="2025-07-25")
    owner.store("Chose a new logo.", created_at="2025-07-25", importance=0.9)
    owner.store("Nothing happened to the queue workers.", created_at="2025-01-05")
    owner.store("Upgraded the mail relay.", created_at="2025-08-01")
    assert contents(owner.recall(query, as_of=as_of)) == ["Chose a new logo.", "Fixed the flaky checkout test."]


def test_a_period_alone_does_not_make_a_match(owner):
    owner.store("Fixed the flaky checkout test.", created_at=datetime.now(UTC) - timedelta(7))
    owner.store("Keys are rotated every week.", created_at="2020-01-01")
    assert contents(owner.recall("what did we do last week?")) == ["Fixed the flaky checkout test."]
    assert "checkout" not in str(owner.recall("the recipe for banana bread from last week"))


@pytest.mark.parametrize("question", ["Which port does the API server use?", "which port does the api server use"])
def test_a_captured_question_is_below_the_fact_that_answers_it(owner, question):
    owner.store("The backend listens on port 8080.")
    for session in ("one", "two"):
        owner.capture([{"role": "user", "content": question}], session=session)
    assert contents(owner.recall(question)) == ["The backend listens on port 8080.", question, question]


def test_an_edit_does_not_reorder_equal_ranks(owner):
    ids = [owner.store(f"The apple is {colour}.", dedup=False)["memory"]["id"] for colour in ("green", "yellow")]

    def order():
        return [memory["id"] for memory in owner.recall("apple", fusion="rrf", vector_weight=0, min_score=0)]

    assert order() == ids
    owner.update(ids[0], tags=["fruit"])
    assert order() == ids
