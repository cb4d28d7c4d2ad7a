import itertools
import math
import random
import statistics

import msgspec
import pytest
from mgrs import MGRS
from msgspec.structs import replace
from pyproj import Geod
from support.sensing import Sortie, at, make_mission, of_type

from uav_search.belief.footprint import LOOKING_DOWN
from uav_search.events.core import Notice
from uav_search.events.fleet import SharedSightings
from uav_search.events.search import FindStatus, Verdict
from uav_search.events.sensing import CONFIDENT, Detection, Finds, Sighting, Sightings
from uav_search.events.sweeps import Optics, SharedSweeps, Sweep
from uav_search.perception.candidate import Candidate
from uav_search.perception.core import Perception
from uav_search.perception.false_alarms import FalseAlarms
from uav_search.perception.finds import MAX_FINDS, FindList
from uav_search.perception.fleet_finds import FleetFinds
from uav_search.perception.tracklets import Tracker

MISSION = make_mission()


def seen(time_s, east_m, north_m=50.0, vehicle="uav1", confidence=0.8, moving=False, number=0):
    return Sighting(vehicle, round(time_s * 10_000) + number, time_s, east_m, north_m, 1.5, confidence, moving)


def finds_of(*looks):
    """Each look is a sighting or a list of them."""
    finds = FindList(MISSION, FalseAlarms(MISSION))
    for look in looks:
        finds.add(look if isinstance(look, list) else [look])
    return finds.take_changed()


def latest(events):
    return list({find.id: find for event in of_type(Finds, events) for find in event.finds}.values())


def roam(sortie, slots):
    draw = random.Random(2)
    for _ in range(slots):
        sortie.visit(draw.choice(sortie.mission.site.grid.neighbours(sortie.cell)))


def test_sightings_by_two_vehicles_make_one_find_with_coordinates():
    [find] = finds_of(seen(10, 99), seen(300, 101, vehicle="uav2"))
    assert (find.east_m, find.north_m, find.sightings, find.vehicles) == (100, 50, 2, ("uav1", "uav2"))
    assert (find.first_seen_s, find.last_seen_s, find.moving) == (10, 300, False)
    assert find.confidence == pytest.approx(0.99)
    assert find.error_radius_m == pytest.approx(1.5 * math.sqrt(-2 * math.log(0.05)), rel=0.01)
    area, geod = MISSION.area, Geod(ellps="WGS84")
    bearing, _, distance_m = geod.inv(area.longitude_deg, area.latitude_deg, find.longitude_deg, find.latitude_deg)
    assert (bearing, distance_m) == pytest.approx((math.degrees(math.atan2(100, 50)), math.hypot(100, 50)))
    assert MGRS().toLatLon(find.mgrs.replace(" ", "")) == pytest.approx(
        (find.latitude_deg, find.longitude_deg), abs=2e-5
    )


def test_people_seen_together_or_far_apart_stay_apart():
    assert len(finds_of([seen(10, 100), seen(10, 102, number=1)], [seen(14, 100), seen(14, 102, number=1)])) == 2
    assert len(finds_of(seen(10, 100), seen(60, 115, moving=None))) == 2


def test_a_walker_is_one_find_that_remembers_where_it_was_lost():
    [lost] = finds_of(seen(10, 10, moving=True), seen(14, 20, moving=True))
    [find] = finds_of(seen(10, 10, moving=True), seen(14, 20, moving=True), seen(90, 130, moving=True))
    assert (find.id, find.east_m, find.moving, find.earlier_mgrs) == (lost.id, 130, True, (lost.mgrs,))


@pytest.mark.parametrize("other", [seen(90, 100), seen(90, 100, confidence=0.3, moving=None)])
def test_a_walker_takes_over_neither_a_still_person_nor_a_one_off(other):
    finds = finds_of(seen(10, 10, moving=True), other, seen(150, 60, moving=True))
    assert [find.east_m for find in finds] == [60, 100]


@pytest.mark.parametrize(("animal", "walker_east_m"), [(True, 100), (False, 12)])
def test_a_rejected_animal_or_rock_does_not_swallow_the_next_walker(animal, walker_east_m):
    finds = FindList(MISSION, FalseAlarms(MISSION))
    finds.add([seen(10, 10, moving=animal)])
    finds.judge(Verdict(finds.take_changed()[0].id, FindStatus.REJECTED, 10, 50))
    finds.add([seen(90, walker_east_m, moving=True)])
    assert [find.confident for find in finds.take_changed()] == [False, True]


