"""The pages of `memd ui`, in Chromium."""

import json
import re
import subprocess
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browser import Tab, chromium, serving_ui
from tests.support.daemons import MEMD, contents

DEPLOYS = "Deploys go out on Tuesdays."
BACKUPS = "Database backups are kept for 35 days."
TABS = "Indent with tabs in every Makefile."
MARKUP = """</textarea>"'><img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b> &amp; {{ 7 * 7 }}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def tab(browser, running):
    with serving_ui(running) as site:
        yield Tab(browser, site)


@pytest.fixture
def page(tab, store):
    """A script error, a broken policy or a request to anywhere else fails the test."""
    tab.faults.clear()
    yield tab.page
    # Or the last page would go on reading the next test's store. A blank one would cost Chromium a new process.
    tab.page.goto("/static/icon.svg")
    assert tab.faults == []


@pytest.fixture
def ids(store):
    """Three memories, which a list shows in the order TABS, BACKUPS, DEPLOYS."""
    claude, cursor = store.client("claude"), store.client("cursor")
    stored = [
        claude.store(DEPLOYS, scope="shop", tags=["release"], created_at="2020-01-01"),
        cursor.store(BACKUPS, scope="shop", kind="decision"),
        claude.store(TABS, kind="preference"),
    ]
    return {each["memory"]["content"]: each["memory"]["id"] for each in stored}


def rows(page):
    return page.locator(".rows [data-open]")


def button(page, name):
    return page.get_by_role("button", name=name)


def expect_notice(page, text):
    expect(page.locator("#notice")).to_contain_text(text)
    page.wait_for_load_state()


def press_to_leave(page, key):
    """Waits for the next page's scripts, without which its keys do nothing."""
    with page.expect_event("load"):
        page.keyboard.press(key)


def let_days_pass(store, days):
    store.sql("UPDATE users SET days_used = days_used + %s", days)


def test_the_browser_is_turned_away_until_it_opens_the_file_with_the_token(page, store, ids):
    env = store.env | {"BROWSER": "true"}
    with subprocess.Popen([*MEMD, "ui"], env=env, stdout=subprocess.PIPE, text=True) as ui:
        try:
            _, link = ui.stdout.readline(), ui.stdout.readline().strip()
            (file,) = store.root.glob("ui-*.html")
            origin = link.partition("/enter")[0]
            assert page.goto(origin).status == 403
            expect(page.get_by_role("heading")).to_have_text("This page needs a fresh link")
            page.goto(file.as_uri(), wait_until="commit")
            page.wait_for_url(f"{origin}/")
            expect(rows(page)).to_have_count(3)
            ui.terminate()
            expect(page.get_by_role("alert")).to_contain_text("Run memd ui again")
        finally:
            ui.terminate()


def test_searching_as_you_type_explains_the_rank_and_reinforces_nothing(page, store, ids):
    let_days_pass(store, 20)
    before = store.sql("SELECT * FROM usage ORDER BY memory")
    page.goto("/")
    page.get_by_label("Search").press_sequentially("uesd")
    expect(rows(page)).to_have_text([DEPLOYS])
    page.get_by_label("Search").fill("how long do we keep backups")
    expect(rows(page)).to_have_text([BACKUPS])
    for key in ("ArrowDown", "w"):
        page.keyboard.press(key)
    expect(page.get_by_role("row", name="Close in meaning")).to_be_visible()
    rows(page).click()
    expect(page.get_by_text("No agent has read it lately.")).to_be_visible()
    page.go_back()
    expect(rows(page)).to_have_text([BACKUPS])
    assert store.sql("SELECT * FROM usage ORDER BY memory") == before


def test_each_filter_narrows_the_list(page, owner, ids):
    owner.forget(owner.store("Use the old build server.")["memory"]["id"])
    page.goto("/")
    for name, value, expected in [
        ("scope", "shop", [BACKUPS, DEPLOYS]),
        ("agent", "claude", [TABS, DEPLOYS]),
        ("kind", "decision", [BACKUPS]),
        ("tag", "release", [DEPLOYS]),
        ("since", "7d", [TABS, BACKUPS]),
        ("state", "trashed", ["Use the old build server."]),
    ]:
        page.select_option(f"[name={name}]", value)
        expect(rows(page)).to_have_text(expected)
        page.select_option(f"select[name={name}]", "")
    page.goto("/trash?q=build+server")
    expect(rows(page)).to_have_text(["Use the old build server."])


