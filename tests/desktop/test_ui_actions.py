"""What the buttons and keys of `memd ui` do, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from memd.client.workspace import Workspace
from tests.support.browser import (
    BACKUPS,
    DEPLOYS,
    TABS,
    button,
    click,
    expect_notice,
    expect_outlined,
    expect_rest,
    press,
    press_to_leave,
    rows,
)
from tests.support.daemons import contents
from tests.support.repositories import repository

FRIDAYS = "Deploys go out on Fridays."


def save(page):
    button(page, "Save").click()
    expect_notice(page, "Saved")


def undo(page):
    press(page, "u")
    expect_notice(page, "Undone.")


def dispute(owner, *scopes):
    """The page shows the last one first."""
    for scope in scopes:
        for seconds in (30, 60):
            owner.store(f"The request timeout is {seconds} seconds.", scope=scope)


def decisions(owner):
    return {pair["old"]["scope"]: pair["decision"] for pair in owner.conflicts(state="resolved")}


def click_twice(page, control):
    box = control.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 20, box["y"] + 10)
        expect_rest(page)


def test_adding_shows_similar_memories_first_and_can_be_undone(page, owner, ids):
    page.goto("/?scope=shop")
    press_to_leave(page, "a")
    expect(page.get_by_label("Project").locator("option")).to_have_text(["All projects", "shop"])
    page.get_by_label("Text").fill("How long are database backups kept")
    expect(page.locator(".similar")).to_contain_text(BACKUPS)
    page.get_by_label("Tags").fill("#ops #ci，发布, ops")
    # As if it were pasted and saved before anything could be looked up.
    page.get_by_label("Text").evaluate("(field, text) => field.value = text", FRIDAYS)
    press(page, "Control+Enter")
    expect(page.locator(".similar")).to_contain_text(DEPLOYS)
    assert owner.list()["total"] == 3
    press_to_leave(page, "Control+Enter")
    expect_notice(page, "Added. It disagrees with an older memory")
    added = owner.list()["memories"][0]
    assert (added["content"], added["scope"], added["tags"]) == (FRIDAYS, "shop", ["ops", "ci", "发布"])
    undo(page)
    assert contents(owner.memories()) == [TABS, BACKUPS, DEPLOYS]
    assert [event for event in owner.events() if "query" in event] == []


def test_an_edit_shows_as_a_difference_and_can_be_undone(page, owner, ids):
    page.goto(f"/memory/{ids[BACKUPS]}/edit")
    page.get_by_label("Text").fill(BACKUPS.replace("35", "90"))
    page.get_by_label("Project").select_option(label="All projects")
    page.get_by_label("Why you are changing it").fill("The policy changed")
    save(page)
    expect(page.locator("del")).to_have_text(["35", "shop"])
    expect(page.locator("ins")).to_have_text(["90", "all projects"])
    saved = owner.history(ids[BACKUPS])["versions"][-1]
    assert (saved["scope"], saved["reason"]) == ("global", "The policy changed")
    undo(page)
    assert [owner.get(ids[BACKUPS])[name] for name in ("content", "scope")] == [BACKUPS, "shop"]


def test_going_back_takes_only_what_is_ticked(page, owner, ids):
    owner.update(ids[DEPLOYS], FRIDAYS, pinned=True, scope="global", tags=[])
    page.goto(f"/memory/{ids[DEPLOYS]}")
    click(page, "Go back to this")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Project: all projects shop.*Pinned: yes no", re.S))
    page.get_by_label("Tags:").check()
    click(page, "Go back")
    now = owner.get(ids[DEPLOYS])
    assert (now["content"], now["tags"], now["pinned"], now["scope"]) == (DEPLOYS, ["release"], True, "global")


def test_the_editor_changes_only_what_was_edited(page, owner):
    fields = {"tags": ["a, b"], "expires_at": "7d", "importance": 1 / 3, "reasoning": "\nSo. "}
    before = owner.store("\n  make build\r\n  make test\n", **fields)["memory"]
    page.goto(f"/memory/{before['id']}/edit")
    page.get_by_label("Kind").select_option("decision")
    save(page)
    after = owner.get(before["id"])
    assert {name for name in before if before[name] != after[name]} == {"kind", "version", "updated_at"}
    press_to_leave(page, "e")
    page.get_by_label("Expires").fill("")
    press_to_leave(page, "Control+Enter")
    assert owner.get(before["id"])["expires_at"] is None


@pytest.mark.parametrize("agents_text", [None, "Deploys go out on Mondays."])
def test_an_edit_neither_wipes_an_agents_changes_nor_is_lost(page, store, ids, agents_text):
    page.goto(f"/memory/{ids[DEPLOYS]}/edit")
    page.get_by_label("Text").fill(FRIDAYS)
    changes = {"tags": ["ops"], "importance": 0.9, "expires_at": "7d", "reasoning": "Agreed."}
    agents = store.client("cursor").update(ids[DEPLOYS], agents_text, **changes)
    if agents_text:
        click(page, "Save")
        expect(page.locator("#editor ins")).to_have_text("Mondays")
        assert store.owner.get(ids[DEPLOYS])["content"] == agents_text
    save(page)
    now = store.owner.get(ids[DEPLOYS])
    assert {name for name in now if now[name] != agents[name]} == {"content", "version", "updated_at"}
    assert now["content"] == FRIDAYS


def test_a_draft_outlasts_a_stopped_daemon_and_a_pause(page, owner, ids):
    owner.pause()
    page.goto(f"/memory/{ids[DEPLOYS]}/edit")
    page.get_by_label("Text").fill(FRIDAYS)
    owner.stop()
    try:
        expect(page.get_by_text("memd is not running")).to_be_visible()
        assert page.request.get("/").status == 503
        click(page, "Start memd")
    finally:
        owner.start()
    click(page, "Save")
    expect(page.locator("#editor").get_by_role("alert")).to_contain_text("memd is paused")
    click(page, "Resume")
    save(page)
    assert owner.get(ids[DEPLOYS])["content"] == FRIDAYS


def test_the_keyboard_keeps_its_row_and_ticks(page, owner, ids):
    page.goto("/activity")
    press_to_leave(page, "/")
    expect(page.get_by_label("Search")).to_be_focused()
    press(page, "ArrowDown", "x", "j", "ArrowDown", "k")
    press_to_leave(page, "Enter")
    for key, field, value in [("p", "pinned", True), ("f", "state", "trashed"), ("r", "state", "active")]:
        press(page, key)
        assert owner.get(ids[BACKUPS])[field] == value
    page.go_back()
    expect_outlined(page, BACKUPS)
    press(page, "x", "f")
    expect(page.locator("dialog .text")).to_have_text([TABS, BACKUPS])
    press(page, "Escape")
    expect_outlined(page, BACKUPS)
    assert owner.list()["total"] == 3
    press(page, "f", "Enter")
    expect_outlined(page, DEPLOYS)
    assert contents(owner.memories()) == [DEPLOYS]
    page.go_back()
    expect(page.get_by_role("heading", name="Activity")).to_be_visible()


def test_erasing_takes_only_what_is_as_previewed_and_keeps_the_filter(page, store, ids):
    store.owner.forget(ids.values())
    page.goto("/trash?scope=shop")
    click(page, "Erase all")
    expect(page.get_by_role("dialog")).to_contain_text("Erase 2 memories for good?")
    store.owner.restore(ids[DEPLOYS])
    click(page, "Erase 2 memories")
    expect_notice(page, "Erased 1 memory for good. 1 memory had changed meanwhile, and was left alone.")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    expect(button(page, "Undo")).to_have_count(0)
    assert contents(store.owner.memories({"state": ["active", "trashed"]})) == [TABS, DEPLOYS]


@pytest.mark.parametrize(("path", "key"), [("/", "f"), ("/", "p"), ("/trash", "r")])
def test_no_action_takes_a_memory_that_changed_after_its_preview(page, owner, ids, path, key):
    if path == "/trash":
        owner.forget(ids[TABS])
    page.goto(path)
    press(page, "j", key)
    changed = owner.update(ids[TABS], tags=["new"])
    press(page, "Enter")
    expect_notice(page, "Nothing was done")
    assert owner.get(ids[TABS]) == changed


def test_erasing_leaves_no_trace_of_a_half_typed_search(page, store, ids):
    store.owner.store("The gate code is quokkazebra.")
    page.goto("/?q=quokkaz")
    page.get_by_label("Search").fill("quokkazebra")
    expect(page.locator("mark")).to_have_text("quokkazebra")
    rows(page).first.click()
    click(page, "Erase")
    button(page, "Erase 1 memory").click()
    expect_notice(page, "Erased 1 memory")
    expect(rows(page)).to_have_text([TABS, BACKUPS, DEPLOYS])
    assert store.files_holding(b"quokkaz") == []


def test_a_bulk_action_takes_exactly_what_its_preview_counted(page, store, ids):
    store.multiply("global", 1000)
    store.owner.store("This one has expired.", expires_at="2021-01-01")
    page.goto("/?scope=global")
    click(page, "Forget all")
    store.owner.store("Stored after the preview.")
    store.sql("DELETE FROM memories WHERE id = %s", ids[TABS])
    click(page, "Forget 1,001 memories")
    expect_notice(page, "Moved 1,000 memories to the trash")
    assert contents(store.owner.memories()) == ["Stored after the preview.", BACKUPS, DEPLOYS]


def test_undo_puts_each_memory_back_where_it_was(page, store, ids):
    store.owner.update(ids[TABS], expires_at="2021-01-01")
    store.owner.decay()

    def kept():
        return [[store.owner.get(id)[name] for name in ("state", "expires_at", "pinned")] for id in ids.values()]

    before = kept()
    for path, key in [("/archive", "r"), ("/archive", "f"), ("/", "p"), ("/", "f")]:
        page.goto(path)
        page.get_by_label("Select all").check()
        press(page, key, "Enter")
        assert kept() != before
        undo(page)
        assert kept() == before


def test_a_notice_ends_with_its_truth(page, owner, ids):
    dispute(owner, "a")
    for path, name, reverse in [
        ("/controls", "Pause", owner.resume),
        (f"/memory/{ids[TABS]}", "Forget", lambda: owner.restore(ids[TABS])),
        ("/review", "Keep both", lambda: owner.reopen(owner.conflicts(state="resolved")[0]["id"])),
    ]:
        page.goto(path)
        click(page, name)
        expect(button(page, "Undo")).to_be_visible()
        reverse()
        expect(page.locator("#notice")).to_have_count(0)


def test_a_second_click_does_not_land_on_what_took_the_buttons_place(page, owner, ids):
    dispute(owner, "a", "b")
    page.goto("/review")
    second = button(page, "Keep newer").last
    place = second.bounding_box()
    click_twice(page, button(page, "Keep newer").first)
    assert decisions(owner) == {"b": "update"}
    dispute(owner, "c")
    expect(page.locator(".pair")).to_have_text([re.compile(each) for each in ("No longer open", "in a", "in c")])
    assert button(page, "Keep newer").first.bounding_box() == place
    page.goto(f"/memory/{ids[TABS]}")
    click_twice(page, button(page, "Pin"))
    assert owner.get(ids[TABS])["pinned"]


def test_the_keys_settle_the_outlined_pair_and_never_a_skipped_one(page, owner):
    dispute(owner, "a", "b", "c", "d")
    page.goto("/review")
    expect(page.locator("del")).to_have_text(["30"] * 4)
    expect(page.locator("ins")).to_have_text(["60"] * 4)
    press(page, "j", "j", "n", "o", "b")
    assert decisions(owner) == {"b": "update", "a": "reject"}
    undo(page)
    expect_outlined(page, "in a")
    assert (decisions(owner), owner.list({"scope": "a"})["total"]) == ({"b": "update"}, 2)
    # Nor one that follows a pair which somebody else has settled.
    press(page, "k")
    owner.resolve(owner.conflicts(scope="c")[0]["id"], "append")
    expect_outlined(page, "No longer open")
    press(page, "n")
    assert decisions(owner) == {"b": "update", "c": "append"}


def test_review_has_repeats_and_gone_files_and_decides_in_bulk(page, owner, tmp_path):
    folder = repository(tmp_path / "shop", files={"src/cart.py": "cart = []\n"})
    workspace = Workspace(owner.call, folder)
    scope, text = workspace.project.scope, "The cart is emptied in src/cart.py."
    about = owner.store(text, scope=scope, files=workspace.files_for(scope, text))["memory"]["id"]
    (folder / "src/cart.py").unlink()
    dispute(owner, scope)
    owner.store("Use pnpm, not npm, to install packages.")
    owner.store("Packages are installed with pnpm rather than npm in this repository.")
    page.goto("/review")
    expect(page.locator(".pair > label .chip")).to_have_text(["Conflict", "Likely repeat", "Files gone"])
    page.get_by_label("Select all").check()
    press(page, "n")
    owner.update(owner.conflicts()[0]["old"]["id"], pinned=True)
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you looked")
    assert decisions(owner) == {}
    press(page, "Escape", "n", "Enter")
    expect_notice(page, "Kept the newer of 2 pairs.")
    assert decisions(owner) == {scope: "update", "global": "update"}
    click(page, "Still holds")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert owner.get(about)["files"] == []
    undo(page)
    expect(page.get_by_text("src/cart.py is gone")).to_be_visible()


def test_each_pause_ends_by_itself(page, owner, ids):
    def paused():
        return [(pause["scope"], pause["agent"], pause["mode"]) for pause in owner.call("pause.list")["pauses"]]

    owner.pause("all", scope="shop")
    owner.pause(agent="cursor")
    page.goto("/controls")
    click(page, "Pause")
    expect(page.locator("#state .banner")).to_have_count(3)
    click(page, "Resume")
    assert paused() == [("shop", None, "all"), (None, "cursor", "writes")]
    page.locator(".banner", has_text="in shop").get_by_role("button").click()
    expect_rest(page)
    assert paused() == [(None, "cursor", "writes")]
    undo(page)
    assert paused() == [(None, "cursor", "writes"), ("shop", None, "all")]


def test_exporting_leaves_no_file_behind(page, store, ids):
    page.goto("/controls")
    with page.expect_download() as download:
        click(page, "Download")
    assert download.value.suggested_filename.endswith(".jsonl")
    records = map(json.loads, download.value.path().read_text().splitlines())
    assert {record["content"] for record in records if record.get("type") == "memory"} == set(ids)
    assert list(store.root.glob("export-*")) == []
