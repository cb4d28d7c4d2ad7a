"""The debrief: its words and numbers, and the page opened from disk, on a phone and on paper."""

import shutil
import subprocess
from pathlib import Path

import lxml.html
import pytest
from support.commands import summary_in, uav_search
from support.console import EARLIER_MGRS, MARKUP, a_find, a_run, record_flight, small_mission, tab

from uav_search.console.replay import Replay
from uav_search.console.report import describe_flight, write_report
from uav_search.console.tally import FleetTally
from uav_search.events.core import Level, Notice
from uav_search.events.fleet import Round, Sensing
from uav_search.events.search import FindStatus
from uav_search.events.sensing import Finds
from uav_search.events.simulation import Mishap, MishapKind
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.incident.opening import read_incident
from uav_search.formats.logbook import Logbook
from uav_search.formats.record import read_record
from uav_search.formats.run_folder import Run, RunFolder, create_run_folder

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

FAULTS = Path(__file__).parents[2] / "config/faults.yaml"


def log_events(path, events, mission=None, run=None):
    mission = mission or small_mission()
    run = run or a_run(mission)
    logbook = Logbook(create_run_folder(path, mission, run), mission, run, print)
    for vehicle, event in events:
        logbook.add(vehicle, event, event.time_s)
    logbook.close()


def words_in(report, xpath):
    return [" ".join(node.text_content().split()) for node in lxml.html.parse(report).xpath(xpath)]


def test_the_debrief_agrees_with_the_summary(flight):
    content, summary = describe_flight(read_record(flight.folder)), summary_in(flight.folder)
    for vehicle in content["vehicles"]:
        assert vehicle["searching_s"] == pytest.approx(60, abs=0.5)
        assert vehicle["battery"][-1][1] == pytest.approx(summary["vehicles"][vehicle["name"]]["battery"], abs=0.011)
    ((_, counts, _),) = content["pairs"]
    assert counts["CC"] == summary["rounds"]["CC"] > 10
    assert words_in(flight.report, "//*[@id='find-list']/h2") == [f"{summary['finds']} finds"]


def test_energy_and_rounds_are_counted_by_hand():
    tally = FleetTally(small_mission(game={"flight_power_w": 360, "payload_power_w": 30, "radio_power_w": 6}))
    for at_s, event in [
        (0, Sensing(0, True)),
        (10, FlightStatus(0, Phase.CLIMBING, airborne=True)),
        (20, FlightStatus(0, Phase.SEARCHING, airborne=True)),
        (120, Sensing(0, False)),
        (124, Round(0, 1, "uav1", "D", "C")),
        (128, Round(0, 2, "uav1", "D", "C", rest=True)),
        (132, Round(0, 3, "uav1", "C", None)),
        (420, FlightStatus(0, Phase.RETURNING, airborne=True)),
        (510, FlightStatus(0, Phase.LANDED)),
    ]:
        tally.add("uav2", event, at_s)
    (vehicle,) = tally.vehicles()
    assert (vehicle["flight_wh"], vehicle["sensing_wh"], vehicle["saved_wh"]) == (50, 1, 3)
    assert tally.rounds() == {("uav2", "uav1"): [(124, "DC"), (128, "rest"), (132, "unknown")]}


def test_one_vehicles_record_counts_the_ground_its_peer_shared(flight, tmp_path):
    record_flight(tmp_path, recorded=("uav1",))
    alone, both = (describe_flight(read_record(folder)) for folder in (tmp_path, flight.folder))
    for name, points in both["progress"].items():
        assert alone["progress"][name][-1][1] == pytest.approx(points[-1][1], abs=0.03)
    assert "uav2 not in this record" in [remark.text for remark in alone["outcome"].flights]


def test_the_replay_runs_on_through_a_clock_step_and_keeps_the_best_thumbnails(tmp_path):
    events = []
    for index, start_s in enumerate([1e9, 1.8e9, 1.7e9]):
        find = a_find(id=str(index), confidence=(0.9, 0.2, 0.8)[index], thumbnail_jpeg=bytes(1_000_000))
        events += [Finds(start_s, (find,)), *(FlightStatus(start_s + second, Phase.SEARCHING) for second in range(11))]
    run = Run(vehicles=("uav1",), autopilot="external", started_unix_s=1e9)
    log_events(tmp_path, [("uav1", event) for event in events], run=run)
    replay = Replay(read_record(tmp_path), run, read_incident(RunFolder(tmp_path)))
    assert (len(replay.frames), replay.end_s) == (31, 30)
    assert list(describe_flight(read_record(tmp_path))["thumbnails"]) == ["0", "2"]


