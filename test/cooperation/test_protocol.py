"""Sharing over a bad radio, and the packets that must be refused."""

from zlib import crc32

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.negotiators import Fleet, Vehicle, mission_of

from uav_search.cooperation import logbook
from uav_search.cooperation.wire import MAX_HEADER_BYTES, MAX_PACKET_BYTES, VERSION, Broadcast, Run, Stance, pack
from uav_search.events.core import Level, Notice
from uav_search.events.fleet import Packet, PeerIntent, Round, SharedLooks, SharedSightings
from uav_search.events.search import Looks, Observation
from uav_search.events.sensing import Sighting, Sightings
from uav_search.events.vehicle import Phase

RADIOS = st.fixed_dictionaries(
    {
        "loss": st.floats(0, 0.6),
        "delay_s": st.floats(0, 4),
        "jitter_s": st.floats(0, 4),
        "repeat": st.floats(0, 0.5),
        "partitions": st.lists(
            st.fixed_dictionaries(
                {
                    "at_s": st.floats(0, 40),
                    "duration_s": st.floats(1, 60),
                    "vehicles": st.lists(st.sampled_from(["uav1", "uav2"]), max_size=2),
                }
            ),
            max_size=2,
        ),
    }
)
PLAIN_DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text(max_size=30),
    lambda inner: st.lists(inner, max_size=6),
    max_leaves=12,
)


def pair():
    return mission_of("always-cooperate", "always-cooperate")


def contents(looks):
    return sorted((look.vehicle, look.sequence, look.cell, look.detected, look.coverage) for look in looks)


def land(fleet, duration_s):
    for vehicle in fleet.vehicles.values():
        vehicle.phase = Phase.LANDED
    return fleet.run(duration_s)


def assert_all_have_every_look_once(fleet):
    for vehicle in fleet.vehicles.values():
        others = [look for peer in fleet.vehicles.values() if peer is not vehicle for look in peer.looks]
        assert contents(vehicle.shared()) == contents(others)


def sealed(body, version=VERSION):
    data = bytes([version]) + body
    return Packet(data + crc32(data).to_bytes(4, "little"))


def last_fields(fleet, name):
    return msgspec.msgpack.decode(fleet.vehicles[name].events[Packet][-1].data[1:-4])


@settings(max_examples=40)
@given(
    radio=RADIOS,
    seed=st.integers(0, 999),
    clocks=st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=5),
    restarts=st.lists(st.tuples(st.integers(0, 4), st.integers(1, 20)), max_size=3),
)
def test_every_look_arrives_once_whatever_the_radio_clocks_and_restarts_do(radio, seed, clocks, restarts):
    fleet = Fleet(mission_of(*["tit-for-tat"] * len(clocks)), seed, **radio)
    vehicles = list(fleet.vehicles.values())
    for vehicle, ahead_s in zip(vehicles, clocks, strict=True):
        vehicle.clock_ahead_s = ahead_s
    for index, after_s in restarts:
        vehicle = vehicles[index % len(vehicles)]
        state = vehicle.core.state(vehicle.now(fleet.run(after_s).time_s))
        vehicle.restart(fleet.time_s, state)
    land(fleet.run(70), 130)
    assert_all_have_every_look_once(fleet)
    for vehicle in vehicles:
        assert all(len(packet.data) <= MAX_PACKET_BYTES for packet in vehicle.events[Packet])
        assert not any("D" in (result.own, result.other) for result in vehicle.events[Round])
        for peer in vehicles:
            numbers = [result.number for result in vehicle.events[Round] if result.peer == peer.name]
            assert numbers == sorted(set(numbers))


def test_a_shared_look_is_moved_to_the_receivers_clock_also_after_a_battery_swap():
    fleet = Fleet(pair(), partitions=[{"at_s": 0, "duration_s": 60}])
    sender, receiver = fleet.vehicles.values()
    receiver.clock_ahead_s = 5000.0
    state = sender.core.state(sender.now(fleet.run(20).time_s))
    sender.core = None
    fleet.run(30)
    sender.clock_ahead_s = -50.0
    sender.restart(fleet.time_s, state, elapsed_s=30.0)
    land(fleet.run(20), 10)
    assert_all_have_every_look_once(fleet)
    # The scripted sequence number is twenty times the true time of the look.
    assert all(look.time_s == pytest.approx(5000 + look.sequence / 20, abs=0.002) for look in receiver.shared())


def test_a_vehicle_that_lost_everything_is_heard_again_and_gets_the_others_looks_again():
    fleet = Fleet(pair()).run(60)
    forgetful, peer = fleet.vehicles.values()
    forgetful.restart(fleet.time_s)
    forgetful.events.clear()
    assert_all_have_every_look_once(land(fleet.run(30), 5))
    assert peer.events[Round][-1].other == "C"
    assert not peer.events[Notice]


def test_a_clock_that_steps_back_does_not_stop_the_rounds():
    fleet = Fleet(pair(), loss=1.0).run(20)
    fleet.vehicles["uav1"].clock_ahead_s = -3600.0
    assert fleet.run(21).health("uav1").values["round"] == "10"


def test_a_burst_of_sightings_is_spread_over_frames():
    fleet = Fleet(pair(), loss=0.3).run(5)
    sightings = tuple(Sighting("uav1", 2**52 + n, 5.0, n / 7, -n / 3, 1.5, 0.9, n > 9) for n in range(300))
    fleet.give("uav1", Sightings(5.0, sightings))
    sender, receiver = fleet.run(40).vehicles.values()
    heard = [sighting for event in receiver.events[SharedSightings] for sighting in event.sightings]
    assert sorted(heard, key=lambda sighting: sighting.sequence) == list(sightings)
    assert max(len(packet.data) for packet in sender.events[Packet]) <= MAX_PACKET_BYTES


