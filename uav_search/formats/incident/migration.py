"""Makes the incident log of a run that release 0.1.0 flew, which kept only its record and its nodes' states."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from uav_search.belief.footprint import LOOKING_DOWN
from uav_search.belief.sensor import SensorModel, optics_of
from uav_search.errors import InputError
from uav_search.events.core import Health
from uav_search.events.fleet import SharedLooks
from uav_search.events.search import Effort, Looks, Observation
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.record import Record
from uav_search.formats.run_folder import RunFolder
from uav_search.formats.saved_state import decode_state
from uav_search.mission.mission import Mission

MIGRATED_LOOKS = "looks-"  # begins the id of each effort that stands for such a run's looks
_NUMBERS_A_MINUTE = 600_000  # of a look's sequence, which followed the clock
_COVERAGE_STEPS = 16


def migrate(folder: RunFolder, next_unix_s: float = math.inf) -> Journal:
    """That run, after the runs that it was resumed from. A quick simulation is moved to end before the next began."""
    mission, run = folder.read_mission(), folder.read_run()
    events = list(Record(folder, mission, run.utc_offset_s).events())
    decisions = (event for _, name, event in events if isinstance(event, Health) and name == run.vehicles[0])
    made = next((int(health.values["decisions"]) for health in decisions if "decisions" in health.values), 0)
    earlier = next(_resumed_from(folder, made), None) if made else None
    offset_s = min(run.utc_offset_s, next_unix_s - max((time_s for time_s, _, _ in events), default=0.0))
    log = IncidentLog(migrate(earlier, offset_s + run.started_mission_s) if earlier else Journal(), mission, offset_s)
    log.open(run.started_mission_s, run.simulated)
    looks: dict[tuple[str, int | None], Observation] = {}
    for time_s, vehicle, event in events:
        log.add(vehicle, event, time_s)
        if isinstance(event, Looks | SharedLooks):
            looks |= {(look.vehicle, look.sequence): look for look in event.observations}
    for time_s, effort in _as_efforts(mission, list(looks.values())):
        log.add("", effort, time_s)
    return log.journal


def _resumed_from(folder: RunFolder, decisions: int) -> Iterator[RunFolder]:
    """Earlier runs nearby whose planner had made just the decisions that this one began with."""
    run, site = folder.read_run(), folder.read_mission().site.fingerprint
    for file in sorted([*folder.path.glob("earlier/*/run.json"), *folder.path.parent.glob("*/run.json")], reverse=True):
        other = RunFolder(file.parent)
        with suppress(InputError, OSError):
            saved = decode_state(other.state_file(run.vehicles[0], "planner").read_bytes())
            same = (saved.grid, saved.learned.get("decisions")) == (site, decisions)
            if same and other.read_run().started_unix_s < run.started_unix_s and not other.incident_file.exists():
                yield other


def _as_efforts(mission: Mission, looks: list[Observation]) -> Iterator[tuple[float, Effort]]:
    """A minute's equally full looks become one area searched. They count for what the sensor could really see."""
    groups = defaultdict(list)
    repeats: Counter[tuple[object, ...]] = Counter()
    for look in looks:
        kind = look.vehicle, (look.sequence or 0) // _NUMBERS_A_MINUTE, round(look.coverage * _COVERAGE_STEPS)
        repeats[kind, look.cell] += 1
        groups[(*kind, repeats[kind, look.cell])].append(look)
    chances = {vehicle: _chance_below(mission, vehicle) for vehicle in mission.names}
    grid, half_m = mission.site.grid, mission.area.cell_size_m / 2
    corners = ((-half_m, -half_m), (half_m, -half_m), (half_m, half_m), (-half_m, half_m))
    for (vehicle, minute, steps, repeat), alike in groups.items():
        centres = [grid.centre(look.cell) for look in alike]
        rings = tuple(tuple((east_m + right, north_m + up) for right, up in corners) for east_m, north_m in centres)
        p_detect = min(chances.get(vehicle, 0.0) * steps / _COVERAGE_STEPS, 0.999)
        name = f"{MIGRATED_LOOKS}{vehicle}-{minute}-{steps}-{repeat}"
        yield alike[len(alike) // 2].time_s, Effort(f"{vehicle}'s looks", rings, p_detect, order_id=name)


def _chance_below(mission: Mission, vehicle: str) -> float:
    site = mission.site
    place_m = site.launch_points[vehicle]
    lens_m = np.array([[*place_m, site.ground.up_m(*place_m) + site.layers_m[vehicle]]])
    optics, down = optics_of(mission, vehicle), np.array([LOOKING_DOWN])
    return float(SensorModel(site).detection_chance(optics, lens_m, down, np.array([[place_m]]))[0, 0])
