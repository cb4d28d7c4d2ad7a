"""Checks that the camera can see a target from where the vehicles will fly."""

import math

from uav_search.belief.sensor import optics_of, working_range_m
from uav_search.errors import InputError
from uav_search.mission.mission import Mission


def require_sight(mission: Mission, notes: list[str]) -> None:
    """A vehicle that cannot see would spend its battery and clear nothing."""
    camera = mission.sensor.camera
    if camera is None:
        return
    name, height_m = max(mission.site.layers_m.items(), key=lambda layer: layer[1])
    optics = optics_of(mission, name)
    range_m = height_m if camera.gimbal else height_m / math.cos(math.radians(camera.tilt_deg))
    pixels = camera.target_size_m * camera.focal_px / range_m
    working_m = working_range_m(optics) * height_m / range_m
    seen = f"from {name}'s {height_m:g} m a target of {camera.target_size_m:g} m is {pixels:.1f} pixels across"
    advice = f"keep every layer below {math.floor(working_m)} m with --height, or use a narrower --fov"
    if range_m >= optics.max_range_m:
        raise InputError(
            f"the camera cannot see the target: {seen}, and its range is {optics.max_range_m:.0f} m; {advice}"
        )
    if height_m > working_m:
        notes.append(f"The detector is short of pixels and will miss more: {seen}. To mend that, {advice}.")
