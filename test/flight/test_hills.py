"""Over hills the vehicle keeps its height above the ground, and slows only where it climbs or descends."""

import math

import pytest
from support.flying import Bench, make_mission

from uav_search.events.paths import Path, PathProgress
from uav_search.events.vehicle import Phase
from uav_search.mission.travel import Travel

SLOPE = math.tan(math.radians(19))


def over(ground_m, corners, **flight):
    """The ground's height depends on the easting alone."""
    row = " ".join(f"{489.4 + ground_m(east_m):.2f}" for east_m in range(-90, 451, 30))
    terrain = {"west_m": -90, "south_m": -90, "spacing_m": 30, "heights_amsl_m": [row] * 19}
    flight = {"speed_mps": 10, "height_m": 20, **flight}
    bench = Bench(make_mission(duration_s=2000, area={"rows": 12, "cols": 12, "terrain": terrain}, flight=flight))
    bench.give(Path(0.0, 1, corners))
    return bench.until(Phase.SEARCHING)


def fly(bench, corners):
    """Returns the time taken, and the track."""
    first = len(bench.track)
    while bench.run(1.0).events(PathProgress, bench.now.mission_s - 2)[-1].next_corner < len(corners):
        pass
    return bench.now.mission_s - bench.track[first][0], bench.track[first:]


def test_a_hillside_is_flown_at_cruise_along_its_contours_and_at_the_vertical_rates_across_them():
    corners = ((40, 40), (40, 320), (320, 320), (320, 40), (40, 40))
    _, track = fly(over(lambda east_m: SLOPE * east_m, corners), corners)

    def speeds_mps(place):
        return [math.hypot(*velocity[:2]) for _, position, velocity in track if math.dist(position[:2], place) < 30]

    assert min(speeds_mps((40, 180)) + speeds_mps((320, 180))) > 9.7
    assert speeds_mps((180, 320)) == pytest.approx([0.9 * 2.5 / SLOPE] * len(speeds_mps((180, 320))), rel=0.03)
    assert speeds_mps((180, 40))[-1] == pytest.approx(0.9 * 1.4 / SLOPE, rel=0.03)
    assert all(abs(up_m - SLOPE * east_m - 20) < 1.0 for _, (east_m, _, up_m), _ in track)


@pytest.mark.parametrize("slope", [0.15, 0.35, 0.6, 0.9])
def test_over_a_sharp_ridge_it_stays_within_a_metre_of_its_layer_and_takes_the_time_predicted(slope):
    corners = ((40, 60), (320, 100), (320, 160), (170, 160), (170, 220), (40, 300))
    bench = over(lambda east_m: slope * max(90 - abs(east_m - 180), 0), corners)
    site = bench.mission.site
    taken_s, track = fly(bench, corners)
    above_m = [abs(up_m - site.surface.up_m(east_m, north_m) - 20) for _, (east_m, north_m, up_m), _ in track]
    assert max(above_m) / math.hypot(1, slope) < 1.0  # square to the layer, as the gap between layers is
    assert taken_s == pytest.approx(Travel(site).leg_times_s([(0, -20), *corners]).sum(), rel=0.08)


def test_the_slow_way_home_down_a_slope_is_allowed_for():
    corners = ((340, 40), (340, 320)) * 20
    bench = over(lambda east_m: 0.6 * east_m, corners, endurance_s=600).until(Phase.LANDED)
    assert bench.aircraft.battery_percent >= 20
    assert max(position[0] for _, position, _ in bench.track) > 300