def test_the_largest_header_fits_its_allowance():
    big = 2**53
    wants, cells, runs = [(7, big)] * 7, (249_999,) * 24, [Run(big, [])] * 2
    names = 2**32 - 1, 2**32 - 1, "x" * 24, 2**32 - 1
    largest = Broadcast(*names, big, big, big, [256] * 3, Stance.AWAY, True, 10_000, big, cells, big, wants, runs)
    assert len(pack(largest)) + 2 * 2 <= MAX_HEADER_BYTES  # each run's length grows by two bytes


def test_a_peer_that_missed_more_than_the_log_holds_gets_the_newest(monkeypatch):
    monkeypatch.setattr(logbook, "MAX_ENTRIES", 10)
    fleet = land(Fleet(pair(), partitions=[{"at_s": 0, "duration_s": 100}]).run(100), 20)
    sender, receiver = fleet.vehicles.values()
    assert contents(receiver.shared()) == contents(sender.looks[-10:])
    assert len(receiver.events[Packet][-1].data) < 120


def test_a_packet_does_not_grow_with_the_fleet():
    two, eight = (Fleet(mission_of(*["mdeg"] * size)).run(100).radio.bytes_sent / size for size in (2, 8))
    assert eight < 1.05 * two < 300 * 100


def test_an_own_look_that_peers_would_refuse_does_not_block_the_rest():
    fleet = Fleet(pair()).run(5)
    bad = Observation(99, True, 5.0, "uav1", 1), Observation(1, True, float("nan"), "uav1", 2), Observation(1, True)
    fleet.give("uav1", Looks(5.0, 1, bad))
    assert_all_have_every_look_once(land(fleet.run(10), 2))
    assert "not shared" in fleet.health("uav1").message


class TestRefusals:
    def refusal(self, packet):
        fleet = Fleet(pair(), loss=1.0).run(1)
        fleet.give("uav1", packet)
        receiver = fleet.run(1).vehicles["uav1"]
        health = fleet.health("uav1")
        assert (health.level, health.values["rejected"], health.values["peers"]) == (Level.WARN, "1", "0 of 1")
        assert not receiver.events[SharedLooks] + receiver.events[PeerIntent]
        (notice,) = receiver.events[Notice]
        assert notice.text.removeprefix("rejected: ") in health.message
        return health.message

    def packet_from(self, mission):
        return Fleet(mission).run(10).vehicles["uav2"].events[Packet][-1]

    @given(data=st.binary(max_size=200))
    def test_noise(self, data):
        assert "malformed" in self.refusal(Packet(data))

    def test_any_damaged_or_cut_packet(self):
        data = self.packet_from(pair()).data
        for position in range(0, len(data), 3):
            damaged = data[:position] + bytes([data[position] ^ 4]) + data[position + 1 :]
            assert "malformed" in self.refusal(Packet(damaged))
            assert "malformed" in self.refusal(Packet(data[:position]))

    def test_oversized(self):
        assert "oversized" in self.refusal(Packet(bytes(10**7)))

    def test_deep_nesting(self):
        assert "malformed" in self.refusal(sealed(b"\x91" * 1190 + b"\x00"))

    def test_another_version(self):
        assert "version" in self.refusal(sealed(self.packet_from(pair()).data[1:-4], VERSION + 1))

    def test_another_grid(self):
        assert "different grid" in self.refusal(self.packet_from(mission_of("mdeg", "mdeg", area={"rows": 7})))

    @pytest.mark.parametrize("other", [{"name": "other"}, {"game": {"payoffs": "paper", "round_s": 3}}])
    def test_another_mission(self, other):
        assert "different mission" in self.refusal(self.packet_from(mission_of("mdeg", "mdeg", **other)))

    def test_a_cell_off_the_grid(self):
        fields = last_fields(Fleet(pair()).run(10), "uav2")
        fields[Broadcast.__struct_fields__.index("cells")] = [36]
        assert "cell" in self.refusal(sealed(msgspec.msgpack.encode(fields)))

    @settings(max_examples=150)
    @given(field=st.integers(0, len(Broadcast.__struct_fields__) - 1), value=PLAIN_DATA | st.just(2**53))
    def test_any_value_in_any_field_leaves_the_vehicle_sensing_and_heard(self, field, value):
        fleet = Fleet(pair()).run(6)
        fields = last_fields(fleet, "uav2")
        fields[field] = value
        fleet.give("uav1", sealed(msgspec.msgpack.encode(fields)))
        assert "uav1" in fleet.run(10).switches[-1]
        assert fleet.health("uav2").values["rejected"] == "0"

    def test_a_duplicate_name_is_shown_by_all_and_only_its_first_holder_is_used(self):
        fleet = Fleet(pair()).run(10)
        fleet.vehicles["twin"] = Vehicle(pair(), "uav2", cell=30)
        fleet.run(20)
        assert all("duplicate vehicle name: two are called uav2" in fleet.health(v).message for v in fleet.vehicles)
        assert {look.cell for look in fleet.vehicles["uav1"].shared()} == {1}
        fleet.vehicles["twin"].core = None
        assert fleet.run(40).health("uav1").level is Level.OK
