"""What a find's confidence means, which finds are one person, and finds from the incident log."""

import math
import re

import msgspec
import pytest
from msgspec.structs import replace
from support.sensing import Survey, at, count_people, lanes, of_type

from uav_search.events.core import Notice
from uav_search.events.fleet import SharedSightings
from uav_search.events.pictures import SharedPicture
from uav_search.events.search import FindStatus, Verdict
from uav_search.events.sensing import Detection, Finds, Sighting, Sightings
from uav_search.events.sweeps import SharedSweeps, Sweep
from uav_search.mission.detectors import SCORE_RATIOS
from uav_search.mission.mission import Mission
from uav_search.perception.core import Perception
from uav_search.perception.false_alarms import FalseAlarms
from uav_search.perception.fleet_finds import FleetFinds
from uav_search.perception.tracklets import Tracker

WALKER, ADRIFT = {"speed_mps": 0.3}, {"drift_east_mps": 0.5}


def mission_of(motion=None, seed=1, **sensor):
    clues = [{"place": {"east_m": 150, "north_m": 150}, **motion}] if motion else []
    settings = {
        "seed": seed,
        "area": {"rows": 10, "cols": 10},
        "planner": {"objective": "find"},
        "prior": {"last_known": clues},
        "sensor": {"p_detect": 0.8, "camera": {"horizontal_fov_deg": 45, "height_px": 512}, **sensor},
    }
    return msgspec.convert(settings, Mission)


def weighed(shows, score=0.75, hertz=2, held=True, **sensor):
    """The sighting of something that shows in the frames marked x."""
    tracker = Tracker(1.5)
    for frame, mark in enumerate(shows):
        chance = 0.8 if held or not frame else 0.0
        points = [Detection(10, 10, score)] * (mark == "x")
        tracker.add(points, frame / hertz, 8.0, lambda places, chance=chance: [chance] * len(places))
    [tracklet] = tracker.take()
    return tracklet.sighting("uav1", 0, FalseAlarms(mission_of(**sensor)))


def test_a_sighting_has_the_odds_that_bayes_gives():
    first = (0.8 / 100) / -math.log(1 - 0.05)  # a cell's chance of a detected target, against that of a false alarm
    odds = first * 4 * (0.85 / 0.05) ** 2 * (0.15 / 0.95)  # a score of 0.9 is 0.8 of the way up from the threshold
    assert weighed("x.xx", 0.9, p_false_alarm=0.05).confidence == pytest.approx(odds / (1 + odds))


def test_frames_that_held_the_place_without_it_count_against_it_and_others_do_not():
    assert weighed("xx....").confidence < 0.1 < 0.9 < weighed("xx....", held=False).confidence
    assert weighed("xx.x", 0.55).confidence < weighed("xx.x", 0.95).confidence


def test_a_real_detectors_score_counts_as_it_was_measured():
    alarms, (score, ratio) = FalseAlarms(mission_of(), filmed=True), SCORE_RATIOS["colour"][-1]
    share = alarms.target_share(score)
    assert share / (1 - share) == pytest.approx(ratio * alarms.targets_per_m2 / alarms.decoys_per_m2)


def test_a_faster_camera_is_no_more_evidence():
    assert weighed("x" * 30 + "." * 10, hertz=20).confidence == pytest.approx(weighed("xxx.").confidence, abs=0.02)


def test_repeats_do_not_turn_a_possible_decoy_into_a_target_but_it_is_announced():
    rates = {"p_false_alarm": 0.05, "decoy_share": 0.5}
    seen, core = weighed("xxxxx", **rates), Perception(mission_of(**rates), "uav2")
    core.handle(
        SharedSightings(0.0, tuple(replace(seen, sequence=9 * n, time_s=60.0 * n) for n in range(5))), at(300.0)
    )
    [find] = of_type(Finds, core.tick(at(300.0)))[0].finds
    assert find.confidence == pytest.approx(0.008 / (0.008 - 0.5 * math.log(0.95)), abs=0.01)
    assert find.confident


@pytest.mark.parametrize(("shows", "confident"), [("x", True), ("x...", False)])
def test_sightings_of_one_pass_add_up_as_a_slow_detectors_must(shows, confident):
    core, seen = Perception(mission_of(), "uav2"), weighed(shows)
    core.handle(SharedSightings(9.0, (seen, replace(seen, sequence=9, time_s=3.0))), at(9.0))
    assert [find.confident for find in of_type(Finds, core.tick(at(9.0)))[0].finds] == [confident]


def searched(mission, targets_at, laps=2):
    survey = Survey(mission, targets_at=targets_at)
    survey.fly(lanes(300, 50) * laps)
    return survey


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("motion", "speed_mps"), [(None, 0.3), (WALKER, 0.3), (ADRIFT, 0.5)])
def test_one_moving_person_is_one_find_or_a_chain_of_linked_ones(motion, speed_mps, seed):
    survey = searched(mission_of(motion, seed, p_false_alarm=0), lambda time_s: [(20 + speed_mps * time_s, 100)])
    finds = [find for find in survey.finds() if find.confident]
    assert count_people(finds) == 1
    assert len(finds) == 1 or motion is not ADRIFT


@pytest.mark.parametrize("motion", [None, WALKER])
def test_two_walkers_who_are_never_in_view_together_are_not_merged(motion):
    mission = mission_of(motion, p_detect=1, p_false_alarm=0)
    finds = searched(mission, lambda t: [(100 + 2 * t, 25), (150 + 2 * (t - 50), 85)], laps=1).finds()
    assert sorted(round(find.north_m, -1) > 50 for find in finds if find.confident) == [False, True]