def landed(search_s, reason, completed=True):
    return FlightStatus(700.0, Phase.LANDED, reason, search_s=search_s, completed=completed)


@pytest.mark.parametrize(
    ("status", "level", "words"),
    [
        (landed(600, "time is up"), "ok", "uav2 landed after 10 min of search: time is up"),
        (landed(12, "the battery"), "warn", "uav2 landed early, after 12 s of the 10 min planned: the battery"),
        (landed(400, "a pilot", False), "error", "uav2 on the ground, cut short after 7 min of search: a pilot"),
        (FlightStatus(9, Phase.WAITING, "no GPS"), "warn", "uav2 never took off: no GPS"),
        (FlightStatus(9, Phase.FAILED, "no link"), "error", "uav2 failed: no link"),
        (FlightStatus(9, Phase.RELEASED, airborne=True), "error", "uav2 not known to have landed; last heard released"),
        (None, "error", "uav2 never heard"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_result_says_how_each_flight_ended(tmp_path, page, status, level, words):
    log_events(tmp_path, [*([("uav2", status)] if status else []), ("uav1", landed(590.0, "done"))])
    page.goto(write_report(tmp_path).as_uri())
    expect(page.locator("#result h2")).to_have_text("Nothing was searched")
    expect(page.locator(f"#result .{level}", has_text="uav2")).to_have_text(words)


def test_finds_are_counted_as_the_summary_counts_them_and_the_confirmed_come_first(tmp_path):
    kinds = [(FindStatus.REJECTED, 0.99), (FindStatus.UNCONFIRMED, 0.3), (FindStatus.UNCONFIRMED, 0.999)]
    finds = [
        a_find(id=f"find{index}", north_m=70.0 + 20 * (3 - index), status=status, confidence=confidence)
        for index, (status, confidence) in enumerate([*kinds, (FindStatus.CONFIRMED, 0.6)])
    ]
    log_events(tmp_path, [("uav1", Finds(1.0, tuple(finds)))])
    report = write_report(tmp_path)
    assert lxml.html.parse(report).xpath("//article/@data-status") == ["confirmed", "unconfirmed", "weak", "rejected"]
    assert summary_in(tmp_path)["finds"] == 2
    assert words_in(report, "//*[@id='result']/*")[:3] == [
        "Found: 1 confirmed find, and 1 more to check",
        "Find 2, confirmed by the operator: within 4 m of 32T MT 65811 49535 (47.398372, 8.546919).",
        "Find 1, 99% sure: within 4 m of 32T MT 65811 49535 (47.398552, 8.546919).",
    ]


def test_each_fault_is_named_at_its_time(tmp_path, page):
    uav_search("rehearse", FAULTS, "--out", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    for time, words in [
        ("0:50", "uav1 simulated fault: kill node (planner)"),
        ("1:00", "no radio between the vehicles for 60 s"),
        ("1:30", "uav1 simulated fault: estimator reset"),
        ("1:30", "uav1 the position estimate was reset"),
        ("2:20", "uav1 the battery fell from"),
        ("2:00", "uav2 simulated fault: pilot takeover"),
        ("2:20", "uav1 simulated fault: battery drop"),
    ]:
        expect(page.locator("#problems li", has_text=words).get_by_role("link")).to_have_text(time)


def test_a_reboot_is_not_blamed_on_a_pilot_and_a_healthy_run_has_no_warning(tmp_path, page):
    record_flight(tmp_path / "well", small_mission(duration_s=5))
    page.goto(write_report(tmp_path / "well").as_uri())
    expect(page.locator("#result .remarks li")).to_have_text(
        "uav1, uav2 landed after 5 s of search: the search time is up"
    )
    expect(page.locator("#problems, .sheet .warn, #marks i:not(.found)")).to_have_count(0)

    faults = [{"kind": "autopilot-reboot", "vehicle": "uav1", "at_s": 30}]
    record_flight(tmp_path / "reboot", small_mission(duration_s=15, simulation={"faults": faults}))
    page.goto(write_report(tmp_path / "reboot").as_uri())
    expect(page.locator("#problems li", has_text="simulated fault: autopilot reboot")).to_contain_text("0:30")
    expect(page.locator("#result")).to_contain_text("the autopilot rebooted")
    expect(page.locator("#timeline")).not_to_contain_text("a pilot")


def test_a_mishap_heads_the_flights_however_well_they_say_they_went(tmp_path):
    words = "uav1 and uav2 collided."
    errors = [("uav1", Notice(1.0, Level.ERROR, f"error {number}")) for number in range(20)]
    mishap = Mishap(5.0, MishapKind.COLLISION, ("uav1", "uav2"), (0.0, 0.0, 30.0), words)
    log_events(tmp_path, [*errors, ("", mishap), ("uav1", landed(600, "")), ("uav2", landed(600, ""))])
    assert words_in(write_report(tmp_path), "//*[@id='result']//li[@class='error']")[0] == words


def test_a_folder_without_a_record_is_refused(tmp_path):
    result = uav_search("report", tmp_path)
    assert result.returncode == 2 and "record" in result.stderr
    assert list(tmp_path.iterdir()) == []


def damage(folder, change):
    (part,) = folder.glob("record/*.mcap")
    part.write_bytes(change(part.read_bytes()))


def first_half(content):
    return content[: len(content) // 2]


def test_half_a_record_gives_a_report_that_says_it_is_damaged(flight, tmp_path, page):
    folder = shutil.copytree(flight.folder, tmp_path / "cut", ignore=shutil.ignore_patterns("report.html"))
    damage(folder, first_half)
    write_report(folder)
    result = uav_search("report", folder)
    assert result.returncode == 0 and "record_0.mcap is damaged or cut short" in result.stderr
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#result .error")).to_contain_text(["The record is damaged", "not known to have landed"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: b"", "no flight can be read"),
        (lambda content: bytes(len(content)), "no flight can be read"),
        (lambda content: content[:100] + content[:99:-1], "no flight can be read"),
        (lambda content: content[:71] + b"\xff" + content[72:], "no flight can be read"),
        (first_half, "report.html holds more"),
    ],
    ids=["empty", "zeros", "scrambled", "a chunk's size", "half"],
)
def test_a_damaged_record_leaves_the_good_report(flight, tmp_path, change, cause):
    folder = shutil.copytree(flight.folder, tmp_path / "copy")
    damage(folder, change)
    refused = uav_search("report", folder)
    assert refused.returncode == 2
    assert "record_0.mcap is damaged" in refused.stderr and cause in refused.stderr
    assert (folder / "report.html").read_bytes() == flight.report.read_bytes()


def test_the_result_needs_no_script_and_a_file_that_is_cut_short_says_so(flight, browser, tmp_path):
    warning = "getComputedStyle(document.body, '::before').content"
    with tab(browser, java_script_enabled=False) as page:
        page.goto(flight.report.as_uri())
        expect(page.locator("#result")).to_contain_text("2 possible finds, not yet confirmed")
        expect(page.locator("#result")).to_contain_text("47.398372, 8.546919")
        expect(page.locator(".map-figure:visible")).to_have_count(2)
        expect(page.locator("#replay")).to_be_hidden()
        assert page.evaluate(warning) == "none"
    whole = flight.report.read_bytes()
    with tab(browser) as page:
        for end in (whole.index(b'id="find-list"'), whole.rindex(b'id="content"') + 500, len(whole) - 2000):
            (tmp_path / "cut.html").write_bytes(whole[:end])
            page.goto((tmp_path / "cut.html").as_uri())
            expect(page.locator("#result")).to_contain_text("47.398372, 8.546919")
            expect(page.locator("#replay")).to_be_hidden()
            assert "cut short" in page.evaluate(warning)


@pytest.mark.parametrize("size", [(375, 667), (740, 360)], ids=["upright", "sideways"])
def test_a_phone_shows_the_result_first_and_the_map_with_its_slider(flight, browser, size):
    with tab(browser, viewport={"width": size[0], "height": size[1]}, has_touch=True) as page:
        page.goto(flight.report.as_uri())
        expect(page.locator("#result p").first).to_be_in_viewport(ratio=1)
        page.locator("#find-list a").first.click()
        for part in ("#map", "#time"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        assert page.locator("#map").bounding_box()["height"] > 0.6 * size[1]
        assert page.evaluate("document.documentElement.scrollWidth") == size[0]


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_whole(flight, page, tmp_path, paper):
    page.set_viewport_size({"width": 688, "height": 950})  # the narrower width and the shorter height, less margins
    page.goto(flight.report.as_uri())
    page.emulate_media(media="print")
    spilling = """[...document.querySelectorAll(".sheet :is(section, article, td, code, li, svg)")]
        .filter((node) => node.getBoundingClientRect().right > 688.5 || node.scrollWidth > node.clientWidth + 1)
        .length"""
    assert page.evaluate(spilling) == 0
    assert max(figure.bounding_box()["height"] for figure in page.locator(".whole").all()) < 950
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    page.pdf(path=tmp_path / "debrief.pdf", format=paper)
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "debrief.pdf", "-"], text=True)
    first_page = " ".join(text.split("\f")[0].split())
    assert "2 possible finds" in first_page and "47.398372, 8.546919" in first_page
    assert all(words in text for words in ("Left to search", "saved", "unknown", "Timeline")) and "Replay" not in text


def test_the_replay_is_scrubbed_from_disk_with_no_network(flight, browser, tmp_path):
    alone = Path(shutil.copy(flight.report, tmp_path / "sent by mail.html"))
    with tab(browser, offline=True, timezone_id="Asia/Tokyo") as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(alone.as_uri())
        expect(page.locator(".phase")).to_have_text(["Landed", "Landed"])
        for place in ("#find-list", "#finds"):
            marked = page.locator(f"{place} .find", has_text=MARKUP)
            expect(marked.locator("img")).to_have_js_property("naturalWidth", 1)
            expect(marked).to_contain_text(f"Earlier at {EARLIER_MGRS}")
        for place in ("h1", "#timeline", "#result"):
            expect(page.locator(place)).to_contain_text(MARKUP)
        assert page.evaluate("window.injected") is None

        # Backwards, then forwards.
        for time_s, finds in [(40, 0), (65, 1), (30, 0)]:
            page.locator("#time").fill(str(time_s))
            expect(page.locator(".phase")).to_have_text(["Searching", "Searching"])
            expect(page.locator("#finds .find", has_text=MARKUP)).to_have_count(finds)
            expect(page.locator(".stale, #alerts li")).to_have_count(0)
            grid, drawn = page.locator("#map .heat").bounding_box(), page.locator(".aircraft").first.bounding_box()
            east_m = 150 * (drawn["x"] + drawn["width"] / 2 - grid["x"]) / grid["width"]
            north_m = 90 * (1 - (drawn["y"] + drawn["height"] / 2 - grid["y"]) / grid["height"])
            # The replay has a pose a second, at 8 m/s.
            assert (east_m, north_m) == pytest.approx(flight.truth[time_s][:2], abs=10)

        line = page.locator("#timeline li", has_text=MARKUP)
        line.get_by_role("link").click()
        for shown in (line, page.locator("#log li.warn").first):
            expect(shown).to_contain_text("21:00:50")
        page.select_option("#rate", "60")
        page.get_by_role("button", name="Play", exact=True).click()
        expect(page.locator(".phase")).to_have_text(["Landed", "Landed"])
    assert [url for url in asked if not url.startswith(("data:", "blob:"))] == [alone.as_uri()]


def test_a_run_that_heard_no_vehicle_says_so(tmp_path, page):
    log_events(tmp_path, [("uav1", Notice(1.0, Level.WARN, "no autopilot"))])
    page.goto(write_report(tmp_path).as_uri())
    expect(page.locator("#result .error")).to_have_text("uav1, uav2 never heard")
    expect(page.locator(".phase")).to_have_text(["Not heard yet"] * 2)
