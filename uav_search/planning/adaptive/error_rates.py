"""The sensor's error rates, as the belief uses them."""

from typing import NamedTuple

from uav_search.events.search import Observation
from uav_search.planning.planner import PlannerOptions

_LEAST_COVERAGE_OF_A_HIT = 0.05


class ErrorRates(NamedTuple):
    """Neither outcome is ever taken as certain, so no run of looks can leave the belief empty."""

    p_detect: float
    p_false_alarm: float

    @classmethod
    def of(cls, options: PlannerOptions) -> "ErrorRates":
        p_detect = min(options.p_detect, 0.999)
        return cls(p_detect, min(max(options.p_false_alarm, 1e-5), 0.99 * p_detect))

    def chances(self, observation: Observation) -> tuple[float, float]:
        """The chances of a hit in this look, with a target in the cell and with none."""
        coverage = max(observation.coverage, _LEAST_COVERAGE_OF_A_HIT * observation.detected)
        return self.p_detect * coverage, self.p_false_alarm * coverage
