"""The live page in Chromium, over rehearsed vehicles that run the real cores."""

import http.server
import math
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from support.console import MARKUP, TOKEN, a_find, a_run, small_mission, tab
from support.graph import wait_until

from uav_search.console.tiles import open_tiles
from uav_search.events.core import Health, Level, Notice
from uav_search.events.search import BeliefMap, FindStatus
from uav_search.events.sensing import Finds
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.run_folder import create_run_folder
from uav_search.mission.fleet_size import with_fleet_size

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")


def watch(page, station, phase="searching"):
    station.fly_to(phase)
    page.goto(f"{station.url}#token={TOKEN}")
    expect(page.locator("#connection")).to_have_text("Live")


def card(page, name):
    return page.locator(f".vehicle[data-name={name}]")


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def on_screen(page, east_m, north_m):
    """By the heat map's corners, which are those of the 150 m by 90 m grid."""
    box = page.locator("#map .heat").bounding_box()
    return box["x"] + box["width"] * east_m / 150, box["y"] + box["height"] * (1 - north_m / 90)


@contextmanager
def other_site():
    """A web site of the test's own. It gives its address, and a list of the paths it was asked for."""
    paths = []

    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", paths
        finally:
            server.shutdown()


def test_things_are_drawn_where_they_are_and_nothing_comes_from_elsewhere(page, station):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    station.fly_to("searching")
    station.fly(8)
    south_east = BeliefMap(0, np.eye(15, dtype=np.float32)[4].reshape(3, 5))
    station.hear("uav1", south_east, Finds(0, (a_find(),)))
    station.hear("uav2", south_east)
    watch(page, station)

    for index, vehicle in enumerate(station.rehearsal.vehicles.values()):
        drawn = centre(page.locator(".aircraft").nth(index))
        assert drawn == pytest.approx(on_screen(page, *vehicle.aircraft.position_m[:2]), abs=10)
    page.get_by_role("button", name="Planner").click()
    rgba = page.locator("#map .heat").evaluate("(heat) => [...heat.getContext('2d').getImageData(0, 0, 5, 3).data]")
    assert np.argmin(rgba[1::4]) == 14  # the bottom right pixel is the reddest
    expect(card(page, "uav2")).to_contain_text("Height37 m")
    expect(card(page, "uav2")).to_contain_text("SensorOn")

    page.context.grant_permissions(["clipboard-read"])
    page.locator(".find", has_text="uav1-A").get_by_title("Copy latitude and longitude").click()
    assert page.evaluate("navigator.clipboard.readText()") == "47.398372, 8.546919"
    assert page.url == station.url  # the token has left the address bar
    assert all(url.startswith((station.url, "data:")) and TOKEN not in url for url in asked)


def test_a_dangerous_button_needs_a_deliberate_second_press(page, station):
    watch(page, station)
    page.locator("#commands [value=land]").dblclick()
    page.keyboard.press("Escape")
    page.locator("#commands [value=land]").click()
    expect(page.locator("#ask-title")).to_have_text("Land uav1, uav2?")
    page.keyboard.press("Enter")  # Cancel has the focus
    expect(page.locator("#ask")).to_be_hidden()

    card(page, "uav2").get_by_role("button", name="Pause").click()
    expect(page.locator("#replies .ok")).to_contain_text("Pause uav2: accepted")
    assert station.commands == [("uav2", "pause")]
    station.fly(1)
    expect(page.locator(".phase")).to_have_text(["Searching", "Holding"])
    page.locator("#commands [value=resume]").click()
    page.get_by_role("button", name="Resume 1 vehicle").click()
    expect(page.locator("#replies")).to_contain_text("Resume uav2: accepted")

    page.locator("#commands [value=return]").click()
    page.get_by_role("button", name="Return 2 vehicles").click()
    expect(page.locator("#replies")).to_contain_text("Return uav1, uav2: accepted")
    station.fly_to("landed")
    expect(page.locator(".phase")).to_have_text(["Landed", "Landed"])
    expect(page.locator("#commands button:enabled")).to_have_count(0)


def test_start_is_offered_on_the_ground_and_a_refusal_gives_its_reason(page, station):
    watch(page, station, "waiting")
    expect(page.locator("#commands button:enabled")).to_have_text(["Start"])
    page.locator("#commands [value=start]").click()
    page.get_by_role("button", name="Start 2 vehicles").click()
    expect(page.locator("#replies .error")).to_contain_text("not accepted")
    assert station.commands == [("uav1", "start"), ("uav2", "start")]


