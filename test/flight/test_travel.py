import numpy as np
import pytest
from support.flying import make_mission

from uav_search.mission.travel import Travel

FLIGHT = {"speed_mps": 10, "acceleration_mps2": 4, "headwind_mps": 2, "top_airspeed_mps": 15}
SITE = make_mission(flight=FLIGHT).site


@pytest.mark.parametrize(
    ("wind_mps", "ground_mps", "air_mps"),
    [
        ((0, 0), 10, 10),
        ((4, 0), 10, 10),  # a tailwind is not counted on
        (None, 10, 12),
        ((-4, 0), 10, 14),
        ((-9, 0), 6, 15),
        ((0, 12), 9, 15),
        ((-30, 0), 2.5, 15),
    ],
)
def test_the_way_home_is_costed_by_the_wind_triangle(wind_mps, ground_mps, air_mps):
    power = (15**3 + 0.6 * air_mps**3) / (15**3 + 0.6 * 10**3)
    drains_s = Travel(SITE).home_drains_s([(0, 0), (400, 0)], wind_mps)
    assert drains_s == pytest.approx([power * (400 / ground_mps + 10 / 4)])


@pytest.mark.parametrize(("cut_m", "stops"), [(None, 1), (0.0, 3)])
def test_a_corner_costs_no_time_unless_it_is_a_stop(cut_m, stops):
    times_s = Travel(SITE, cut_m).leg_times_s([(0, 0), (200, 0), (200, 50), (0, 50)])
    assert times_s.sum() == pytest.approx(450 / 10 + stops * 10 / 4, abs=0.01)


def test_many_polylines_are_priced_as_each_would_be_alone():
    lines = np.random.default_rng(1).uniform(0, 80, (5, 7, 2))
    travel = Travel(SITE)
    alone = [travel.leg_drains_s(line, (3, -6), 4.0) for line in lines]
    assert travel.leg_drains_s(lines, (3, -6), 4.0) == pytest.approx(np.array(alone))
