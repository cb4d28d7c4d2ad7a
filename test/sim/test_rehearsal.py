from collections import Counter

import pytest
from msgspec import convert

from uav_search.events.fleet import Sensing, SharedLooks
from uav_search.events.search import Clue, Looks, OrderAck
from uav_search.events.sweeps import Sweep
from uav_search.events.vehicle import Phase
from uav_search.formats.mission_file import load_mission
from uav_search.mission.fleet_size import with_fleet_size
from uav_search.mission.mission import Mission
from uav_search.mission.site_checks import check_site
from uav_search.sim.rehearsal import Rehearsal


def rehearsal_of(**settings):
    events = []
    mission = convert({"duration_s": 80, **settings}, Mission)
    return Rehearsal(mission, lambda vehicle, event, _: events.append((vehicle, event))), events


def looks(events, vehicle, kind=Looks):
    return [
        look for name, event in events if name == vehicle and isinstance(event, kind) for look in event.observations
    ]


def test_a_cooperator_senses_and_shares_and_a_defector_only_listens():
    vehicles = [{"name": "giver", "strategy": "always-cooperate"}, {"name": "taker", "strategy": "always-defect"}]
    rehearsal, events = rehearsal_of(vehicles=vehicles, game={"payoffs": "paper"}, planner={"name": "c-exp3"})
    rehearsal.run()
    switches = Counter((name, event.on) for name, event in events if isinstance(event, Sensing))
    assert switches["taker", False] >= 15
    given = looks(events, "giver")
    assert len(given) > 10 * len(looks(events, "taker"))
    assert {look.sequence for look in looks(events, "taker", SharedLooks)} == {look.sequence for look in given}


@pytest.mark.parametrize("node", ["perception", "planner", "negotiator"])
def test_the_search_goes_on_after_a_node_is_killed(node):
    faults = [{"kind": "kill-node", "node": node, "vehicle": "uav1", "at_s": 40, "duration_s": 8}]
    rehearsal, events = rehearsal_of(simulation={"faults": faults}, game={"payoffs": "paper"})
    rehearsal.run()
    assert rehearsal.vehicles["uav1"].status.completed
    own = looks(events, "uav1")
    assert len([look for look in own if look.time_s > 55]) > 5
    assert len({look.sequence for look in own}) == len(own)


def test_a_clue_is_acknowledged_and_draws_a_vehicle():
    far_away = {"world": "still", "start": {"east_m": 15, "north_m": 345}}
    settings = {"area": {"rows": 12, "cols": 12}, "planner": {"objective": "find"}, "simulation": {"targets": far_away}}
    rehearsal, events = rehearsal_of(**settings)
    while rehearsal.vehicles["uav1"].status.phase is not Phase.SEARCHING:
        rehearsal.step()
    rehearsal.order(Clue(345.0, 165.0, 10.0, order_id="radio call"))
    rehearsal.run()
    assert [name for name, event in events if isinstance(event, OrderAck) and event.accepted] == ["uav1", "uav2"]
    views = [view for _, event in events if isinstance(event, Sweep) for view in event.views]
    assert min(abs(complex(*view[1:3]) - (345 + 165j)) for view in views) < 25


@pytest.mark.parametrize("size", [1, 3, 8])
def test_the_default_mission_takes_any_fleet(size):
    mission = with_fleet_size(load_mission(), size)
    check_site(mission.site)
    assert mission.names == [f"uav{number}" for number in range(1, size + 1)]


@pytest.mark.parametrize("jump_s", [-3600.0, 3600.0])
def test_the_search_goes_on_through_a_step_of_the_system_clock(jump_s):
    def on_stepped_clock(method):
        return lambda *given: method(*given[:-1], given[-1]._replace(mission_s=given[-1].mission_s + lead_s))

    rehearsal, events = rehearsal_of(duration_s=130, simulation={"targets": {"world": "still"}})
    lead_s = 5000.0
    for core in (core for vehicle in rehearsal.vehicles.values() for core in vehicle.cores.values()):
        core.handle, core.tick = on_stepped_clock(core.handle), on_stepped_clock(core.tick)
    while rehearsal.now.mission_s < 60:
        rehearsal.step()
    lead_s += jump_s
    events.clear()
    rehearsal.run()
    for name, vehicle in rehearsal.vehicles.items():
        assert vehicle.status.reason == "the search time is up"
        assert len(looks(events, name)) > 15
        assert len(looks(events, name, SharedLooks)) > 15