def test_a_verdict_and_a_clue_reach_the_vehicles(page, station):
    station.fly(until=lambda: any(find.confident for find in station.ground.picture.finds.finds.values()))
    watch(page, station)
    page.locator(".find").first.get_by_role("button", name="Confirm").click()
    page.locator("#ask-yes").click()
    expect(page.locator("#replies .ok")).to_contain_text("confirmed: every vehicle has it")
    station.fly(1)
    expect(page.locator(".find[data-status=confirmed]")).to_have_count(1)
    assert station.orders[0].status is FindStatus.CONFIRMED

    station.unheard.add("uav2")
    page.get_by_role("button", name="Add a clue").click()
    page.mouse.click(*on_screen(page, 20, 30))
    expect(page.locator("[name=position]")).not_to_have_value("")
    page.locator("#clue").get_by_label("Minutes ago").fill("5")
    page.get_by_role("button", name="Send to the fleet").click()
    expect(page.locator("#replies .warn")).to_contain_text("not yet acknowledged by uav2")
    clue = station.orders[1]
    assert (clue.east_m, clue.north_m, clue.radius_m, clue.age_s) == pytest.approx((20, 30, 50, 300), abs=1)
    station.unheard.clear()
    station.fly(2)
    expect(page.locator("#replies")).to_contain_text("Clue: noted, but lawnmower does not steer by clues")


def test_stale_data_looks_stale_and_a_silent_vehicle_can_still_be_called_home(page, station):
    watch(page, station)
    expect(page.locator(".stale, #alerts li")).to_have_count(0)
    station.unheard.add("uav2")
    station.fly(20)
    expect(page.locator("#alerts .error")).to_contain_text("uav2: not heard for 2")
    expect(page.locator(".vehicle.stale .phase")).to_have_text("No contact")
    expect(page.locator(".aircraft.stale")).to_contain_text("uav2 · 2")
    card(page, "uav2").get_by_role("button", name="Return").click()
    page.locator("#ask-yes").click()
    expect(page.locator("#replies .error")).to_contain_text("out of reach")

    station.hear("fleet", Health(0, "recorder", Level.WARN, "not recording"))
    expect(page.locator("#alerts .warn")).to_have_text("not recording")

    page.get_by_role("button", name="Planner").click()
    station.silent_s = 100
    expect(page.locator("#connection")).to_have_text("No vehicle heard")
    expect(page.locator("#map .heat.stale")).to_have_count(1)


def test_the_page_shows_an_outage_and_picks_up_a_restarted_server(page, station, tmp_path):
    watch(page, station)
    station.stop()
    expect(page.locator("#outage")).to_contain_text("No contact")
    expect(page.locator(".vehicle.stale")).to_have_count(2)
    expect(page.locator("#commands button:enabled")).to_have_count(0)
    station.start()
    station.fly(2)
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#outage")).to_be_hidden()
    page.locator("#commands [value=pause]").click()
    expect(page.locator("#replies .ok")).to_contain_text("accepted")

    station.stop()
    mission = small_mission(name="another search")
    station.folder = create_run_folder(tmp_path, mission, a_run(mission))
    station.start()
    expect(page.locator("h1")).to_have_text("another search")


def add_clue(page, position, **fields):
    page.get_by_role("button", name="Add a clue").click()
    for name, value in {"position": position, **fields}.items():
        page.locator(f"#clue [name={name}]").fill(str(value))
    page.get_by_role("button", name="Send to the fleet").click()