def empty(east_m, *times_s, side_m=30.0):
    view = (0.0, east_m, 50.0, 30.0, *LOOKING_DOWN)
    return [Sweep(time_s, "uav1", time_s, Optics(0.85, side_m), (view,)) for time_s in times_s]


def after(*history, mission=MISSION):
    """The finds of a vehicle that hears all of these from its peer, each at its time."""
    core, events = Perception(mission, "uav2"), []
    for second in range(max(item.time_s for item in history) + 30):
        for item in history:
            if item.time_s == second:
                core.handle(
                    (SharedSightings if isinstance(item, Sighting) else SharedSweeps)(second, (item,)), at(second)
                )
        events += core.tick(at(second))
    return latest(events)


def test_someone_who_has_left_one_place_and_turns_up_at_an_empty_one_is_one_find():
    [first] = after(seen(100, 15))
    [find] = after(seen(100, 15), *empty(15, 160, 220), *empty(75, 50, 110), seen(240, 75))
    assert (find.id, find.east_m, find.moving, find.earlier_mgrs) == (first.id, 75, True, (first.mgrs,))


def test_a_place_that_is_found_empty_later_gives_way_but_stays_listed_and_can_come_back():
    history = [seen(100, 15), *empty(75, 50, 110), seen(170, 75), *empty(15, 200, 260)]
    left, walker = after(*history)
    assert (left.confident, left.east_m, walker.confident, walker.earlier_mgrs) == (False, 15, True, (left.mgrs,))
    assert [(find.east_m, find.confident) for find in after(*history, seen(400, 15))] == [(15, True), (75, True)]


@pytest.mark.parametrize(
    "doubt",
    [
        [*empty(75, 10, 40, 70, 110), *empty(15, 200)],
        empty(15, 200, 260, 320, 380),
        [*empty(75, 50, 110), *empty(15, 200, 260, 320, side_m=4.0)],
        [*empty(75, 50, 110), *empty(15, 200, 204)],
        [*empty(75, 50, 110), seen(180, 15), *empty(15, 200, 260, 320)],
    ],
    ids=["one miss", "the second may have been there", "the edge of the view", "one pass", "both there at once"],
)
def test_people_who_stand_apart_stay_apart_when_one_is_overlooked(doubt):
    assert [find.confident for find in after(seen(100, 15), seen(170, 75), *doubt)] == [True, True]


@pytest.mark.parametrize("speed_mps", [0.3, 1.0])
def test_a_slow_walker_under_a_lawnmower_is_one_find_that_holds_the_truth(speed_mps):
    def walker(time_s):
        return [(60 + 40 * math.cos(speed_mps * time_s / 40), 45 + 30 * math.sin(speed_mps * time_s / 40))]

    counts, shown = [], set()
    for seed in range(4):  # a pass shares its error, so one flight is a small sample
        sortie, finds = Sortie(replace(make_mission(3, 4), seed=seed), walker), {}
        for cell in [1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11, 7, 3, 2, 1, 0] * 10:
            sortie.visit(cell)
            finds |= {find.id: find for find in latest(sortie.events)}
            sortie.events.clear()
            confident = [find for find in finds.values() if find.confident]
            assert len(confident) < 2 or all(find.may_be for find in confident)
            counts.append(len(confident))
            shown |= {(find.last_seen_s, (find.east_m, find.north_m), find.error_radius_m) for find in confident}
    assert statistics.mode(counts) == 1
    inside = [math.dist(*walker(time_s), place_m) <= radius_m for time_s, place_m, radius_m in shown]
    assert sum(inside) >= 0.9 * len(inside)


def test_a_sighting_of_a_known_find_is_not_weighed_against_the_one_offs(monkeypatch):
    finds = FindList(MISSION, FalseAlarms(MISSION))
    for number in range(50):
        finds.add([seen(20 * number, 20 * number, 150, confidence=0.3)])
    finds.add([seen(1000, 100)])
    weighed, cost = [], Candidate.cost
    monkeypatch.setattr(Candidate, "cost", lambda known, *rest: weighed.append(known.id) or cost(known, *rest))
    finds.add([seen(1004, 101, vehicle="uav2")], shared=True)
    assert len(weighed) == 1


