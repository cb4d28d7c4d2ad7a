"""The first seeds of the two campaigns in benchmarks/."""

import pytest

from benchmarks import flight_faults, flight_separation
from benchmarks.flight_campaign import GUIDED


@pytest.mark.parametrize("seed", range(10))
def test_random_faults(seed):
    _, verdict = flight_faults.rehearse(seed)
    assert GUIDED not in dict(verdict.mishaps)
    assert not (verdict.below_reserve or verdict.overrides or verdict.unfinished)


@pytest.mark.parametrize("seed", range(10))
def test_random_fleets_stay_apart(seed):
    mission, verdict = flight_separation.rehearse(seed)
    assert verdict.flown >= 2
    assert verdict.closest_m >= mission.flight.separation_m