def test_a_restart_keeps_the_picture_a_silent_vehicle_and_the_clue_that_waits_for_it(page, station):
    watch(page, station)
    station.fly(15)
    station.unheard.add("uav2")
    station.fly(10)
    add_clue(page, "47.3984, 8.5462", minutes=1)
    expect(page.locator("#replies .warn")).to_contain_text("not yet acknowledged by uav2")
    station.fly(1)
    before = station.shown()
    station.stop()
    station.start()
    after = station.shown()
    for section in ("clues", "finds"):
        assert after["latest"][section].keys() == before["latest"][section].keys() != set()
    assert after["latest"]["fleet"]["coverage"] == before["latest"]["fleet"]["coverage"]
    assert before["latest"]["fleet"]["coverage"]["looked_at"] > 0.3
    assert after["appended"]["track/uav2"][-1][:2] == pytest.approx(before["appended"]["track/uav2"][-1][:2], abs=10)

    page.reload()
    lines = sorted(before["appended"]["log"], key=lambda line: line["time_s"])
    expect(page.locator("#log li")).to_contain_text([line["text"] for line in reversed(lines)])
    expect(page.locator("#alerts .error")).to_contain_text("uav2: not heard for 1")
    expect(card(page, "uav2")).to_contain_text("Last known: searching")
    expect(card(page, "uav2")).to_contain_text(f"{before['latest']['battery']['uav2']['remaining']:.0%}")
    expect(page.locator("#replies .warn")).to_contain_text("not yet acknowledged by uav2")
    page.locator("#commands [value=return]").click()
    expect(page.locator("#ask-title")).to_have_text("Return uav1, uav2?")
    page.keyboard.press("Escape")
    station.unheard.clear()
    station.fly(2)
    expect(page.locator("#replies .warn", has_text="not yet")).to_have_count(0)
    assert len({order.order_id for order in station.orders}) == 1
    assert station.orders[-1].age_s == pytest.approx(63, abs=1.1)


def test_a_vehicle_that_was_never_heard_is_called_home_with_the_rest(page, station):
    station.unheard.add("uav2")
    watch(page, station)
    page.locator("#commands [value=return]").click()
    expect(page.locator("#ask-title")).to_have_text("Return uav1, uav2?")


def test_a_clue_far_from_the_area_is_questioned_or_refused(page, station):
    watch(page, station)
    add_clue(page, "47.4884, 8.5462")
    expect(page.locator("#clue output")).to_contain_text("It is 10.0 km from the area")
    page.locator("#clue [name=cancel]").click()
    # Someone who has walked for hours may have come that far.
    for answer in ("#ask-no", "#ask-yes"):
        assert station.orders == []
        add_clue(page, "47.4884, 8.5462", minutes=240, speed=1)
        expect(page.locator("#ask-effect")).to_have_text("It is 10.0 km from the area.")
        page.locator(answer).click()
        if answer == "#ask-no":
            page.locator("#clue [name=cancel]").click()
    expect(page.locator(".clue")).to_have_count(1)


def test_the_end_of_a_search_shows_its_result_and_a_late_verdict_is_saved(page, open_station):
    station = open_station(small_mission(duration_s=20))
    watch(page, station)
    expect(page.locator("#result")).to_be_hidden()
    station.fly_to("landed")
    expect(page.locator("#result h2")).to_have_text("1 possible find, not yet confirmed")
    station.stop()
    station.start(ended=True)
    page.reload()
    expect(page.locator("#connection")).to_have_text("Ended")
    expect(page.locator("#result")).to_contain_text("uav1, uav2 landed after 20 s of search")
    expect(page.locator(".phase")).to_have_text(["Landed", "Landed"])
    expect(page.locator("#commands button:enabled, #alerts li")).to_have_count(0)

    page.get_by_role("button", name="Confirm").click()
    page.locator("#ask-yes").click()
    expect(page.locator("#replies .ok")).to_have_text("Find 1 confirmed: saved")
    expect(page.locator("#result h2")).to_have_text("Found: 1 confirmed find")
    with page.expect_download() as download:
        page.get_by_role("link", name="finds.gpx").click()
    assert "<type>confirmed</type>" in download.value.path().read_text()
    assert "Found: 1 confirmed find" in (station.folder.path / "report.html").read_text()
    with page.expect_popup() as debrief:
        page.get_by_role("link", name="Open the debrief").click()
    expect(debrief.value.locator("#result h2")).to_have_text("Found: 1 confirmed find")
    expect(debrief.value.locator(".phase")).to_have_text(["Landed", "Landed"])


def test_text_from_anywhere_stays_text(page, open_station):
    station = open_station(small_mission(name=MARKUP))
    watch(page, station)
    station.hear(
        "uav1",
        Notice(1e6, Level.ERROR, MARKUP),
        Health(0, MARKUP, Level.WARN, MARKUP),
        FlightStatus(0, Phase.SEARCHING, MARKUP),
        Finds(0, (a_find(id=MARKUP, mgrs=MARKUP, vehicles=(MARKUP,)), a_find(id="__proto__", east_m=10.0))),
    )
    for place in ("h1", "#log", "#alerts", ".vehicle[data-name=uav1] .reason", "#finds"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("#finds")).to_contain_text("__proto__")
    page.locator(".find", has_text=MARKUP).get_by_role("button", name="Reject").click()
    expect(page.locator("#ask-title")).to_contain_text(MARKUP)
    assert page.evaluate("window.injected") is None
    assert page.locator("img[src=x]").count() == 0