def test_a_moving_group_leaves_no_trail():
    def group(time_s):
        return [
            (60 + (30 + 4 * k) * math.cos(time_s / 14 + k / 4), 45 + 30 * math.sin(time_s / 14 + k / 4))
            for k in range(4)
        ]

    sortie = Sortie(make_mission(3, 4), group)
    roam(sortie, 300)
    assert 4 <= sum(find.confident for find in latest(sortie.events)) <= 7


def test_still_targets_are_each_found_once_and_announced_once():
    targets_m = [(20, 20), (32, 25), (70, 70), (100, 15), (100, 40)]
    sortie = Sortie(make_mission(3, 4), lambda _: targets_m)
    roam(sortie, 100)
    finds = [find for find in latest(sortie.events) if find.confident]
    assert len(finds) == len(of_type(Notice, sortie.events)) == 5
    for target_m in targets_m:
        assert any(math.dist(target_m, (find.east_m, find.north_m)) < find.error_radius_m for find in finds)


def test_a_one_off_false_alarm_is_listed_but_not_announced():
    sortie = Sortie(make_mission(30, 30, p_false_alarm=0.03), lambda _: [])
    for cell in range(1, 30):
        sortie.visit(31 * cell)
    assert latest(sortie.events)
    assert not any(find.confident for find in latest(sortie.events))
    assert not of_type(Notice, sortie.events)


def test_a_glint_of_three_frames_at_thirty_a_second_is_a_one_off():
    tracker = Tracker(1.5)
    for frame in range(3):
        tracker.add([Detection(10, 10, 1.0)], frame / 30, 8.0, lambda places: [0.85] * len(places))
    [tracklet] = tracker.take()
    assert tracklet.sighting("uav1", 0, FalseAlarms(MISSION)).confidence < CONFIDENT


def test_a_peer_that_hears_the_sightings_has_the_same_finds():
    sortie = Sortie(make_mission(3, 4), lambda time_s: [(20, 20), (60 + 40 * math.sin(time_s / 15), 60)])
    roam(sortie, 60)
    sortie.events += sortie.perception.tick(at(sortie.time_s))
    peer = Perception(sortie.mission, "uav2")
    # All at once, as after a partition.
    peer.handle(SharedSightings(0.0, tuple(s for e in of_type(Sightings, sortie.events) for s in e.sightings)), at(0.0))
    events = peer.tick(at(0.0))
    assert latest(events) == latest(sortie.events)
    assert not of_type(Notice, events)


def test_a_find_that_a_peer_follows_is_repeated_only_now_and_then():
    core, reports = Perception(MISSION, "uav2"), []
    for second in range(1, 41):
        core.handle(SharedSightings(second, (seen(second, 100),)), at(second))
        reports += of_type(Finds, core.tick(at(second)) + core.tick(at(second + 0.5)))
    assert reports[0].time_s == 1
    assert len(reports) <= 7
    assert reports[-1].finds[0].last_seen_s == 40


def test_a_peers_impossible_sighting_is_dropped():
    core, sound = Perception(MISSION, "uav2"), seen(1, 10)
    wild = [{"east_m": math.nan}, {"north_m": 1e7}, {"error_m": 1e6}, {"confidence": 2.0}, {"time_s": math.inf}]
    core.handle(SharedSightings(1.0, tuple(replace(sound, **change) for change in wild)), at(1.0))
    assert core.tick(at(1.0)) == []


def test_a_verdict_reaches_its_find_by_id_or_place_and_may_come_first():
    finds = FindList(MISSION, FalseAlarms(MISSION))
    finds.judge(Verdict("uav2-AAAAA", FindStatus.REJECTED, 41, 50))
    finds.add([seen(10, 100), seen(10, 40, number=1)])
    first, second = finds.take_changed()
    assert (first.status, second.status) == (FindStatus.UNCONFIRMED, FindStatus.REJECTED)
    finds.judge(Verdict(first.id, FindStatus.CONFIRMED, 0, 0))
    assert finds.take_changed() == [replace(first, status=FindStatus.CONFIRMED)]


def test_a_verdict_on_one_find_is_not_put_on_a_neighbour_that_was_judged_by_name():
    finds = FindList(MISSION, FalseAlarms(MISSION))
    finds.add([seen(10, 100)])
    finds.judge(Verdict(finds.take_changed()[0].id, FindStatus.CONFIRMED, 100, 50))
    finds.judge(Verdict("uav2-AAAAA", FindStatus.REJECTED, 103, 50))
    finds.add([seen(20, 100)])
    assert [find.status for find in finds.take_changed()] == [FindStatus.CONFIRMED]


