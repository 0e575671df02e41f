"""Repeats and changes in prose, and what recall makes of them."""

import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from memd import NotFound, NotPermitted, Stale
from tests.support.daemons import ROOT, contents
from tests.support.editors import hook

JEST = "The project uses Jest for unit tests. Run them with npm test. The config is in jest.config.js."
VITEST = "Migrated the unit tests from Jest to Vitest because ESM mocking kept breaking. The command is npx vitest."
MAIL = "Outgoing mail is sent through the relay on port 587, and needs STARTTLS."
MAIL_AGAIN = "To send outgoing mail, connect to the relay at port 587 with STARTTLS; it refuses anything else."
MAIL_MOVED = "Moved the outgoing mail relay from port 587 to port 465, so STARTTLS is no longer used."
BACKGROUND = [
    "Invoices are numbered per year, and a number is never reused.",
    "The admin pages need a hardware key to sign in.",
    "Feature flags live in flags.yaml and are read at start.",
]


@pytest.fixture(autouse=True)
def background(owner):
    owner.store_many({"content": text} for text in BACKGROUND)


def ids(memories):
    return [memory["id"] for memory in memories]


def put(client, *texts, **fields):
    return [client.store(text, **fields)["memory"]["id"] for text in texts]


def test_a_change_told_in_prose_is_recalled_first_everywhere(store, owner):
    (old,) = put(owner, JEST)
    new = owner.store(VITEST)
    assert (new["outcome"], new["similar"][0]["id"], new["similar"][0]["relation"]) == ("conflict", old, "replaces")
    first, second = owner.recall("jest.config.js", explain=True)[:2]
    assert (first["content"], second["disputed_by"]) == (VITEST, [first["id"]])
    assert (first["why"][0]["id"], first["why"][0]["relation"]) == (old, "replaces")
    assert sum(first["explain"].values()) == pytest.approx(first["score"], abs=0.001)
    assert "replaces" in store.run("recall", "jest.config.js", "--explain")
    question = "how do I run the tests"
    block = owner.context(question)["text"]
    assert block.index("Vitest") < block.index("DISPUTED") < block.index("npm test")
    for prompt in (question, "Add a module alias to jest.config.js"):
        block = hook(store, "UserPromptSubmit", prompt=prompt, session_id=prompt)
        assert "Vitest" in block and "npm test" not in block


def test_a_likely_change_comes_first_only_if_it_fits_the_query_and_else_second(store, owner):
    old, new = put(owner, JEST, VITEST)
    (other,) = put(owner, "The linter's rules are in a config of their own, which the whole monorepo shares with CI.")
    store.sql("UPDATE conflicts SET is_dispute = false, confidence = 0.3")
    first, second = owner.recall("Jest unit tests", vector_weight=0)
    assert (first["id"], second["id"], second["maybe_replaced_by"]) == (new, old, [new])
    assert "disputed_by" not in second
    # The newer one does not hold this word.
    found = owner.recall("config", vector_weight=0, explain=True)
    assert ids(found) == [old, new, other]
    assert found[0]["maybe_replaced_by"] == [new] and "likely_correction" in found[1]["explain"]
    assert (owner.conflicts(), len(owner.conflicts(state="suggested"))) == ([], 1)
    assert "maybe outdated" in owner.context("jest.config.js")["text"]


def test_a_paraphrase_keeps_its_row_and_takes_no_second_place(owner):
    (first,) = put(owner, MAIL)
    again = owner.store(MAIL_AGAIN)
    assert (again["outcome"], again["similar"][0]["relation"]) == ("created", "repeats")
    assert [link["memory"]["id"] for link in owner.links(first)] == [again["memory"]["id"]]
    (found,) = owner.recall("outgoing mail relay")
    assert {found["id"], *found["repeats"]} == {first, again["memory"]["id"]}
    assert owner.context()["text"].count("port 587") == 1
    owner.forget(found["id"])
    assert ids(owner.recall("outgoing mail relay")) == found["repeats"]


def test_a_correction_reaches_both_wordings(owner):
    *wordings, moved = put(owner, MAIL, MAIL_AGAIN, MAIL_MOVED)
    assert [owner.get(id)["disputed_by"] for id in wordings] == [[moved], [moved]]
    assert owner.recall(MAIL_AGAIN)[0]["id"] == moved


@pytest.mark.parametrize("fields", [{"kind": "episode"}, {"kind": "document"}, {"dedup": False}])
def test_records_and_unchecked_writes_are_left_as_they_are(owner, fields):
    results = [owner.store(text, **fields) for text in (JEST, VITEST, MAIL, MAIL_AGAIN)]
    assert [(each["outcome"], each["similar"]) for each in results] == [("created", [])] * 4
    assert owner.conflicts(state="suggested") == []
    assert len(owner.recall("outgoing mail relay")) == 2