def test_older_memories_are_a_page_away(page, store, ids):
    store.multiply("global", 49)
    page.goto("/")
    expect(rows(page)).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(rows(page)).to_have_text([BACKUPS, DEPLOYS])


def test_an_edit_shows_as_a_difference_and_can_be_undone(page, owner, ids):
    page.goto(f"/memory/{ids[BACKUPS]}/edit")
    page.get_by_label("Text").fill(BACKUPS.replace("35", "90"))
    page.get_by_label("Tags").fill("storage, audit")
    page.get_by_label("Why you are changing it").fill("The policy changed")
    button(page, "Save").click()
    expect_notice(page, "Saved")
    expect(page.locator("del")).to_have_text(["35", "none"])
    expect(page.locator("ins")).to_have_text(["90", "storage, audit"])
    saved = owner.history(ids[BACKUPS])["versions"][-1]
    assert (saved["content"], saved["reason"]) == (BACKUPS.replace("35", "90"), "The policy changed")
    button(page, "Go back to this").click()
    expect_notice(page, "Went back")
    assert owner.get(ids[BACKUPS])["content"] == BACKUPS


def test_the_editor_changes_only_what_was_edited(page, owner):
    before = owner.store("\n  make build\r\n  make test\n", tags=["a, b"], expires_at="7d")["memory"]
    page.goto(f"/memory/{before['id']}/edit")
    page.get_by_label("Importance").fill("0.9")
    button(page, "Save").click()
    expect_notice(page, "Saved")
    after = owner.get(before["id"])
    assert {name for name in before if before[name] != after[name]} == {"importance", "version", "updated_at"}
    press_to_leave(page, "e")
    page.get_by_label("Expires").fill("")
    press_to_leave(page, "Control+Enter")
    assert owner.get(before["id"])["expires_at"] is None


def test_an_edit_neither_overwrites_an_agents_nor_is_lost(page, store, ids):
    page.goto(f"/memory/{ids[DEPLOYS]}/edit")
    page.get_by_label("Text").fill("Deploys go out on Fridays.")
    store.client("cursor").update(ids[DEPLOYS], "Deploys go out on Mondays.")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    expect(page.get_by_label("Text")).to_have_value("Deploys go out on Fridays.")
    assert store.owner.get(ids[DEPLOYS])["content"] == "Deploys go out on Mondays."
    button(page, "Save").click()
    expect_notice(page, "Saved")
    assert store.owner.get(ids[DEPLOYS])["content"] == "Deploys go out on Fridays."


def test_an_edit_during_a_pause_is_kept_until_the_user_resumes(page, owner, ids):
    owner.pause()
    page.goto(f"/memory/{ids[DEPLOYS]}/edit")
    page.get_by_label("Text").fill("Deploys go out on Fridays.")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert owner.status()["paused"]
    button(page, "Resume and save").click()
    expect_notice(page, "Saved")
    assert owner.get(ids[DEPLOYS])["content"] == "Deploys go out on Fridays."


def test_a_memorys_page_tells_its_reasons_readers_and_fate(page, store, ids):
    decided = store.owner.store("Freeze merges on Mondays.", reasoning="A quiet day first", based_on=[ids[DEPLOYS]])
    page.goto(f"/memory/{decided['memory']['id']}")
    expect(page.get_by_text("A quiet day first")).to_be_visible()
    expect(page.locator("[id^=link-]", has_text=DEPLOYS)).to_contain_text("Based on")
    expect(page.get_by_role("img", name="Strength over days of use")).to_be_visible()
    days = int(re.search(r"after (\d+) more days", page.inner_text("aside"))[1])
    due = [
        decided["memory"]["id"] in store.owner.decay(dry_run=True, after_days=day)["ids"] for day in (days - 1, days)
    ]
    assert due == [False, True]
    store.client("codex").recall("freeze merges")
    expect(page.locator("aside")).to_contain_text("codex once")


