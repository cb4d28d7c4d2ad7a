"""The height and speed at which a camera and its detector sweep the most ground."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from uav_search.belief.sensor import optics_of, working_range_m
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import GimbalSettings
from uav_search.planning.paths.scans import Scans

LOWEST_M = 20.0  # over trees and wires
HEIGHT_STEP_M = 5.0
GOOD_ENOUGH = 0.98  # of the best sweep rate; among those, the highest flight is the safest


class Sweeping(NamedTuple):
    height_m: float
    speed_mps: float
    swath_m: float
    p_detect: float
    battery_km2: float  # the ground passed over on one battery, after the climb and the descent


def sweeping(mission: Mission, height_m: float | None = None, speed_mps: float | None = None) -> Sweeping:
    """What the first vehicle sweeps as the mission stands, or at that height and speed."""
    name, flight = mission.names[0], mission.flight
    height_m, speed_mps = height_m or mission.site.layers_m[name], speed_mps or flight.speed_mps
    strip = Scans(mission, name, height_m, speed_mps).strip(steered=True)
    vertical_s = height_m / flight.climb_mps + height_m / flight.descent_mps
    search_s = max(flight.endurance_s * (1 - flight.battery_reserve) - vertical_s, 0.0)
    return Sweeping(height_m, speed_mps, strip.width_m, strip.p_detect, strip.width_m * speed_mps * search_s / 1e6)


def advise(mission: Mission, steered: bool, highest_m: float) -> Sweeping:
    """For the mission's camera, fixed or on a gimbal: its own, or else one of 90 degrees a second.

    The speed is the most that the vehicle can hold into `flight.headwind_mps`, or the mission's if that is more. A
    gimbal that cannot keep up leaves gaps, which count against the swath.
    """
    camera, flight = mission.sensor.camera, mission.flight
    assert camera
    camera = replace(camera, gimbal=(camera.gimbal or GimbalSettings()) if steered else None)
    mission = replace(mission, sensor=replace(mission.sensor, camera=camera))
    speed_mps = max(min(flight.top_airspeed_mps - flight.headwind_mps, 20.0), flight.speed_mps)
    range_m = working_range_m(optics_of(mission, mission.names[0]))
    shares = np.linspace(0.45, 0.75, 4) if steered else np.linspace(0.5, 1.0, 11)
    heights_m = np.clip(np.round(shares * range_m / HEIGHT_STEP_M) * HEIGHT_STEP_M, min(LOWEST_M, highest_m), highest_m)
    tried = [sweeping(mission, height_m, speed_mps) for height_m in np.unique(heights_m).tolist()]
    most = max(each.swath_m * each.p_detect for each in tried)
    return [each for each in tried if each.swath_m * each.p_detect >= GOOD_ENOUGH * most][-1]