def test_people_seen_together_are_not_linked():
    finds = searched(mission_of(WALKER, p_detect=1, p_false_alarm=0), lambda _: [(100, 25), (115, 25)]).finds()
    assert [find.may_be for find in finds] == [(), ()]


def test_links_use_the_fleets_ids():
    [find] = searched(mission_of(p_detect=1, p_false_alarm=0), lambda _: [(100, 25)], laps=1).finds()
    fleet = FleetFinds()
    fleet.add("uav1", [find])
    fleet.add(
        "uav2", [replace(find, id="same", may_be=("next",)), replace(find, id="next", east_m=200, may_be=("same",))]
    )
    assert [each.may_be for each in fleet.finds] == [("next",), (find.id,)]


@pytest.fixture(scope="module")
def flown():
    survey = searched(mission_of(p_detect=1, p_false_alarm=0), lambda _: [(100, 25), (200, 225)], laps=1)
    return survey, [replace(find, thumbnail_jpeg=b"jpeg") for find in survey.finds()]


def recalled(survey, finds, *orders, restored=False):
    core, now = Perception(mission_of(), "uav1"), at(survey.time_s)
    if restored:
        core.restore(survey.perception.state(now), 0.0, now)
    sightings = tuple(seen for event in of_type(Sightings, survey.events) for seen in event.sightings)
    sweeps = SharedSweeps(0.0, tuple(of_type(Sweep, survey.events)))
    core.recall([sweeps, Finds(0.0, tuple(finds)), SharedSightings(0.0, sightings), *orders], now)
    return core, core.tick(now)


@pytest.mark.parametrize("restored", [False, True])
def test_recalled_finds_are_as_they_were_and_are_not_announced_again(flown, restored):
    survey, finds = flown
    [event] = recalled(survey, finds, restored=restored)[1]
    for find, before in zip(event.finds, finds, strict=True):
        assert find.error_radius_m == pytest.approx(before.error_radius_m)
        assert replace(find, error_radius_m=before.error_radius_m) == before


def test_a_sighting_whose_find_was_never_logged_comes_back_with_its_id_and_a_verdict_holds(flown):
    survey, (first, second) = flown
    _, events = recalled(survey, [first], Verdict(first.id, FindStatus.REJECTED, first.east_m, first.north_m))
    finds = of_type(Finds, events)[0].finds
    assert [(find.id, find.sightings) for find in finds] == [(first.id, first.sightings), (second.id, second.sightings)]
    assert finds[0].status is FindStatus.REJECTED
    assert len(of_type(Notice, events)) == 1


def test_after_a_recall_on_a_new_clock_no_sweep_takes_an_old_name(flown):
    old = of_type(Sweep, flown[0].events)
    resumed = Survey(mission_of())
    resumed.perception.recall([SharedSweeps(0.0, tuple(old))], at(0.0))
    resumed.fly([(0, 0), (100, 0)])
    assert min(sweep.sequence for sweep in of_type(Sweep, resumed.events)) > max(sweep.sequence for sweep in old)


def test_a_find_is_announced_in_the_teams_coordinates():
    mission = replace(mission_of(p_detect=1, p_false_alarm=0), coordinates="utm")
    [notice] = of_type(Notice, searched(mission, lambda _: [(100, 25)], laps=1).events)
    assert re.search(r"at 32T \d{6}E \d{7}N", notice.text)


def test_a_peers_picture_goes_to_the_find_at_its_place():
    core = Perception(mission_of(), "uav2")
    seen = tuple(Sighting("uav1", n, 0.0, 100.0 + 20 * n, 50.0, 1.5, 0.8) for n in range(2))
    core.handle(SharedSightings(0.0, seen), at(0.0))
    core.handle(SharedPicture(0.0, "uav3-OTHER", 121.0, 50.0, b"jpeg"), at(0.0))
    assert [find.thumbnail_jpeg for find in of_type(Finds, core.tick(at(0.0)))[0].finds] == [b"", b"jpeg"]


def test_the_state_of_release_0_1_0_restores():
    subject = {"id": "uav1-7K3FQ", "east_m": 100.0, "north_m": 50.0, "error_m": 1.5, "first_seen_s": 10.0}
    subject |= {"last_seen_s": 20.0, "confidence": 0.96, "sightings": 2, "vehicles": ["uav1"], "status": "confirmed"}
    subject |= {"thumbnail_jpeg": b"jpeg", "thumbnail_confidence": 0.8, "moving_for_s": 0.0, "judged_as": "uav1-7K3FQ"}
    subject |= {"earlier_m": [], "first_m": [100.0, 50.0], "empty_before": 1}
    state = {"time_s": 30.0, "sequence": {"offset_s": 0.0, "clock_s": 30.0}, "announced": ["uav1-7K3FQ"]}
    core = Perception(mission_of(), "uav1")
    core.restore(state | {"finds": {"objects": [subject], "verdicts": []}}, 70.0, at(0.0))
    core.handle(SharedSightings(0.0, (Sighting("uav2", 1, 0.0, 100.0, 50.0, 1.5, 0.8),)), at(0.0))
    [find] = of_type(Finds, core.tick(at(0.0)))[0].finds
    assert (find.id, find.first_seen_s, find.sightings, find.thumbnail_jpeg) == ("uav1-7K3FQ", -90, 3, b"jpeg")
    assert find.status is FindStatus.CONFIRMED
