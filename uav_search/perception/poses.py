"""The recent poses of the vehicle or of its gimbal, and where it was between them."""

import math
from collections import deque
from typing import Generic, TypeVar

from msgspec.structs import replace

from uav_search.events.vehicle import CameraPose, Pose

# Flight publishes nothing for a second after an estimator reset, so a longer gap may hide a jump.
MAX_GAP_S = 0.7
HISTORY_S = 10.0  # also the slowest detector that can be used
MAX_POSES = 1000

AnyPose = TypeVar("AnyPose", Pose, CameraPose)


class PoseHistory(Generic[AnyPose]):
    def __init__(self, max_gap_s: float = MAX_GAP_S) -> None:
        self._max_gap_s = max_gap_s
        self._poses: deque[AnyPose] = deque(maxlen=MAX_POSES)
        self.latest_s = -math.inf

    def add(self, pose: AnyPose) -> None:
        """A pose that is not finite or is out of order is dropped."""
        motion = sum(pose.velocity_mps) if isinstance(pose, Pose) else 0.0
        if not math.isfinite(pose.time_s + sum(pose.position_m) + motion + sum(pose.orientation)):
            return
        if pose.time_s <= self.latest_s:
            if pose.time_s > self.latest_s - MAX_GAP_S:
                return
            self._poses.clear()  # the clock was set back
        self._poses.append(pose)
        self.latest_s = pose.time_s

    def at(self, time_s: float) -> AnyPose | None:
        """None outside the history, and inside a gap."""
        before, after = self.around(time_s)
        if after is None or after.time_s == time_s:
            return after
        return _between(before, after, time_s) if before else None

    def around(self, time_s: float) -> tuple[AnyPose | None, AnyPose | None]:
        """The first pose at or after that time, and before it the previous one, unless there is a gap between them."""
        if not self.latest_s - HISTORY_S <= time_s <= self.latest_s:
            return None, None
        after = self._poses[-1]
        for before in reversed(self._poses):
            if before.time_s < time_s:
                return before if after.time_s - before.time_s <= self._max_gap_s else None, after
            after = before
        return None, after


def _between(before: AnyPose, after: AnyPose, time_s: float) -> AnyPose:
    share = (time_s - before.time_s) / (after.time_s - before.time_s)
    east_m, north_m, up_m = (a + share * (b - a) for a, b in zip(before.position_m, after.position_m, strict=True))
    pairs = list(zip(before.orientation, after.orientation, strict=True))
    # q and -q are the same attitude: blend the nearer pair.
    sign = math.copysign(1.0, sum(a * b for a, b in pairs))
    blend = [a + share * (sign * b - a) for a, b in pairs]
    norm = math.hypot(*blend) or 1.0
    x, y, z, w = (part / norm for part in blend)
    return replace(after, time_s=time_s, position_m=(east_m, north_m, up_m), orientation=(x, y, z, w))
