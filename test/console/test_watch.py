"""`uav-search watch` beside the real graph, in Chromium."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
import yaml
from support.commands import UAV_SEARCH, summary_in, write_mission
from support.console import small_mission
from support.graph import PATIENCE_S, running_graph, wait_until

from uav_search.console.listening import listen
from uav_search.formats.ros.topics import TOPICS, Qos
from uav_search.formats.run_folder import Run, create_run_folder
from uav_search.nodes.network import simulation_environment
from uav_search.nodes.rviz import RVIZ_CONFIG, rviz_config

pytestmark = pytest.mark.xdist_group("ports")

MISSION = {
    "area": {"rows": 2, "cols": 3},
    "flight": {"height_m": 8},
    "planner": {"name": "lawnmower"},
    "game": {"payoffs": "paper", "strategy": "always-cooperate"},
    "simulation": {"speed": 3, "targets": {"world": "still", "count": 1, "start": {"east_m": 45, "north_m": 15}}},
}


@contextmanager
def watching(tmp_path, *arguments):
    """The process, and a function that waits for the link it prints."""
    log = tmp_path / "watch.log"
    command = [*UAV_SEARCH, "watch", *map(str, arguments)]
    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path)}
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, env=environment) as process:

        def printed():
            assert process.poll() is None, log.read_text()
            return [word for word in log.read_text().split() if word.startswith("http://")]

        try:
            yield process, lambda: wait_until(printed, "the link")[0]
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
    assert "Traceback" not in log.read_text(), log.read_text()


def test_an_operator_watches_confirms_a_find_and_brings_the_fleet_home(tmp_path, page):
    pytest.importorskip("rclpy")
    pytest.importorskip("aiohttp")
    from playwright.sync_api import expect

    mission = write_mission(tmp_path, **MISSION)
    with running_graph(tmp_path, mission) as graph:
        with watching(tmp_path, "--port", 0) as (first, link):
            page.goto(link())
            (address,) = [c.laddr for c in psutil.Process(first.pid).net_connections() if c.status == "LISTEN"]
            assert address.ip == "127.0.0.1"
            graph.wait_for("uav2", "searching", slots=2)
            expect(page.locator(".phase")).to_have_text(["Searching", "Searching"])
            page.locator(".find").first.get_by_role("button", name="Confirm").click()
            page.locator("#ask-yes").click()
            expect(page.locator("#replies .ok")).to_contain_text("every vehicle has it")
            expect(page.locator(".find[data-status=confirmed]")).to_have_count(1)

            # A frozen server, with all its subscriptions still matched, and then a killed one.
            first.send_signal(signal.SIGSTOP)
            expect(page.locator("#outage")).to_contain_text("No contact")
            graph.wait_for("uav1", "searching", slots=graph.vehicle("uav1")["slots"] + 6)
            looked_at = page.locator("#looked-at").inner_text()
            first.kill()

        with watching(tmp_path, mission, "--port", address.port) as (second, _):
            expect(page.locator("#connection")).to_have_text("Live")
            expect(page.locator(".find[data-status=confirmed]")).to_have_count(1)
            assert int(page.locator("#looked-at").inner_text()[:-1]) >= int(looked_at[:-1]) > 0
            # The fleet's button asks only the vehicles that have been heard so far.
            for card in page.locator(":not(#commands) > [value=return]").all():
                expect(card).to_be_enabled()
            page.locator("#commands [value=return]").click()
            page.get_by_role("button", name="Return 2 vehicles").click()
            expect(page.locator(".phase")).to_have_text(["Landed", "Landed"], timeout=180_000)
            assert graph.finish() == 0
            expect(page.locator("#connection")).to_have_text("Ended")
            page.reload()
            expect(page.locator("#result h2")).to_contain_text("Found: 1 confirmed find")
        assert second.returncode == 0
    assert {vehicle["reason"] for vehicle in summary_in(graph.folder)["vehicles"].values()} == {
        "the operator asked to return"
    }
    assert '"confirmed"' in (graph.folder / "finds.geojson").read_text()


def test_the_page_of_a_run_serves_a_tablet_outlives_ctrl_c_and_makes_way_for_the_next(tmp_path, page, monkeypatch):
    pytest.importorskip("rclpy")
    pytest.importorskip("aiohttp")
    from playwright.sync_api import expect

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    mission = write_mission(tmp_path, **MISSION, vehicles=[{"name": "uav1"}])
    with running_graph(tmp_path, mission, "--watch", "--host", "localhost", "--port", 0) as graph:
        link = wait_until(lambda: re.search(r"http://localhost:(\d+)/\S+", graph.output), "the link")
        page.goto(link[0].replace("localhost", "127.0.0.1"))
        expect(page.locator(".find[data-status=unconfirmed]")).to_have_count(1)
        graph.process.send_signal(signal.SIGINT)
        assert graph.process.wait(PATIENCE_S) == 1
    page.reload()
    expect(page.locator("#connection")).to_have_text("Ended")
    lingering = psutil.Process(int((tmp_path / f"uav_search/console-{link[1]}.pid").read_text().split()[0]))
    try:
        expect(page.locator("#result h2")).to_have_text("1 possible find, not yet confirmed")
        expect(page.locator("#result .error", has_text="uav1 not known to have landed")).to_have_count(1)
        expect(page.get_by_role("link", name="Open the debrief")).to_be_visible()
        page.get_by_role("button", name="Confirm").click()
        page.locator("#ask-yes").click()
        expect(page.locator("#replies .ok")).to_contain_text("saved")
        assert '"confirmed"' in (graph.folder / "finds.geojson").read_text()
        listen("127.0.0.1", int(link[1]), tmp_path / "uav_search").close()
    finally:
        with suppress(psutil.NoSuchProcess):
            lingering.kill()


@contextmanager
def lone_recorder(folder, name):
    """The least that counts as a run in progress."""
    run = Run(vehicles=("uav1", "uav2"), started_unix_s=time.time())
    path = create_run_folder(folder, small_mission(name=name), run).path
    command = [sys.executable, "-m", "uav_search.nodes", "recorder", path, "fleet"]
    with subprocess.Popen(command, env={**os.environ, **simulation_environment()}) as recorder:
        try:
            yield
        finally:
            recorder.kill()


def test_a_bare_watch_waits_for_a_run_and_moves_on_to_the_next(tmp_path, page):
    pytest.importorskip("rclpy")
    pytest.importorskip("aiohttp")
    from playwright.sync_api import expect

    with watching(tmp_path) as (_, link):
        wait_until(lambda: "Waiting for a run" in (tmp_path / "watch.log").read_text(), "watch to start")
        with lone_recorder(tmp_path / "first", "morning"):
            page.goto(link())
            expect(page.locator("h1")).to_have_text("morning")
            expect(page.locator("#simulated")).to_be_visible()
        with lone_recorder(tmp_path / "second", "evening"):
            expect(page.locator("h1")).to_have_text("evening")


def displays_in(group):
    for display in group["Displays"]:
        yield from displays_in(display) if "Displays" in display else [display]


@pytest.mark.parametrize("names", [None, ["no", "hawk", "uav1"]])
def test_rviz_reads_topics_that_exist_in_a_way_that_matches_their_publishers(names):
    text = rviz_config(small_mission(vehicles=[{"name": name} for name in names])) if names else RVIZ_CONFIG.read_text()
    names = names or ["uav1", "uav2"]
    manager = yaml.safe_load(text)["Visualization Manager"]
    topics = {topic.path(name): topic for topic in TOPICS for name in names}
    for display in displays_in(manager):
        topic = topics[display["Topic"]["Value"]]
        assert display["Class"].partition("/")[2] == topic.type_name.partition("/")[2].replace("OccupancyGrid", "Map")
        assert (display["Topic"]["Durability Policy"] == "Transient Local") == (topic.qos in (Qos.LATEST, Qos.HISTORY))
    assert [group["Name"] for group in manager["Displays"] if "Displays" in group] == names
    assert {f"/{name}/odom" for name in names} <= {display["Topic"]["Value"] for display in displays_in(manager)}
