"""Follows each object from frame to frame, so that a look yields one sighting of it however fast the sensor runs.

A tracklet is such a run of detections. It is weighed over all the frames that held its place, with it or without.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from uav_search.events.sensing import Detection, Sighting
from uav_search.geo.rings import Point
from uav_search.perception.false_alarms import GLIMPSE_S, HIT_LOG_RATIO, MISS_LOG_RATIO, FalseAlarms

GATE_SIGMAS = 3.5  # two positions of one object differ by more than this once in 450
TARGET_SPEED_MPS = 3.0  # a jog
COAST_S = 1.5  # the gate grows for this long without a detection; a wider one would take in the next person
MAX_TRACKLETS = 200
STILL_MPS = 0.6
MIN_SPAN_S = 1.5  # to call an object still, or to have weighed it well
PARALLAX = 0.1  # a wrong ground height makes a still object seem to move by this share of the vehicle's speed
MIN_PRESENCE = 0.001
ONE_OFF_PRESENCE = 0.45  # at most
AS_GOOD = 0.99  # a view with this share of the first one's chance of detection should show the object too


@dataclass(slots=True)
class Tracklet:
    first_s: float
    last_s: float
    east_m: float  # smoothed, and up to date
    north_m: float
    frames: int = 0
    sum_age_s: float = 0.0
    sum_east_m: float = 0.0
    sum_north_m: float = 0.0
    sum_age_squared: float = 0.0
    sum_age_east: float = 0.0
    sum_age_north: float = 0.0
    sum_error_m: float = 0.0
    vehicle_mps: float = 0.0  # the fastest
    sum_score: float = 0.0
    best_score: float = 0.0
    thumbnail_jpeg: bytes = b""
    first_chance: float = 0.0  # of detection, in its first frame
    glimpse_s: float = 0.0  # when the latest glimpse began
    glimpses: int = 0  # after the first
    shown: float = 0.0  # in how many of those, but for the latest, it showed; a part of a glimpse counts as a part
    latest_frames: int = 0
    latest_hits: int = 0

    def add(self, point: Detection, error_m: float, time_s: float, vehicle_mps: float) -> None:
        self.frames += 1
        self.last_s = max(self.last_s, time_s)
        weight = max(1 / self.frames, 0.7)
        self.east_m += weight * (point.east_m - self.east_m)
        self.north_m += weight * (point.north_m - self.north_m)
        age_s = time_s - self.first_s
        self.sum_age_s += age_s
        self.sum_age_squared += age_s * age_s
        self.sum_age_east += age_s * point.east_m
        self.sum_age_north += age_s * point.north_m
        self.vehicle_mps = max(self.vehicle_mps, vehicle_mps)
        self.sum_east_m += point.east_m
        self.sum_north_m += point.north_m
        self.sum_error_m += error_m
        self.sum_score += point.confidence
        if point.confidence >= self.best_score:
            self.best_score = point.confidence
            self.thumbnail_jpeg = point.thumbnail_jpeg or self.thumbnail_jpeg

    def weigh(self, time_s: float, hit: bool) -> None:
        """Count a frame that held its place."""
        if time_s - self.glimpse_s >= GLIMPSE_S:
            self.shown, self.glimpses = self.hits, self.glimpses + 1
            self.glimpse_s, self.latest_frames, self.latest_hits = time_s, 0, 0
        if self.glimpses:
            self.latest_frames += 1
            self.latest_hits += hit

    @property
    def hits(self) -> float:
        """The glimpses after the first in which it showed."""
        return self.shown + self.latest_hits / max(self.latest_frames, 1)

    def sighting(self, vehicle: str, sequence: int, alarms: FalseAlarms) -> Sighting:
        score = self.sum_score / self.frames
        log_odds = math.log(alarms.first_odds(score))
        log_odds += self.hits * HIT_LOG_RATIO + (self.glimpses - self.hits) * MISS_LOG_RATIO
        presence = max((1 + math.tanh(log_odds / 2)) / 2, MIN_PRESENCE)
        if not self.hits:  # however rare the mission says that false alarms are
            presence = min(presence, ONE_OFF_PRESENCE)
        share = alarms.target_share(score)
        return Sighting(vehicle, sequence, *self.mean, self.error_m, presence * share, self.moving, share)

    @property
    def mean(self) -> tuple[float, float, float]:
        """Time, east and north. An object in steady motion was at that place at that time."""
        count = self.frames
        return self.first_s + self.sum_age_s / count, self.sum_east_m / count, self.sum_north_m / count

    @property
    def place_m(self) -> tuple[float, float]:
        """Where it is now, as well as can be told."""
        return (self.east_m, self.north_m) if self.moving else self.mean[1:]

    @property
    def error_m(self) -> float:
        """No smaller than one frame's, because frames seconds apart share the vehicle's own error."""
        return self.sum_error_m / self.frames

    @property
    def moving(self) -> bool | None:
        """By the least-squares speed. None if that is neither clearly more than the errors nor clearly nothing."""
        span_s, mean_age_s = self.last_s - self.first_s, self.sum_age_s / self.frames
        if self.frames < 3 or span_s <= 0:
            return None
        slopes = self.sum_age_east - mean_age_s * self.sum_east_m, self.sum_age_north - mean_age_s * self.sum_north_m
        speed_mps = math.hypot(*slopes) / (self.sum_age_squared - mean_age_s * self.sum_age_s)
        if speed_mps > max(2 * self.error_m / span_s, STILL_MPS) + PARALLAX * self.vehicle_mps:
            return True
        return False if span_s >= MIN_SPAN_S and speed_mps < STILL_MPS else None


class Tracker:
    def __init__(self, default_error_m: float) -> None:
        self._default_error_m = default_error_m
        self._tracklets: list[Tracklet] = []

    def __len__(self) -> int:
        return len(self._tracklets)

    def add(
        self,
        points: Sequence[Detection],
        time_s: float,
        vehicle_mps: float,
        chances_at: Callable[[Sequence[Point]], list[float]],
        *,
        proves_misses: bool = True,
    ) -> None:
        """Take one frame. Two of its points are never the same object.

        `chances_at` gives the frame's chance of detection at some places.
        """
        tracklets = self._tracklets
        errors_m = [self._default_error_m if point.error_m is None else point.error_m for point in points]
        pairs = []
        for number, tracklet in enumerate(tracklets):
            moved_m = TARGET_SPEED_MPS * min(abs(time_s - tracklet.last_s), COAST_S)
            for index, point in enumerate(points):
                distance_m = math.hypot(point.east_m - tracklet.east_m, point.north_m - tracklet.north_m)
                if distance_m <= GATE_SIGMAS * errors_m[index] + moved_m:
                    pairs.append((distance_m + moved_m, index, number))  # one just seen comes first
        matches = nearest_first(pairs)
        taken = set(matches.values())
        missed = [tracklet for number, tracklet in enumerate(tracklets) if proves_misses and number not in taken]
        new = []
        for index, point in enumerate(points):
            if index in matches:
                tracklet = tracklets[matches[index]]
                tracklet.weigh(time_s, hit=True)
            else:
                tracklet = Tracklet(time_s, time_s, point.east_m, point.north_m, glimpse_s=time_s)
                new.append(tracklet)
            tracklet.add(point, errors_m[index], time_s, vehicle_mps)
        if missed or new:
            chances = chances_at([(tracklet.east_m, tracklet.north_m) for tracklet in (*new, *missed)])
            for tracklet, chance in zip(new, chances, strict=False):
                tracklet.first_chance = chance
            for tracklet, chance in zip(missed, chances[len(new) :], strict=True):
                if chance > AS_GOOD * tracklet.first_chance:
                    tracklet.weigh(time_s, hit=False)
        tracklets += new

    def due(self, now_s: float, span_s: float) -> bool:
        """Whether the first has been followed for that long. A newcomer is given time too, but not for ever."""
        if not self._tracklets:
            return False
        oldest_s, newest_s = (now_s - self._tracklets[index].first_s for index in (0, -1))
        return (oldest_s >= span_s and newest_s >= MIN_SPAN_S) or not 0 <= oldest_s < span_s + MIN_SPAN_S

    def take(self) -> list[Tracklet]:
        """End all tracklets. They end together so that each object is there once."""
        ended, self._tracklets = self._tracklets, []
        return ended


def nearest_first(pairs: list[tuple[float, int, int]]) -> dict[int, int]:
    """Match one to one, from (cost, left, right), the cheapest pairs first."""
    matches: dict[int, int] = {}
    taken = set()
    for _, left, right in sorted(pairs):
        if left not in matches and right not in taken:
            matches[left] = right
            taken.add(right)
    return matches