def test_what_an_agent_cannot_see_moves_nothing(store, owner):
    put(owner, JEST)
    assert store.client("a").store(VITEST, visibility="private")["similar"] == []
    assert contents(store.client("b").recall("unit tests")) == [JEST]


@pytest.mark.parametrize(
    "texts",
    [
        ("Gotcha: stale Docker cache", "Gotcha: missing env file"),
        ("TODO: flaky login test", "TODO: slow search page"),
        ("The user prefers concise answers.", "The user has switched from Neovim to Zed."),
    ],
)
def test_notes_that_can_both_hold_are_not_disputed(owner, texts):
    put(owner, *texts, scope="alone")
    put(owner, *texts)
    assert owner.conflicts() == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The CSV delimiter is ';'.", "The CSV delimiter is ','."),
        ("Keys are separated from values with =", "Keys are separated from values with :"),
        ("Node 18 is required.", "Node 22 is required."),
        ("Ravi is assigned to Project Atlas.", "Ravi was reassigned to Project Birch."),
    ],
)
def test_small_changes_are_disputed(owner, old, new):
    for scope in ("global", "alone"):
        assert [owner.store(text, scope=scope)["outcome"] for text in (old, new)] == ["created", "conflict"]
        assert owner.recall(old, scope=scope)[0]["content"] == new


