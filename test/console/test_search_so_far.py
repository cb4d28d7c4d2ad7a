"""Both pages read the belief over all sorties: its maps, segments and next places, and the orders that change it."""

import csv
import math

import pytest
from support.commands import summary_in, uav_search, write_mission
from support.console import TOKEN, a_find, places, small_mission

from uav_search.events.sensing import Finds
from uav_search.formats.run_folder import RunFolder

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

AREA = {
    "rows": 3,
    "cols": 10,
    "segments": [
        {"name": "West wood", "outlines": [places((0, 0), (120, 0), (120, 90), (0, 90))]},
        {"name": "Meadow", "outlines": [places((120, 0), (300, 0), (300, 90), (120, 90))]},
    ],
}


def test_the_debrief_and_the_page_of_a_second_battery_count_both(tmp_path, page, open_station):
    targets = {"world": "still", "count": 6}
    settings = {"vehicles": [{"name": "uav1"}], "planner": {"name": "lawnmower"}, "sensor": {"p_false_alarm": 0}}
    mission = write_mission(tmp_path, area=AREA, duration_s=25, simulation={"targets": targets}, **settings)
    first, second = tmp_path / "first", tmp_path / "second"
    assert uav_search("rehearse", mission, "--out", first).returncode == 0
    assert uav_search("rehearse", mission, "--out", second, "--resume", first).returncode == 0
    before, summary = summary_in(first)["search"], summary_in(second)
    search, best = summary["search"], summary["next_places"][0]["grid_reference"]
    assert summary_in(first)["finds"] and search["remaining"] < before["remaining"] - 0.02

    page.goto((second / "report.html").as_uri())
    result = page.locator("#result")
    expect(result).to_contain_text(f"{summary['finds']} possible find")
    expect(result).to_contain_text(f"In 2 sorties, {search['looked_at']:.0%} of the area has been in view")
    expect(result).to_contain_text(f"The chance is {search['remaining']:.0%} that")
    expect(result).to_contain_text(f"then search next at {best}")
    expect(page.locator("#next-places tbody tr").first).to_contain_text(best)
    expect(page.locator("#history li")).to_contain_text(["Sortie 1", "Sortie 2"])
    for row in csv.DictReader((second / "segments.csv").read_text().splitlines()):
        cells = page.locator("#segment-table tr", has_text=row["segment"]).locator("td")
        expect(cells.nth(2)).to_have_text(f"{float(row['start_probability']):.0%}")
        expect(cells.nth(4)).to_have_text(f"{float(row['remaining']):.0%}")
    # The replay starts from what the first battery left.
    page.locator("#time").fill("1")
    expect(page.locator("#remaining")).to_have_text(f"{before['remaining']:.0%}")
    expect(page.locator("#finds [data-status=unconfirmed]")).to_have_count(summary_in(first)["finds"])

    station = open_station(small_mission())
    station.stop()
    station.folder = RunFolder(second)
    station.start(ended=True)
    page.goto(f"{station.url}#token={TOKEN}")
    expect(page.locator("#remaining")).to_have_text(f"{search['remaining']:.0%}")
    expect(result).to_contain_text("In 2 sorties")


def test_a_segment_that_others_searched_counts_until_it_is_withdrawn_and_so_does_a_clue(page, open_station):
    station = open_station(small_mission(area=AREA))
    station.fly_to("climbing")
    page.goto(f"{station.url}#token={TOKEN}")
    page.get_by_role("button", name="Segments").click()
    meadow = page.locator("#segment-rows tr", has_text="Meadow")
    expect(meadow.locator("td")).to_have_text(["Meadow", "60%", "0%", "60%", "Mark"])
    meadow.get_by_role("button", name="Mark").click()
    page.get_by_role("textbox", name="Searched by").fill("Dog team")
    page.get_by_label("Chance of detection, %").fill("80")
    page.locator("#ask-yes").click()
    expect(meadow.locator("td")).to_have_text(["Meadow", "60%", "80%", "12%", "Mark"])
    expect(page.locator("#remaining")).to_have_text("52%")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#places li").first).to_contain_text("in West wood")

    page.get_by_role("button", name="Add a clue").click()
    page.locator("[name=position]").fill(station.mission.site.frame.describe(260, 45))
    page.locator("[name=radius]").fill("20")
    page.get_by_role("button", name="Send to the fleet").click()
    expect(page.locator("#places li").first).to_contain_text("in Meadow")

    page.get_by_role("button", name="Clues", exact=True).click()
    for words in ("Meadow by Dog team, 80% chance of detection", "within 20 m of 32T MT"):
        page.locator("#clues li", has_text=words).get_by_role("button", name="Withdraw").click()
        page.locator("#ask-yes").click()
        expect(page.locator("#clues .withdrawn", has_text=words)).to_have_count(1)
    expect(page.locator("#replies")).to_contain_text("Withdrawal: every vehicle has it")
    expect(page.locator("#remaining")).to_have_text("100%")
    expect(page.locator(".clue")).to_have_count(0)
    assert [type(order).__name__ for order in station.orders] == ["Effort", "Clue", "Withdrawal", "Withdrawal"]


def test_a_vehicle_stays_over_a_find_and_goes_on(page, open_station):
    planner = {"name": "survey", "objective": "find"}
    station = open_station(small_mission(area=AREA, planner=planner, vehicles=[{"name": "uav1"}]))
    station.fly_to("searching")
    station.fly(2)
    station.hear("uav1", Finds(0, (a_find(may_be=("other",)), a_find(id="other", east_m=200.0, may_be=("uav1-A",)))))
    page.goto(f"{station.url}#token={TOKEN}")
    card = page.locator(".find", has_text="uav1-A")
    expect(card).to_contain_text("May be the same person as find 2")
    latest = station.shown()["latest"]
    assert len(latest["path"]["uav1"]) > 1 and len(latest["pose"]["uav1"]["footprint"]) == 4
    card.get_by_role("button", name="Confirm").click()
    expect(page.locator("#ask-effect")).to_contain_text("The fleet searches on for anyone else")
    page.keyboard.press("Escape")

    card.get_by_role("button", name="Stay over").click()
    page.get_by_role("button", name="Send uav1").click()
    expect(page.locator("#replies .ok")).to_have_text("Stay uav1: accepted")
    station.fly(30)
    aircraft = station.rehearsal.vehicles["uav1"].aircraft
    assert math.dist(aircraft.position_m[:2], (100, 70)) < 3
    expect(page.locator(".phase")).to_have_text("Over find 1")
    page.get_by_role("button", name="Go on").click()
    expect(page.locator("#replies")).to_contain_text("Go on uav1: accepted")
    station.fly(until=lambda: math.dist(aircraft.position_m[:2], (100, 70)) > 30)
    expect(page.get_by_role("button", name="Go on")).to_be_hidden()
