"""The main uses of both pages, in Firefox."""

import shutil
import subprocess

import pytest
from support.console import MARKUP, TOKEN, small_mission
from support.firefox import firefox

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def fox(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox") / "profile") as browser:
        yield browser


def test_an_operator_watches_commands_gives_a_clue_and_reads_the_result(fox, open_station):
    station = open_station(small_mission(duration_s=20))
    station.fly(until=lambda: any(find.counts for find in station.ground.picture.finds.ranked))
    fox.goto(f"{station.url}#token={TOKEN}")
    fox.expect("#connection", "Live")
    heat, drawn = fox.box("#map .heat"), fox.box(".aircraft")
    east_m = 150 * (drawn["x"] + drawn["width"] / 2 - heat["x"]) / heat["width"]
    assert east_m == pytest.approx(station.rehearsal.vehicles["uav1"].aircraft.position_m[0], abs=3)

    fox.click(".find [value=confirmed]")
    fox.click("#ask-yes")
    fox.expect("#replies", "Find 1 confirmed: every vehicle has it")
    fox.click("#add-clue")
    fox.click("#map .heat", across=0.8, down=0.5)
    fox.expect("#pointer", "32T MT")
    fox.expect("#clue:has([name=position]:valid)")
    fox.click("#clue .primary")
    fox.expect("#replies", "does not steer by clues")
    assert (station.orders[-1].east_m, station.orders[-1].north_m) == pytest.approx((120, 45), abs=1)
    fox.click("#commands [value=return]")
    fox.click("#ask-yes")
    fox.expect("#replies", "Return uav1, uav2: accepted")
    station.fly_to("landed")
    fox.goto(station.url)
    fox.expect("#result", "Found: 1 confirmed find")


def test_a_commander_reads_replays_and_prints_the_debrief(fox, flight, tmp_path):
    fox.goto(flight.report.as_uri(), width=375, height=667)
    fox.expect("#result", "2 possible finds")
    fox.expect("h1", MARKUP)
    assert fox.box("#result p")["bottom"] < 667
    assert fox.evaluate("document.documentElement.scrollWidth") <= 375
    fox.expect(".phase", "Landed")
    fox.click("#time", across=0.4)
    fox.expect(".phase", "Searching")
    assert fox.evaluate("window.injected") is None
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=fox.pdf()).decode()
    assert "47.398372, 8.546919" in text.split("\f")[0] and "Timeline" in text and "Replay" not in text
