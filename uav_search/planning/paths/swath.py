"""The strip of ground that a sensor sweeps, worked out from the sensor model over level, open ground.

The lateral range curve gives the chance of detection at each distance from the track, and the area under it is the
sweep width (Koopman, "Search and Screening", 1946). A strip has the curve's peak and its area.
"""

from collections.abc import Sequence

import numpy as np

from uav_search.belief.footprint import Mount, Quaternion, turn
from uav_search.belief.lattice import Floats
from uav_search.belief.sensor import SensorModel, optics_of
from uav_search.mission.mission import Mission
from uav_search.mission.travel import nose_offset_rad
from uav_search.planning.paths.costs import FAR_OFF_M
from uav_search.planning.paths.problem import Strip
from uav_search.planning.paths.raster import Points, as_pairs, as_point

SAMPLES = 241  # along each side of the ground that is tried
BLIND_WIDTH_M = 20.0  # for a camera that can detect nothing, whose vehicle still needs a path
NARROWEST_M = 4.0  # lanes closer than this are finer than a vehicle holds its track


class LevelGround:
    """Asks the sensor model about a vehicle that flies east at a height."""

    def __init__(self, mission: Mission, vehicle: str, height_m: float | None = None) -> None:
        self.optics = optics_of(mission, vehicle)
        self.height_m = height_m or mission.site.layers_m[vehicle]
        self._model = SensorModel(mission.site)
        self._lens_m = np.array(
            [[*as_point(FAR_OFF_M), mission.site.ground.up_m(*as_point(FAR_OFF_M)) + self.height_m]]
        )

    def outline(self, orientation: Quaternion) -> Points:
        corners_m = self._model.footprints(self.optics, self._lens_m, np.array([orientation]))[0]
        return corners_m @ np.array([1, 1j]) - FAR_OFF_M

    def chances(self, orientations: Sequence[Quaternion], offsets_m: Points) -> Floats:
        """For each view, at points ahead of the vehicle and to its left."""
        count = len(orientations)
        points_m = np.broadcast_to(as_pairs(FAR_OFF_M + offsets_m.ravel()), (count, offsets_m.size, 2))
        lenses_m = self._lens_m.repeat(count, axis=0)
        return self._model.detection_chance(self.optics, lenses_m, np.array(orientations), points_m).reshape(
            count, *offsets_m.shape
        )


def fixed_strip(mission: Mission, vehicle: str, height_m: float | None = None) -> Strip:
    """Of a camera that is not steered, or of a sensor with no camera."""
    camera, level = mission.sensor.camera, LevelGround(mission, vehicle, height_m)
    if camera is None:
        return Strip(level.optics.square_m or BLIND_WIDTH_M, mission.sensor.p_detect)
    orientation = Mount(camera).place((0, 0, 0), turn(2, nose_offset_rad(camera)))[1]
    outline = level.outline(orientation)
    ahead_m, left_m = (
        np.linspace(side.min(), side.max(), 2 * SAMPLES + 1)[1::2] for side in (outline.real, outline.imag)
    )
    offsets_m = ahead_m + 1j * left_m[:, None]
    chances = level.chances([orientation], offsets_m)[0]
    if not chances.any():
        return Strip(BLIND_WIDTH_M, mission.sensor.p_detect)
    curve = chances.max(axis=1)
    width_m = float(curve.sum() * (left_m[1] - left_m[0]) / curve.max())
    aim_m = complex((offsets_m * chances).sum().real / chances.sum(), left_m @ curve / curve.sum())
    return Strip(max(width_m, NARROWEST_M), float(curve.max()), aim_m)
