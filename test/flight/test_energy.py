import pytest

from uav_search.flight.energy import Energy
from uav_search.mission.flight import FlightSettings

SETTINGS = FlightSettings(speed_mps=10, acceleration_mps2=4, endurance_s=1000, headwind_mps=2, top_airspeed_mps=15)


@pytest.mark.parametrize(
    ("charge_at", "drain_per_s"),
    [
        (lambda s: 1 - s / 2000, 1 / 1000),  # a slower drain is not relied on
        (lambda s: 1 - s / 430, 1 / 430),
        (lambda s: 1 - s / 1000 - 0.3 * (s > 100), 1 / 1000),  # a sudden drop is no drain
        (lambda s: max(1 - s / 60, 0.5), 1 / 1000),  # nor is the battery of PX4's simulator
    ],
)
def test_the_drain_is_measured_from_whole_percents(charge_at, drain_per_s):
    energy, highest = Energy(SETTINGS), 0.0
    for time_s in range(200):
        energy.measure(round(charge_at(time_s), 2), time_s)
        highest = max(highest, energy.drain_per_s)
    assert energy.drain_per_s == pytest.approx(drain_per_s, rel=0.06)
    assert highest < 1.2 * drain_per_s
