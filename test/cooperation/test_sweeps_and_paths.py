"""Swept strips, paths and beacons on the radio."""

import contextlib
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from shapely.geometry import LineString
from support.negotiators import Fleet, mission_of

from uav_search.cooperation import packing
from uav_search.cooperation.wire import MAX_PACKET_BYTES
from uav_search.events.core import Notice
from uav_search.events.fleet import Beacon, Control, Packet, PeerBeacon
from uav_search.events.paths import Path, PathProgress, PeerPath
from uav_search.events.pictures import SharedPicture
from uav_search.events.sensing import Find, Finds
from uav_search.events.sweeps import Optics, SharedSweeps, Sweep
from uav_search.events.vehicle import Phase

OPTICS = Optics(0.8, None, 640, 512, 772.5, 300.0, 0.8, ((2.0, 0.0), (4.0, 0.6), (7.5, 1.0)))
SPIRAL = tuple((8 * k * math.cos(k / 4), 8 * k * math.sin(k / 4)) for k in range(320))


def sweep(name, number, time_s, count):
    turns = [0.3 * index + number for index in range(count)]
    views = [(0.1 * i, 900 + 1.234 * i, -5.67, 45, math.cos(t), math.sin(t), 0, 0) for i, t in enumerate(turns)]
    return Sweep(time_s, name, number, OPTICS, tuple(views), fresh=number % 2 == 0)


def on_paths(size, seed=1, game=None, **radio):
    fleet = Fleet(mission_of(*["mdeg"] * size, game=game or {"payoffs": "flight"}), seed, **radio)
    for name, vehicle in fleet.vehicles.items():
        vehicle.has_slots = False
        fleet.give(name, Path(0.0, 0, ((0.0, 0.0), (100.0, 0.0))))
    return fleet


def search(fleet, rounds, count=8, path=None):
    sent = []
    for number in range(rounds):
        for name, vehicle in fleet.vehicles.items():
            if vehicle.sensing:
                sent.append(sweep(name, round(fleet.time_s), fleet.time_s, count))
                fleet.give(name, sent[-1])
            fleet.give(name, Beacon(fleet.time_s, Control.SEARCHING, (900, -900, 45), (10, 0, 0), (2000, 0)))
            if path:
                fleet.give(name, Path(0.0, number + 1, path))
        fleet.run(3.0)
    return sent


def received(vehicle):
    return [one for event in vehicle.events[SharedSweeps] for one in event.sweeps]


@pytest.mark.parametrize(("size", "count"), [(2, 1), (3, 36), (8, 20)])
def test_every_sweep_arrives_once_within_5_kb_a_second_with_a_third_lost(size, count):
    fleet = on_paths(size, loss=1 / 3, repeat=0.1, jitter_s=0.6)
    sent = search(fleet, 12, count, SPIRAL)
    assert fleet.radio.bytes_sent / size / fleet.time_s < 4000
    for vehicle in fleet.vehicles.values():
        vehicle.phase = Phase.LANDED
    fleet.run(25.0)
    assert len(sent) >= 11 * size
    for name, vehicle in fleet.vehicles.items():
        assert max(len(packet.data) for packet in vehicle.events[Packet]) <= MAX_PACKET_BYTES
        theirs = {(one.vehicle, one.sequence): one for one in sent if one.vehicle != name}
        assert sorted((one.vehicle, one.sequence) for one in received(vehicle)) == sorted(theirs)
        for got in received(vehicle)[::7]:
            true = theirs[got.vehicle, got.sequence]
            assert (got.optics, got.fresh) == (true.optics, true.fresh)
            assert got.time_s == pytest.approx(true.time_s, abs=1.01)
            for view, true_view in zip(got.views, true.views, strict=True):
                assert view[:4] == pytest.approx(true_view[:4], abs=0.051)
                assert view[4:] == pytest.approx(true_view[4:], abs=1e-4)


def test_a_finds_picture_crosses_in_what_the_sweeps_leave_of_the_budget():
    fleet, jpeg = on_paths(2, loss=1 / 3), random.Random(1).randbytes(12_000)
    fleet.give("uav1", Finds(0.0, (Find("a", 5, 6, 0, 0, "", 3, 0, 0, 0.99, 5, ("uav1",), thumbnail_jpeg=jpeg),)))
    search(fleet, 14, 40, SPIRAL)
    assert [picture.jpeg for picture in fleet.vehicles["uav2"].events[SharedPicture]] == [jpeg]
    assert sum(len(packet.data) + 120 for packet in fleet.vehicles["uav1"].events[Packet]) / fleet.time_s < 4500