def test_pinning_forgetting_and_restoring_from_the_keyboard(page, owner, ids):
    page.goto("/activity")
    press_to_leave(page, "/")
    expect(page.get_by_label("Search")).to_be_focused()
    for key in ("ArrowDown", "j", "ArrowDown", "k"):
        page.keyboard.press(key)
    press_to_leave(page, "Enter")
    for key, field, value in [("p", "pinned", True), ("f", "state", "trashed"), ("r", "state", "active")]:
        press_to_leave(page, key)
        assert owner.get(ids[BACKUPS])[field] == value
    press_to_leave(page, "1")
    for key in "jxjjx":
        page.keyboard.press(key)
    press_to_leave(page, "f")
    expect(rows(page)).to_have_text([TABS, DEPLOYS])
    assert owner.list()["total"] == 3
    press_to_leave(page, "Enter")
    assert contents(owner.memories()) == [BACKUPS]


def test_erasing_what_was_searched_for_leaves_no_trace(page, store, ids):
    store.owner.store("The gate code is quokkazebra.")
    page.goto("/?q=quokkazebra")
    page.get_by_label("Select", exact=True).check()
    button(page, "Erase").click()
    expect(page.get_by_role("heading")).to_have_text("Erase 1 memory for good?")
    button(page, "Erase 1 memory").click()
    expect_notice(page, "Erased 1 memory")
    assert contents(store.owner.memories()) == [TABS, BACKUPS, DEPLOYS]
    assert store.files_holding(b"quokkazebra") == []


def test_conflicts_mark_the_differing_words_and_settle_with_a_key_or_click(page, owner):
    for scope in ("a", "b", "c"):
        for seconds in (30, 60):
            owner.store(f"The request timeout is {seconds} seconds.", scope=scope)
    page.goto("/conflicts")
    expect(page.locator("del")).to_have_text(["30"] * 3)
    expect(page.locator("ins")).to_have_text(["60"] * 3)
    for key in "no":
        expect(page.locator(".conflict").first).to_be_focused()
        press_to_leave(page, key)
    button(page, "Keep both").click()
    expect(page.get_by_text("Nothing to settle")).to_be_visible()
    left = sorted((memory["scope"], memory["content"].split()[-2]) for memory in owner.memories())
    assert left == [("a", "30"), ("a", "60"), ("b", "30"), ("c", "60")]


def test_the_timeline_follows_the_agents_and_replays_a_task(page, store, ids):
    page.goto("/activity")
    page.select_option("[name=agent]", "cursor")
    expect(page.locator(".event")).to_have_text([re.compile(rf"cursor\s+stored\s+{BACKUPS}")])
    cursor = store.client("cursor")
    cursor.recall("when are deploys", task="release")
    expect(page.locator(".event").first).to_contain_text("recalled 1 memory for when are deploys")
    planned = cursor.store("Ship the invoice page next.", task="release", reasoning="It is finished")["memory"]
    store.owner.update(planned["id"], "Ship the search page next.")
    page.get_by_role("link", name="Replay task release").first.click()
    expect(page.locator(".quote")).to_have_text([DEPLOYS, "Ship the invoice page next.", "Ship the search page next."])
    expect(page.get_by_text("Reasoning: It is finished")).to_be_visible()


def test_what_is_fading_can_be_pinned_and_what_has_faded_restored(page, store, ids):
    notes = ["Port 8123 is free.", "The branch is wip/retry."]
    store.owner.store_many({"content": note, "kind": "scratch"} for note in notes)
    page.goto("/fading")
    expect(rows(page)).to_have_text(notes)
    expect(page.locator(".figure")).to_have_text(["10 days left"] * 2)
    page.get_by_label("Select", exact=True).first.check()
    button(page, "Pin").click()
    button(page, "Pin 1 memory").click()
    expect_notice(page, "Pinned 1 memory")
    let_days_pass(store, 10)
    assert store.owner.decay()["count"] == 1
    page.goto("/archive")
    expect(rows(page)).to_have_text(notes[1:])
    button(page, "Restore all").click()
    button(page, "Restore 1 memory").click()
    expect_notice(page, "Restored 1 memory")
    assert store.owner.list()["total"] == 5


def test_a_bulk_action_takes_exactly_what_its_preview_counted(page, store, ids):
    store.multiply("global", 1000)
    page.goto("/?scope=global")
    button(page, "Forget all").click()
    expect(page.get_by_role("heading")).to_have_text("Forget 1,001 memories?")
    store.owner.store("Stored after the preview.")
    store.sql("DELETE FROM memories WHERE id = %s", ids[TABS])
    button(page, "Forget 1,001 memories").click()
    expect_notice(page, "Moved 1,000 memories to the trash")
    assert contents(store.owner.memories()) == ["Stored after the preview.", BACKUPS, DEPLOYS]