def test_another_site_in_the_same_browser_cannot_command_read_or_frame(page, station):
    watch(page, station)
    other = page.context.new_page()
    with other_site() as (address, _):
        other.goto(address)
        # Even with the token.
        outcomes = other.evaluate(
            """async ([url, token]) => {
              const body = JSON.stringify({command: "land", vehicles: ["uav1"]});
              const headers = {Authorization: `Bearer ${token}`};
              const frame = Object.assign(document.createElement("iframe"), {src: `${url}#token=${token}`});
              await new Promise((resolve) => { frame.onload = resolve; document.body.append(frame); });
              const tries = await Promise.allSettled([
                fetch(`${url}api/command`, {method: "POST", body, headers}),
                fetch(`${url}api/command`, {method: "POST", body, headers, mode: "no-cors", credentials: "include"}),
                fetch(`${url}api/changes`, {headers}),
              ]);
              return tries.map(({status}) => status);
            }""",
            [station.url, TOKEN],
        )
    assert outcomes == ["rejected"] * 3
    assert other.frames[1].locator("#commands").count() == 0
    assert other.goto(f"http://rebound.test:{station.port}/#token={TOKEN}").status == 403
    assert station.commands == []


def test_without_the_token_the_page_says_where_to_get_it(page, station):
    page.goto(station.url)
    expect(page.locator("#outage")).to_contain_text("Open the link that uav-search watch printed")
    page.goto(f"{station.url}#token={TOKEN}")
    expect(page.locator(".phase")).to_have_text(["Not heard yet"] * 2)
    misled = page.context.new_page()
    misled.goto(f"{station.url}#token=wrong")
    expect(misled.locator("#outage")).to_contain_text("Open the link")
    page.reload()
    expect(page.locator(".phase")).to_have_text(["Not heard yet"] * 2)


def test_a_tile_address_is_asked_for_the_tiles_under_the_area(page, open_station):
    with other_site() as (address, paths):
        station = open_station(small_mission(), open_tiles(address + "/{z}/{x}/{y}.png"))
        watch(page, station)
        latitude_deg, longitude_deg = station.mission.site.frame.to_wgs84(75, 45)
        x = (longitude_deg + 180) / 360
        y = (1 - math.log(math.tan(math.radians(45 + latitude_deg / 2))) / math.pi) / 2
        under_the_middle = f"/19/{int(x * 2**19)}/{int(y * 2**19)}.png"
        wait_until(lambda: under_the_middle in paths, under_the_middle)


@pytest.mark.parametrize("size", [(1366, 768), (1024, 768), (820, 1180)], ids=str)
def test_eight_vehicles_fit_a_laptop_and_a_tablet(browser, open_station, size):
    station = open_station(with_fleet_size(small_mission(name="a long name " * 15, area={"rows": 3, "cols": 8}), 8))
    with tab(browser, viewport={"width": size[0], "height": size[1]}, has_touch=size[0] < 1200) as page:
        watch(page, station, "waiting")
        card(page, "uav1").locator("summary").click()
        spilling = page.evaluate(
            """[document.documentElement, ...document.querySelectorAll("header, .vehicle, .actions, #tools")]
                 .filter((node) => node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 1)
                 .map((node) => node.id || node.className || node.tagName)"""
        )
        assert spilling == []
        assert min(page.locator("#map").bounding_box()[side] for side in ("width", "height")) > 400
        assert page.locator("#commands [value=land]").bounding_box()["height"] >= (44 if size[0] < 1200 else 40)


def test_three_vehicles_are_all_in_view_on_a_tablet_either_way_up(browser, open_station):
    station = open_station(with_fleet_size(small_mission(), 3))
    for width, height in [(1024, 768), (1180, 700), (768, 1024)]:
        with tab(browser, viewport={"width": width, "height": height}, has_touch=True) as page:
            watch(page, station)
            expect(card(page, "uav3")).to_be_in_viewport(ratio=1)
