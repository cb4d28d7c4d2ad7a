"""What the two flight campaigns share: random missions, an operator, and a judge that sees only the truth."""

import argparse
import math
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from uav_search.errors import InputError
from uav_search.events.autopilot import Mode
from uav_search.events.vehicle import Command, Phase
from uav_search.flight.routing import length_m, shortest_way
from uav_search.formats.settings_reader import read_settings
from uav_search.mission.failsafe_settings import landing_charge
from uav_search.mission.mission import Mission
from uav_search.mission.site_checks import check_site
from uav_search.sim.rehearsal import STEPS_PER_S, Rehearsal

# What state a vehicle was in at a mishap. In the last two no software could have helped it.
GUIDED, RECOVERED = "with its position", "with its position back after a drift"
ADRIFT, POWERLESS = "adrift with no position", "with its motors stopped by the fault"
OPERATOR_DELAY_S = 10.0
# The quickest way down that the simulated autopilot has, and the time to notice and turn round.
DESCENT_MPS, TOUCHDOWN_S, TURN_S = 1.5, 12.0, 10.0


def seeds_from_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="100 rehearsals in place of 1,000")
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    return range(arguments.first_seed, arguments.first_seed + (100 if arguments.quick else arguments.seeds))


def random_mission(rng, vehicles, faults, **simulation):
    """Draw until a site can be flown. A third have terrain, and a third have no-fly zones."""
    while True:
        try:
            mission = read_settings(Mission, _draw(rng, vehicles, faults, simulation), Path())
            check_site(mission.site)
        except InputError:
            continue
        return mission


def _draw(rng, vehicles, faults, simulation):
    rows, cols, cell_m = rng.randint(3, 6), rng.randint(3, 6), rng.uniform(20, 40)
    area = {"rows": rows, "cols": cols, "cell_size_m": cell_m}
    if rng.random() < 1 / 3:
        corner = {"east_m": rng.randint(1, cols - 1) * cell_m, "north_m": rng.randint(1, rows - 1) * cell_m}
        area["no_fly"] = [{"centre": corner, "radius_m": rng.uniform(2, cell_m / 3)}]
        area["blocked"] = rng.sample(range(rows * cols), rng.randint(1, 3))
    if rng.random() < 1 / 3:
        east, north = rng.uniform(-0.12, 0.12), rng.uniform(-0.12, 0.12)
        posts = range(-2, 9)
        lines = [[489.4 + 50 * (east * x + north * y) + rng.uniform(-3, 3) for x in posts] for y in reversed(posts)]
        heights = [" ".join(f"{height:.1f}" for height in line) for line in lines]
        area["terrain"] = {"west_m": -100, "south_m": -100, "spacing_m": 50, "heights_amsl_m": heights}
    # Launch points lie round the grid and inside it, where the other vehicles search.
    launches = []
    while len(launches) < vehicles:
        point = rng.uniform(-40, cols * cell_m + 40), rng.uniform(-40, rows * cell_m + 40)
        if all(math.dist(point, other) > 15 for other in launches):
            launches.append(point)
    wind_mps, wind_rad = rng.uniform(0, 7), rng.uniform(0, math.tau)
    return {
        "seed": rng.randrange(2**31),
        "duration_s": rng.uniform(20, 50),
        "area": area,
        "vehicles": [
            {"name": f"uav{number}", "launch": {"east_m": east_m, "north_m": north_m}}
            for number, (east_m, north_m) in enumerate(launches, 1)
        ],
        "flight": {
            "height_m": rng.uniform(10, 20),
            "speed_mps": rng.uniform(5, 11),
            "acceleration_mps2": rng.uniform(2, 4),
            "endurance_s": 600,
        },
        "planner": {"name": rng.choice(["c-exp3", "random", "lawnmower"])},
        "simulation": {
            "wind_east_mps": wind_mps * math.cos(wind_rad),
            "wind_north_mps": wind_mps * math.sin(wind_rad),
            "faults": faults,
            **simulation,
        },
    }


def random_fault(rng, kind, vehicles):
    amounts = {
        "battery-drop": rng.uniform(0.05, 0.3),
        "estimator-reset": rng.uniform(1, 3),
        "altitude-bias": rng.uniform(-1, 1),  # in flight, where it cannot be measured
    }
    return {
        "kind": kind,
        "at_s": rng.uniform(2, 80),
        "vehicle": f"uav{rng.randint(1, vehicles)}",
        "duration_s": rng.choice([rng.uniform(0.2, 2), rng.uniform(2, 10), rng.uniform(10, 45)]),
        "node": rng.choice(["perception", "planner", "negotiator", "flight"]),
        "amount": amounts.get(kind),
    }


@dataclass
class Verdict:
    """Sets hold vehicles' names."""

    mishaps: list[tuple[str, str]] = field(default_factory=list)  # the vehicle's state, and the kind
    drifts_m: dict[str, float] = field(default_factory=dict)
    below_reserve: set[str] = field(default_factory=set)
    overrides: int = 0
    unfinished: set[str] = field(default_factory=set)
    flown: int = 0
    released: set[str] = field(default_factory=set)
    closest_m: float = math.inf  # of two guided vehicles