def test_a_sweep_too_long_for_a_packet_is_thinned_and_a_broken_one_is_named():
    fleet = on_paths(2).run(1.0)
    fleet.give("uav1", sweep("uav1", 1, 1.0, 200))
    fleet.give("uav1", Sweep(1.0, "uav1", 2, OPTICS, ((0, math.nan, 0, 0, 1, 0, 0, 0),)))
    (got,) = received(fleet.run(2.0).vehicles["uav2"])
    assert 36 <= len(got.views) < 50
    assert got.views[-1][0] == pytest.approx(19.9)
    assert "not shared" in fleet.vehicles["uav1"].events[Notice][-1].text


def test_peers_hear_the_whole_of_what_is_left_of_a_path_and_that_it_is_given_up():
    fleet = on_paths(2).run(2.0)
    heard = fleet.vehicles["uav2"].events[PeerPath]
    fleet.give("uav1", Path(2.0, 1, SPIRAL[:220]))
    fleet.give("uav1", PathProgress(2.0, 1, 50, SPIRAL[49], (0, 0), 100, 100))
    fleet.run(9.0)
    assert LineString(heard[-1].corners_m).hausdorff_distance(LineString(SPIRAL[49:220])) < 20
    fleet.vehicles["uav1"].phase = Phase.RETURNING
    assert fleet.run(2.0) and heard[-1].corners_m == ()


def test_a_silent_peers_path_is_withdrawn():
    fleet = on_paths(2, partitions=[{"at_s": 5, "duration_s": 20}]).run(22.0)
    heard = fleet.vehicles["uav2"].events[PeerPath]
    assert heard[0].corners_m == ((0, 0), (100, 0))
    assert heard[-1].corners_m == ()
    assert fleet.run(10.0) and heard[-1].corners_m == heard[0].corners_m


def test_along_a_path_the_sensor_rests_only_over_worthless_ground_and_stays_on_for_the_way_home():
    fleet = on_paths(2)
    vehicle = fleet.vehicles["uav1"]
    search(fleet, 10)
    assert all(on == {"uav1", "uav2"} for on in fleet.switches)
    fleet.give("uav1", Path(0.0, 0, ((0.0, 0.0), (100.0, 0.0)), worth=0.01))
    assert search(fleet, 2) and not vehicle.sensing
    vehicle.phase = Phase.RETURNING
    assert fleet.run(1.0) and vehicle.sensing
    vehicle.phase = Phase.LANDING
    assert fleet.run(1.0) and not vehicle.sensing


def test_a_sensor_that_sweeps_nothing_is_named():
    assert "gives no looks" in on_paths(2).run(20.0).health("uav1").message


def test_a_beacon_arrives_with_its_age_until_the_vehicle_is_down():
    fleet = on_paths(2).run(2.0)
    fleet.vehicles["uav2"].clock_ahead_s = 1000.0
    fleet.run(1.0).give("uav1", Beacon(3.0, Control.ADRIFT, (1.26, -2, 30), (8, 0, -0.7), (20, -2)))
    heard = fleet.run(4.0).vehicles["uav2"].events[PeerBeacon]
    assert heard[-1].beacon == Beacon(1003.0, Control.ADRIFT, (1.3, -2, 30), (8, 0, -0.7), (20, -2))
    fleet.vehicles["uav1"].phase = Phase.LANDED
    assert fleet.run(2.0) and heard[-1].beacon is None


@settings(max_examples=200)
@given(st.binary(max_size=60))
def test_any_bytes_unpack_to_finite_numbers_or_are_refused(data):
    for unpack in (packing.unpack_views, packing.unpack_corners):
        with contextlib.suppress(ValueError):
            assert all(math.isfinite(sum(point)) for point in unpack(data))
    with contextlib.suppress(ValueError):
        assert 0 <= packing.unpack_optics(data).p_detect <= 1


@pytest.mark.parametrize(
    "flaw", [{"curve": ()}, {"waist": (2.0, 1.0)}, {"focal_px": 0.0}, {"p_detect": math.nan}, {"square_m": 0.0}]
)
def test_optics_that_a_belief_could_not_use_are_refused(flaw):
    with pytest.raises(ValueError, match="optics"):
        packing.unpack_optics(packing.pack_optics(replace(OPTICS, **flaw)))
