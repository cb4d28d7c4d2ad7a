import json
import math
from zlib import crc32

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sweeping import fly, lanes, mission_with

from uav_search.belief.belief import Belief
from uav_search.errors import InputError
from uav_search.events.fleet import SharedSightings
from uav_search.events.search import Clue, Effort, FindStatus, Verdict
from uav_search.events.sensing import Find, Finds, Sighting, Sightings
from uav_search.events.sweeps import SharedSweeps
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog

MISSION = mission_with()
UNIX_S = 1.8e9
SWEEPS = fly(lanes(0, 0, 400, 80))
FIND = Find("uav1-A", 40.0, 50.0, 47.4, 8.5, "32T MT 1 2", 4.0, 1.0, 2.0, 0.9, 2, ("uav1",), thumbnail_jpeg=b"\xff\0")
EVENTS = [
    *SWEEPS,
    Sightings(2.0, (Sighting("uav1", 7, 2.0, 40.0, 50.0, 1.5, 0.8),)),
    Finds(3.0, (FIND,)),
    Clue(100.0, 300.0, 30.0, 60.0, order_id="boot"),
    Effort("team", tracks_m=(((0.0, 200.0), (400.0, 200.0)),), sweep_width_m=20.0),
]


def log_of(events=EVENTS, mission=MISSION):
    log = IncidentLog(Journal(), mission, UNIX_S)
    log.open(0.0, simulated=True)
    for event in events:
        log.add("uav1", event, 100.0)
    return log


def loaded(path):
    journal = Journal()
    journal.load(path)
    return journal


CONTENT = log_of().journal.content()


def test_it_reads_back_on_the_same_ground_under_another_grid_and_clock(tmp_path):
    log = log_of()
    log.journal.save(tmp_path / "log")
    latitude_deg, longitude_deg = MISSION.site.frame.to_wgs84(-200, -100)
    corner = {"latitude_deg": latitude_deg, "longitude_deg": longitude_deg, "ground_amsl_m": 400}
    wider = mission_with(area={"rows": 25, "cols": 30, "cell_size_m": 25, **corner})
    moved = IncidentLog(loaded(tmp_path / "log"), wider, UNIX_S + 1000)
    assert moved.sweeps()[0].views[0][1:4] == pytest.approx(np.add(SWEEPS[0].views[0][1:4], (200, 100, 89.4)), abs=0.05)
    np.testing.assert_allclose(moved.belief().pod()[20:100, 40:120], log.belief().pod(), atol=0.01)
    (find,) = moved.finds()
    assert (find.east_m, find.north_m, find.first_seen_s) == pytest.approx((240, 150, -999), abs=0.05)
    assert find.thumbnail_jpeg == FIND.thumbnail_jpeg


@pytest.mark.parametrize("now_s", [500.0, -1e6], ids=["later", "with a clock that woke in the past"])
def test_a_core_that_recalls_it_has_the_same_belief(now_s):
    log, belief = log_of(), Belief(MISSION, now_s)
    events = log.recollection("uav2", now_s)
    for event in events:
        belief.add(event, now_s)
    np.testing.assert_allclose(belief.unseen(now_s), log.belief().unseen(500), rtol=1e-4, atol=1e-12)
    assert max(event.sweeps[-1].time_s for event in events if isinstance(event, SharedSweeps)) <= now_s
    assert [len(event.sightings) for event in events if isinstance(event, SharedSightings)] == [1]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, len(CONTENT) - 1), st.binary(min_size=1, max_size=600), st.booleans())
def test_damage_loses_only_the_lines_that_it_touches(tmp_path_factory, at, rubbish, cut):
    file = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    file.write_bytes(damaged := CONTENT[:at] + (b"" if cut else rubbish + CONTENT[at + len(rubbish) :]))
    whole = set(CONTENT.splitlines())
    journal = loaded(file)
    assert whole >= set(journal.content().splitlines()) >= whole & set(damaged.split(b"\n"))
    count = len(journal)
    IncidentLog(journal, MISSION, UNIX_S).add("", Clue(5.0, 5.0, 9.0), 0.0)
    journal.save(file)
    assert len(loaded(file)) == count + 1


def test_a_later_format_is_refused_by_name(tmp_path):
    body = json.dumps({"version": 2}).encode()
    (tmp_path / "log").write_bytes(CONTENT + b'{"crc32":%d,"entry":%b}\n' % (crc32(body), body))
    with pytest.raises(InputError, match="is format version 2"):
        loaded(tmp_path / "log")


def test_nothing_counts_twice_and_nonsense_not_at_all():
    log = log_of()
    before = log.journal.content()
    for event in [*EVENTS, SharedSweeps(9.0, tuple(SWEEPS)), Clue(math.nan, 0.0, 5.0), Clue(10_000.0, 0.0, 50.0)]:
        assert not log.add("uav1", event, 200.0)
    assert log.journal.content() == before


def test_a_verdict_stands_though_no_vehicle_heard_it():
    statuses = [FindStatus.CONFIRMED, FindStatus.REJECTED, FindStatus.CONFIRMED]
    log = log_of()
    for time_s, status in enumerate(statuses, start=200):
        log.add("", Verdict(FIND.id, status, 40.0, 50.0), time_s)
        assert log.finds()[0].status is status


def test_vehicles_that_search_together_fly_one_sortie():
    log = log_of([])
    for vehicle, time_s, phase, search_s in [
        ("uav1", 20, Phase.SEARCHING, 0),
        ("uav2", 30, Phase.SEARCHING, 0),
        ("uav1", 60, Phase.HOLDING, 40),
        ("uav1", 160, Phase.SEARCHING, 40),
        ("uav1", 300, Phase.LANDED, 100),
        ("uav1", 400, Phase.SEARCHING, 0),
    ]:
        log.add(vehicle, FlightStatus(time_s, phase, search_s=search_s), time_s)
    assert log.sorties() == [(20, ("uav1", "uav2")), (400, ("uav1",))]


def test_a_missions_clue_keeps_its_time_through_resumes_and_corrections():
    def with_clue(**clue):
        return mission_with(prior={"last_known": [{"place": {"east_m": 50, "north_m": 50}, "age_s": 600} | clue]})

    journal = log_of([], with_clue()).journal
    for mission, seen_s in ((with_clue(), -600), (with_clue(radius_m=20), -600), (with_clue(age_s=60), 940)):
        log = IncidentLog(journal, mission, UNIX_S)
        log.open(1000.0, simulated=True)
        assert [time_s for _, time_s in log.belief().clues().values()] == [pytest.approx(seen_s)]
