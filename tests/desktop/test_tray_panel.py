"""The tray on a real panel, clicked with the mouse."""

import json
import time

import pytest

from memd import Paused, lock
from tests.support.daemons import contents, wait_for
from tests.support.desktop import Desktop

ODD = "Call get_user_by_id & <b>never</b>\nthe __raw__ query."


@pytest.fixture
def desktop(tmp_path):
    with Desktop(tmp_path / "R&D") as desktop:
        yield desktop


def test_pause_forget_undo_and_export_by_mouse(store, owner, desktop):
    owner.store("The office is in Lisbon.", created_at="2020-01-01")
    owner.store("Deploys go out on Tuesdays.", scope="shop")
    owner.store(ODD)
    desktop.collect_notifications()
    # As at login, the panel comes after the tray.
    tray = desktop.start_tray(store, "--wait", "60")
    desktop.start_panel()

    desktop.click("Pause", "Writes for 1 hour")
    (pause,) = wait_for(lambda: owner.status()["pauses"])
    assert pause["mode"] == "writes" and pause["until"]
    with pytest.raises(Paused):
        owner.store("This is not kept.")
    wait_for(lambda: desktop.tooltip() == "memd: paused")
    owner.resume()
    wait_for(lambda: desktop.tooltip() == "memd: running")

    desktop.click("Forget", "The last 15 minutes (2 memories)")
    wait_for(lambda: contents(owner.memories()) == ["The office is in Lisbon."])
    desktop.click("Undo: restore 2 memories")
    wait_for(lambda: "Undo: restore 2 memories" not in desktop.labels())
    assert owner.list()["total"] == 3

    # A memory that arrives meanwhile does not move the rows under the pointer.
    wait_for(lambda: "The last hour (2 memories)" in desktop.labels("Forget"))
    wait_for(lambda: desktop.labels()[0] == "Running: 3 memories")
    desktop.point_at("Forget", " ".join(ODD.split()))
    owner.store("Tabs are four spaces wide.")
    # Long enough for a tray that did not hold still to show it.
    time.sleep(1.5)
    assert desktop.labels()[0] == "Running: 3 memories"
    assert "Tabs are four spaces wide." not in desktop.labels("Forget")
    desktop.xdotool("click", 1)
    wait_for(lambda: "Tabs are four spaces wide." in desktop.labels("Forget"))
    wait_for(lambda: contents(owner.memories({"state": "trashed"})) == [ODD])

    wait_for(lambda: "Undo: restore 1 memory" in desktop.labels())
    desktop.click("Export")
    body = wait_for(lambda: dict(desktop.notifications).get("Exported 4 memories"))
    (export,) = (desktop.home / "Downloads").iterdir()
    assert body == str(export).replace("&", "&amp;")
    assert ODD in [json.loads(line).get("content") for line in export.read_text().splitlines()]

    desktop.click("Quit")
    assert tray.wait(60) == 0
    assert all(line.startswith("Waiting") for line in tray.stderr)
    assert lock.holder(store.home.lock)


def test_it_outlives_the_daemon_and_the_panel(own, desktop):
    panel = desktop.start_panel()
    desktop.start_tray(own, "--wait", "60")
    wait_for(lambda: desktop.labels()[0] == "Running: 0 memories")
    second = desktop.start_tray(own)
    assert second.wait(60) == 1 and "in the tray already" in second.stderr.read()

    own.owner.stop()
    wait_for(lambda: desktop.labels() == ["Stopped", "Start", "Quit"])
    desktop.end(panel)
    wait_for(lambda: not desktop.tray_name())
    desktop.start_panel()
    assert desktop.tooltip() == "memd: stopped"
    assert lock.holder(own.home.lock) is None

    desktop.click("Start")
    wait_for(lambda: desktop.labels()[0] == "Running: 0 memories")


def test_without_a_panel_it_says_what_to_do(store, desktop):
    tray = desktop.start_tray(store, "--wait", "0.5")
    assert tray.stderr.readline().startswith("Waiting up to 0.5 seconds")
    assert tray.wait(60) == 1 and "AppIndicator extension" in tray.stderr.read()