def fly(mission, commands=(), attended=True):
    """The operator gives these commands (time, vehicle, command), and if attending, resumes what hovers."""
    rehearsal, verdict = Rehearsal(mission), Verdict()
    aircraft = {name: vehicle.aircraft for name, vehicle in rehearsal.vehicles.items()}
    commands = sorted(commands, key=lambda entry: entry[0])
    charges = {name: plane.battery for name, plane in aircraft.items()}
    states, waiting_s = dict.fromkeys(aircraft, GUIDED), dict.fromkeys(aircraft, 0.0)
    lost_at, no_return, doomed = {}, set(), set()
    last_fault_s = max((fault.at_s + fault.duration_s for fault in mission.simulation.faults), default=0.0)
    while not rehearsal.over:
        rehearsal.step()
        while commands and commands[0][0] <= rehearsal.now.mission_s:
            rehearsal.command(*commands.pop(0)[1:])
        if not attended and rehearsal.now.mission_s > last_fault_s:
            _skip_hovering(aircraft, charges)
        for name, plane in aircraft.items():
            phase = rehearsal.vehicles[name].status.phase
            if phase is Phase.RELEASED:
                verdict.released.add(name)
            hovering = (phase is Phase.RELEASED and plane.mode is Mode.HOLD) or phase is Phase.HOLDING
            waiting_s[name] = waiting_s[name] + 1 / STEPS_PER_S if hovering and attended else 0.0
            if waiting_s[name] > OPERATOR_DELAY_S:
                waiting_s[name] = 0.0
                rehearsal.command(name, Command.RESUME)
            sudden, charges[name] = charges[name] - plane.battery > 0.01, plane.battery
            if sudden and plane.battery < landing_charge(mission.site, name):
                doomed.add(name)
            doubtful = sudden or (plane.taken_over and rehearsal.now.mission_s % 1 == 0)
            if name not in no_return and doubtful and not _can_return(mission, name, plane):
                no_return.add(name)
            if plane.airframe.height_m > 0:
                states[name] = _state(plane, states[name], name in doomed, phase)
            if states[name] == ADRIFT:
                drift_m = math.dist(lost_at.setdefault(name, plane.position_m[:2]), plane.position_m[:2])
                verdict.drifts_m[name] = max(drift_m, verdict.drifts_m.get(name, 0.0))
        for mishap in rehearsal.mishaps[len(verdict.mishaps) :]:
            worst = max((states[name] for name in mishap.vehicles), key=(GUIDED, RECOVERED, ADRIFT, POWERLESS).index)
            verdict.mishaps.append((worst, mishap.kind.value))
        for one, other in combinations((plane for name, plane in aircraft.items() if states[name] == GUIDED), 2):
            verdict.closest_m = min(verdict.closest_m, math.dist(one.position_m, other.position_m))

    for name, plane in aircraft.items():
        phase = rehearsal.vehicles[name].status.phase
        verdict.overrides += plane.overrides
        verdict.flown += phase is Phase.LANDED
        if name not in no_return and phase is Phase.LANDED and plane.battery < mission.flight.battery_reserve:
            verdict.below_reserve.add(name)
        if phase not in (Phase.LANDED, Phase.FAILED):
            verdict.unfinished.add(name)
    return verdict


def _skip_hovering(aircraft, charges):
    """While all that is left in the air hangs still in Hold, only the batteries change."""
    flying = {name: plane for name, plane in aircraft.items() if plane.armed}
    if flying and all(p.mode is Mode.HOLD and math.hypot(*p.airframe.velocity_mps) < 0.01 for p in flying.values()):
        used = min(plane.battery - plane.parameters["BAT_CRIT_THR"] for plane in flying.values())
        for name, plane in flying.items():
            charges[name] = plane.battery = plane.battery - max(used, 0.0)


def _state(plane, before, doomed, phase):
    if not plane.armed or (doomed and plane.battery == 0):
        return POWERLESS
    if not plane.commander.position_valid:
        return ADRIFT
    return GUIDED if before == GUIDED or phase is Phase.SEARCHING else RECOVERED


def _can_return(mission, name, plane):
    """At cruise speed by the shortest way, and then straight down."""
    site, flight = mission.site, mission.flight
    home = site.launch_points[name]
    way = shortest_way(site.airspace(name), plane.position_m[:2], home)
    top_m = max(plane.position_m[2], site.surface.up_m(*home) + site.layers_m[name] * (length_m(way) > 3))
    needed_s = TURN_S + length_m(way) / flight.speed_mps + (top_m - site.ground.up_m(*home)) / DESCENT_MPS + TOUCHDOWN_S
    return plane.battery - needed_s / flight.endurance_s >= flight.battery_reserve
