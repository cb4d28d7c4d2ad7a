"""How a target differs from a false alarm within a pass. Perception weighs by this model; the simulator draws from it.

A sensor raises false alarms at λ = -ln(1 - p_false_alarm) / cell area, for each square metre that it sweeps. A share
of them are *decoys*, such as a warm rock, which show like a target on every pass. The rest are *clutter*, which seldom
shows again. With T targets a square metre, the odds that something lasting made a run of detections are

    (T p_detect + λ decoys / S) S / (λ (1 - decoys)) · (0.85 / 0.05)^hits · (0.15 / 0.95)^misses

over the later glimpses that held its place: the track score of a sequential probability ratio test. These rates are
assumptions. S is the likelihood ratio of the detector's score: as measured, or else r / (1 - r), where r is how far the
score lies from the threshold to 1.
"""

import math

import numpy as np

from uav_search.belief.sensor import optics_of
from uav_search.mission.detectors import SCORE_RATIOS
from uav_search.mission.mission import Mission

GLIMPSE_S = 0.45  # frames closer together than this count as one: a glint lasts several frames of a fast camera
TARGET_SHOWS = 0.85  # in a glimpse, on a pass that detects it
CLUTTER_SHOWS = 0.05
FILMED_DECOYS = 0.5  # of a real camera's false alarms, unless the mission says otherwise: most are lamps or stones
SCORES = (0.1, 0.97)  # beyond these, a score says no more

HIT_LOG_RATIO = math.log(TARGET_SHOWS / CLUTTER_SHOWS)
MISS_LOG_RATIO = math.log((1 - TARGET_SHOWS) / (1 - CLUTTER_SHOWS))


class FalseAlarms:
    def __init__(self, mission: Mission, *, filmed: bool = False) -> None:
        """`filmed` is for a detector that examines real images."""
        sensor, flight, grid = mission.sensor, mission.flight, mission.site.grid
        decoys = FILMED_DECOYS * filmed if sensor.decoy_share is None else sensor.decoy_share
        # As things on the ground, of which a pass shows the share `p_detect`.
        per_m2 = -math.log1p(-sensor.p_false_alarm) / grid.cell_size_m**2 / sensor.p_detect
        self.decoys_per_m2, self.clutter_per_m2 = per_m2 * decoys, per_m2 * (1 - decoys)
        self.lowest_score = sensor.camera.min_confidence if sensor.camera else 0.0
        self._measured = SCORE_RATIOS.get(sensor.camera.detector) if sensor.camera and filmed else None
        # One target is expected in the area, or in what one battery sweeps of it: the likeliest ground comes first.
        name = mission.names[0]
        height_m = mission.site.layers_m[name]
        swath_m = sensor.camera.footprint_m(height_m)[0] if sensor.camera else optics_of(mission, name).square_m or 0
        swept_m2 = swath_m * flight.speed_mps * flight.endurance_s * len(mission.names)
        self.targets_per_m2 = 1 / min(int(grid.open_mask.sum()) * grid.cell_size_m**2, swept_m2)

    def first_odds(self, score: float) -> float:
        """That a first detection with that score is of something lasting, a target or a decoy."""
        lasting = self.targets_per_m2 * self._score_ratio(score) + self.decoys_per_m2
        return lasting / max(self.clutter_per_m2, lasting * 1e-4)

    def target_share(self, score: float) -> float:
        """The chance that something lasting with that score is a target."""
        targets = self.targets_per_m2 * self._score_ratio(score)
        return targets / (targets + self.decoys_per_m2)

    def _score_ratio(self, score: float) -> float:
        if self._measured:
            return float(np.interp(score, [at for at, _ in self._measured], [ratio for _, ratio in self._measured]))
        rank = (score - self.lowest_score) / max(1 - self.lowest_score, 1e-9)
        rank = min(max(rank, SCORES[0]), SCORES[1])
        return rank / (1 - rank)