def test_finds_survive_a_battery_swap_and_keep_their_age():
    core = Perception(MISSION, "uav2")
    core.handle(SharedSightings(500.0, (seen(490, 100),)), at(500.0))
    [find] = latest(core.tick(at(500.0)))
    saved = msgspec.msgpack.decode(msgspec.msgpack.encode(core.state(at(500.0))))
    resumed = Perception(MISSION, "uav2")
    resumed.restore(saved, 120.0, at(5.0))
    assert latest(resumed.tick(at(5.0))) == [replace(find, first_seen_s=-125, last_seen_s=-125)]


def test_a_flood_of_one_offs_is_bounded_and_pushes_out_no_real_find():
    flood = [seen(20 + 30 * k, 20 * (k % 30), 100 + 20 * (k // 30), confidence=0.3) for k in range(700)]
    finds = finds_of(seen(10, 100), *flood)
    assert len(finds) == MAX_FINDS
    assert finds[0].confident


def test_the_fleet_list_joins_what_two_vehicles_named_differently():
    mine = finds_of([seen(10, 100), seen(10, 103, number=1)])
    theirs = finds_of(seen(50, 103.5, vehicle="uav2"), seen(90, 20, vehicle="uav2"))
    fleet = FleetFinds()
    assert fleet.add("uav1", [mine[0], replace(mine[1], thumbnail_jpeg=b"jpeg")]) == fleet.finds
    joined, new = fleet.add("uav2", theirs)
    assert (joined.id, joined.east_m, joined.first_seen_s) == (mine[1].id, 103.5, 10)
    assert (joined.vehicles, joined.thumbnail_jpeg) == (("uav1", "uav2"), b"jpeg")
    assert fleet.finds == [mine[0], joined, new]
    assert fleet.add("uav2", theirs) == []


def test_a_vehicle_that_missed_the_verdict_does_not_undo_it():
    [find] = finds_of(seen(10, 100))
    fleet = FleetFinds()
    fleet.add("uav1", [replace(find, status=FindStatus.REJECTED)])
    fleet.add("uav2", [replace(find, last_seen_s=99.0)])
    assert [(find.status, find.sightings) for find in fleet.finds] == [(FindStatus.REJECTED, 1)]
    fleet.add("uav1", [find])  # the operator took it back
    assert fleet.finds[0].status is FindStatus.UNCONFIRMED


@pytest.mark.parametrize("order", itertools.permutations(["uav1", "uav2", "uav3"]))
def test_vehicles_that_swap_two_walkers_neither_double_one_nor_hide_the_other(order):
    first, second = finds_of([seen(10, 100, moving=True), seen(10, 110, moving=True, number=1)])
    newer, older = {"east_m": 130.0, "last_seen_s": 90.0}, {"east_m": 60.0, "last_seen_s": 40.0}
    fleet, shown = FleetFinds(), {}
    for vehicle in order:
        fleet.add(vehicle, [first, second])
    for vehicle in order:
        one, other = (older, newer) if vehicle == "uav3" else (newer, older)
        shown |= {find.id: find for find in fleet.add(vehicle, [replace(first, **one), replace(second, **other)])}
        assert sorted(find.east_m for find in fleet.finds) == [60, 130]
        assert shown == {find.id: find for find in fleet.finds}
    assert [(find.id, find.east_m) for find in fleet.finds] == [(first.id, 130), (second.id, 60)]


def test_a_disputed_sighting_goes_to_the_find_that_has_no_other():
    [walker] = finds_of(seen(10, 100, moving=True))
    moved = replace(walker, east_m=130.0, last_seen_s=90.0)
    fleet = FleetFinds()
    fleet.add("uav1", [walker, replace(moved, id="uav1-OTHER")])
    fleet.add("uav2", [moved])
    fleet.add("uav3", [moved])
    assert [find.east_m for find in fleet.finds] == [100, 130]


def test_finds_that_were_joined_part_when_a_vehicle_tells_them_apart():
    [theirs], [mine] = finds_of(seen(10, 100)), finds_of(seen(20, 106, vehicle="uav2"))
    fleet = FleetFinds()
    fleet.add("uav1", [theirs])
    fleet.add("uav2", [mine])
    assert len(fleet.finds) == 1
    fleet.add("uav2", [theirs])  # uav1's sighting reaches it late, and it sees two people
    assert fleet.finds == [theirs, mine]