def test_imported_rules_are_judged_by_more_than_their_heading(store, owner, tmp_path):
    observations = ["Added retry handling", "Added checksum validation", "Total 3 workers", "Tests now pass on the CI"]
    files = {
        "AGENTS.md": "## Security\n\n- Implement strict input validation\n- Use strong password hashing\n",
        "CLAUDE.md": "## Security\n\n- Implement request rate limiting\n- Use signed session cookies\n\n"
        "## Dev setup\n\n- The default branch is master.\n",
        "graph.jsonl": json.dumps(
            {"type": "entity", "name": "Uploader", "entityType": "x", "observations": observations}
        ),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        store.run("import", tmp_path / name, "--scope", "repo")
    assert owner.conflicts() == []
    assert owner.store("The default branch is main.", scope="repo")["outcome"] == "conflict"


def test_other_subjects_do_not_crowd_out_the_neighbour(owner):
    for number in range(12):
        owner.store("The office is in Berlin.", subject=f"firm {number}")
    for number in (0, 5, 11):
        moved = owner.store("The office is in Munich.", subject=f"firm {number}")
        assert owner.get(moved["conflict"]["with"])["subject"] == f"firm {number}"


def test_a_chain_stays_a_chain_when_it_is_forgotten_restored_and_restated(store, owner):
    results = owner.store_many({"content": f"The latest build number is {n}"} for n in range(1000, 1160))
    chain = [each["memory"]["id"] for each in results]
    owner.forget(chain)
    owner.restore(chain)
    assert len(owner.conflicts()) == 159
    restated = owner.store("The latest build number is 1000")
    assert restated["conflict"]["with"] == restated["similar"][0]["id"] == chain[-1]
    assert len(owner.conflicts()) == 159
    assert ids(owner.recall("latest build number", limit=3)) == [chain[0], chain[-1], chain[-2]]
    assert store.sql("SELECT count(*) FROM conflicts")[0][0] < 2 * len(chain)


def test_the_later_write_wins_when_the_clock_was_set_back(store, owner):
    owner.store("The timeout is 30 seconds.", created_at=datetime.now(UTC) + timedelta(minutes=10))
    for seconds in (60, 90, 30):
        owner.store(f"The timeout is {seconds} seconds.")
        assert owner.recall("timeout")[0]["content"] == f"The timeout is {seconds} seconds."


def test_the_writer_supersedes_in_one_call_and_can_take_it_back(store, owner):
    olds = put(owner, "Lunch is ordered on the wiki.", MAIL)
    new = owner.store("All of that goes through the front desk.", supersedes=olds)["memory"]["id"]
    assert [owner.get(id)["state"] for id in olds] == ["superseded"] * 2
    assert {link["memory"]["id"] for link in owner.links(new) if link["kind"] == "supersedes"} == set(olds)
    assert owner.store("All of that goes through the front desk.", supersedes=olds)["outcome"] == "duplicate"
    store.run("reopen", *(each["id"][:8] for each in owner.conflicts(state="resolved")))
    assert [owner.get(id)["state"] for id in olds] == ["active"] * 2
    store.run("remember", "Lunch is catered.", "--supersedes", olds[0][:8])
    assert owner.get(olds[0])["state"] == "superseded"


def test_a_store_that_cannot_supersede_stores_nothing(store, owner):
    agent = store.client("a")
    shared, gone = put(agent, MAIL, JEST)
    owner.forget(gone)
    (hidden,) = put(store.client("b"), "A private note.", visibility="private")
    for error, fields in (
        (NotFound, {"supersedes": [shared, str(uuid.uuid4())]}),
        (NotFound, {"supersedes": [hidden]}),
        (Stale, {"supersedes": [shared, gone]}),
        (NotPermitted, {"supersedes": [shared], "visibility": "private"}),
    ):
        with pytest.raises(error, match="Nothing was stored"):
            agent.store(MAIL_MOVED, **fields)
    assert contents(owner.recall("outgoing mail relay")) == [MAIL]


@pytest.mark.parametrize("decision", ["update", "append", "reject"])
def test_any_decision_can_be_reopened(owner, decision):
    old, new = put(owner, JEST, VITEST)
    (conflict,) = ids(owner.conflicts())
    with pytest.raises(Stale, match="no decision"):
        owner.reopen(conflict)
    owner.resolve(conflict, decision)
    assert owner.reopen(conflict)["state"] == "pending"
    assert ids(owner.recall(JEST))[:2] == [new, old]
    assert "reopen" in [event["action"] for event in owner.history(old)["events"]]


@pytest.mark.parametrize(("decision", "loser"), [("update", "old"), ("reject", "new")])
def test_restoring_a_side_reopens_its_conflict(owner, decision, loser):
    old, new = put(owner, JEST, VITEST)
    settled = owner.resolve(owner.conflicts()[0]["id"], decision)
    owner.restore(settled[loser]["id"])
    assert ids(owner.conflicts()) == [settled["id"]]
    assert ids(owner.recall(JEST))[:2] == [new, old]


def test_several_conflicts_are_resolved_together_or_not_at_all(store, owner):
    put(owner, *(f"The timeout is {seconds} seconds." for seconds in (30, 60, 90)))
    pending = ids(owner.conflicts())
    with pytest.raises(NotFound):
        owner.resolve_many([*pending, str(uuid.uuid4())], "update")
    assert ids(owner.conflicts()) == pending
    store.run("resolve", *(id[:8] for id in pending), "update")
    assert contents(owner.recall("timeout")) == ["The timeout is 90 seconds."]


@pytest.mark.parametrize(("action", "left"), [("--apply", 2), ("--reject", 4)])
def test_tidy_previews_settles_and_undoes(store, owner, action, left):
    put(owner, JEST, VITEST, MAIL, MAIL_AGAIN, dedup=False)
    assert "Nothing to tidy" in store.run("tidy")
    assert "only one" in store.run("tidy", action, "--undo", status=2)
    preview = store.run("tidy", "--recheck")
    assert "repeats the old" in preview and "replaces the old" in preview
    assert owner.list()["total"] == len(BACKGROUND) + 4
    store.run("tidy", action)
    assert owner.list()["total"] == len(BACKGROUND) + left
    assert "Nothing to tidy" in store.run("tidy", "--recheck")
    assert "2 decisions" in store.run("tidy", "--undo")
    assert store.run("tidy") == preview


def test_suggestions_survive_an_export(store, owner, new_store, tmp_path):
    put(owner, JEST, VITEST, MAIL, MAIL_AGAIN)
    store.run("export", tmp_path / "all.jsonl")
    fresh = new_store()
    fresh.run("import", tmp_path / "all.jsonl")
    for state in ("pending", "suggested"):
        listed = [
            [(each["id"], each["relation"], each["confidence"]) for each in client.conflicts(state=state)]
            for client in (owner, fresh.owner)
        ]
        assert listed[0] == listed[1] != []


def test_many_like_texts_make_few_pairs_each(store, owner):
    thanks = ["Thanks, that is kind", "Wow, that sounds great", "So glad to hear it", "That means a lot to me"]
    topics = ["family", "friends", "the team", "nature", "music", "helping out", "my dog", "our trips"]
    texts = [f"{one}! {a} and {b} keep me going." for one in thanks for a in topics for b in topics if a < b]
    owner.store_many({"content": text} for text in texts)
    assert store.sql("SELECT count(*) FROM conflicts")[0][0] < 10 * len(texts)


def test_summaries_of_different_days_are_left_apart(owner):
    lines = [json.loads(line) for line in (ROOT / "benchmarks/data/histories/firmware.jsonl").read_bytes().splitlines()]
    notes = [line["text"] for line in lines if line["type"] == "memory"]
    put(owner, *(" ".join(notes[start : start + 7]) for start in range(0, 105, 7)), scope="days")
    assert owner.conflicts(scope="days") == owner.conflicts(scope="days", state="suggested") == []
