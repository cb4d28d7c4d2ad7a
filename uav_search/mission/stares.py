"""Step and stare: where a gimbal points for a stare, and how long it takes to get there.

It pans and tilts with the horizon level, and never tilts past straight down, which every gimbal can do. A stare is a
pair of angles, left and forward of straight down: its line of sight is (tan forward, tan left, -1) from the nose.
"""

import math

from uav_search.mission.sensor import GimbalSettings

Stare = tuple[float, float]
Aim = tuple[float, float]  # pitch, with 0 the horizon and -pi/2 straight down; and yaw, anticlockwise from the nose

SETTLE_S = 0.1  # after a slew: the gimbal's lag, and the wait for the report that shows it there
STRAIGHT_DOWN: Aim = (-math.pi / 2, 0.0)


def aim_of(stare: Stare) -> Aim:
    left, forward = map(math.tan, stare)
    return math.atan(math.hypot(left, forward)) - math.pi / 2, math.atan2(left, forward) if left or forward else 0.0


def slew_s(gimbal: GimbalSettings, start: Aim, end: Aim) -> float:
    """From the end of one dwell to the start of the next. Both axes turn at once."""
    widest_rad = max(abs(end[0] - start[0]), abs(math.remainder(end[1] - start[1], math.tau)))
    return math.degrees(widest_rad) / gimbal.max_rate_dps + SETTLE_S