def test_pausing_resuming_and_exporting(page, store, ids):
    page.goto("/controls")
    with page.expect_download() as download:
        button(page, "Download").click()
    records = map(json.loads, download.value.path().read_text().splitlines())
    assert {record["content"] for record in records if record.get("type") == "memory"} == set(ids)
    assert list(store.root.glob("export-*")) == []
    button(page, "Pause").click()
    expect(page.get_by_text("Remembering is paused")).to_be_visible()
    assert store.owner.status()["paused"]
    button(page, "Resume").click()
    expect_notice(page, "Resumed")
    assert not store.owner.status()["paused"]


def test_a_page_updates_by_itself_and_keeps_the_users_place(page, store):
    page.goto("/")
    expect(page.get_by_text("No memories yet")).to_be_visible()
    store.client("claude").store(DEPLOYS, scope="shop")
    expect(rows(page)).to_have_text([DEPLOYS])
    for key in "jx":
        page.keyboard.press(key)
    store.client("cursor").store(TABS)
    expect(rows(page)).to_have_text([TABS, DEPLOYS])
    expect(page.locator("[name=agent] option")).to_have_text(["Any agent", "claude", "cursor"])
    expect(page.locator("#to-memories .count")).to_have_text("2")
    expect(page.locator("[data-row]").last).to_be_focused()
    expect(page.locator("[data-row]:has(:checked)")).to_contain_text(DEPLOYS)


def test_a_stopped_daemon_stays_stopped_until_it_is_started_from_the_page(page, owner):
    owner.store(DEPLOYS)
    page.goto("/")
    owner.stop()
    try:
        expect(page.get_by_text("memd is not running")).to_be_visible()
        assert page.reload().status == 503
        button(page, "Start memd").click()
        expect(rows(page)).to_have_text([DEPLOYS])
    finally:
        owner.start()


def test_markup_is_shown_as_text_on_every_page(page, store):
    agent = store.client(MARKUP)
    fields = dict.fromkeys(("scope", "reasoning", "task", "session", "subject"), MARKUP)
    fields |= {"tags": [MARKUP], "metadata": {MARKUP: MARKUP}, "expires_at": "1d"}
    page.goto("/")
    older = agent.store(f"The timeout is 30 seconds. {MARKUP}", **fields)["memory"]["id"]
    agent.update(older, importance=0.9, reason=MARKUP)
    agent.store(f"The timeout is 60 seconds. {MARKUP}", **fields)
    agent.recall(MARKUP, task=MARKUP)

    def check():
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main").locator("img, script, b")).to_have_count(0)

    check()
    search, replay = (f"{path}={quote(MARKUP)}" for path in ("/?q", "/replay?task"))
    for path in (f"/memory/{older}", f"/memory/{older}/edit", "/conflicts", "/activity", "/fading", replay, search):
        page.goto(path)
        check()
    expect(page.get_by_label("Search")).to_have_value(MARKUP)
    page.get_by_label("Select all").check()
    press_to_leave(page, "f")
    check()


def test_the_policy_would_stop_a_script_that_got_in(page, tab):
    page.goto("/")
    with page.expect_console_message(lambda message: "inline script" in message.text):
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in tab.faults.pop()


def test_empty_pages_say_what_would_be_there(page):
    for path, title in [
        ("/?q=anything", "Nothing matches"),
        ("/activity", "No activity"),
        ("/replay", "Name a task or session"),
        ("/fading", "Nothing is about to fade"),
        ("/archive", "The archive is empty"),
        ("/trash", "The trash is empty"),
    ]:
        assert title in page.request.get(path).text()


def test_the_theme_follows_the_system_and_long_text_fits_a_narrow_window(page, owner):
    long_word = "/very/long" * 30
    for seconds in (30, 60):
        memory = owner.store(f"The timeout is {seconds} seconds in {long_word}", scope=long_word, task=long_word)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("/?q=timeout", f"/memory/{memory['memory']['id']}", "/conflicts", "/activity", "/controls"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)
