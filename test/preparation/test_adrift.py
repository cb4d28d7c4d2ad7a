import math

import numpy as np
import pytest
from support.maps import (
    box,
    drawn,
    lon_lat,
    marker,
    plan,
    planned,
    polygon,
    refusal,
    typed,
    write_geojson,
    write_geotiff,
)

from uav_search.belief.belief import Belief
from uav_search.belief.lattice import cell_lattice
from uav_search.sim.targets import Targets

RAFT = "--object", "life raft", "--datum", "Datum", "--radius", 20, "--wind", 10, 270, "--cell-size", 100


@pytest.fixture
def chart(tmp_path):
    return write_geojson(tmp_path / "a.json", marker("Datum", (0, 0)))


def cloud_m(mission, time_s):
    """The belief's particles, in metres from the datum."""
    places_m, _, weights = Belief(mission, 0).particles(time_s, cell_lattice(mission.site.grid))
    assert weights.sum() == pytest.approx(1)
    return np.array([drawn(mission.site, at) for at in places_m[weights > 0][:2000]])


def test_leeway_carries_a_raft_downwind_and_to_both_sides(chart):
    mission = planned(chart, *RAFT, "--age", "40min", "--current", "1kn", 0, "--current-error", 0)
    velocities_mps = cloud_m(mission, 1200) / 3600
    # Downwind 3.52% - 2.5 cm/s; right 0.62% - 3.0, and left -0.45% - 0.2; the right of an eastward wind is south.
    assert velocities_mps.mean(axis=0) == pytest.approx([0.327, 0.5144 + 0.0075], abs=0.004)
    assert velocities_mps.std(axis=0) == pytest.approx([0.061, math.hypot(0.0355, 0.0395)], rel=0.06)
    assert mission.prior.last_known[0].mean_drift_mps == pytest.approx([0.327, 0.5219], abs=1e-3)
    assert (mission.simulation.wind_east_mps, mission.flight.headwind_mps) == (10, 10)
    assert Belief(mission, 0).shares(3000).outside < 0.03


@pytest.mark.parametrize("source", ["terrain", "polygon", "lake"])
def test_the_shore_stops_the_drift(tmp_path, chart, source):
    options = []
    if source == "terrain":
        spit = write_geotiff(
            tmp_path / "a.tif", lambda east, north: 3 * (abs(east - 420) < 20), half_m=4000, pixel_m=20
        )
        options = ["--terrain", spit, "--sea"]
    elif source == "polygon":
        options = ["--shore", write_geojson(tmp_path / "land.json", polygon("Spit", box(400, -3000, 440, 3000)))]
    else:
        write_geojson(chart, marker("Datum", (0, 0)), polygon("Long Lake", box(-900, -3000, 400, 3000)))
    mission = planned(chart, *RAFT, *options)
    east_m = cloud_m(mission, 4 * 3600)[:, 0]
    assert np.quantile(east_m, 0.02) > 350 and east_m.max() < 425
    assert Belief(mission, 0).shares(4000).outside < 0.05


@pytest.mark.parametrize(
    "options", [["--drift", 0.5, 90, "--drift-error", 0.02, "--datum", "Datum"], [*RAFT, "--current", 0.17, 90]]
)
def test_a_rehearsals_target_drifts(chart, options):
    mission = planned(chart, *options, "--age", "40min")
    targets = Targets(mission)
    (start,), (later,) = targets.positions_m(0), targets.positions_m(1000)
    assert np.subtract(later, start) == pytest.approx([500, 0], abs=200)
    assert drawn(mission.site, start) == pytest.approx((1200, 0), abs=500)


def write_forecast(path, layout):
    """Forty tracks east at 0.5 m/s for two hours, half to the north and half to the south. The last is stranded."""
    netcdf = pytest.importorskip("netCDF4")
    times_s = np.arange(0, 7201, 1200.0)
    degrees = np.array(
        [[lon_lat((0.5 * at, (0.1 + each / 1000) * at * (-1) ** each)) for at in times_s] for each in range(40)]
    )
    degrees[-1, 2:] = np.nan
    times = np.tile(times_s / 3600, (40, 1))
    with netcdf.Dataset(path, "w", format="NETCDF3_CLASSIC" if layout == "ragged" else "NETCDF4") as file:
        for name, size in (("trajectory", 40), ("obs", 7 * (40 if layout == "ragged" else 1))):
            file.createDimension(name, size)
        axes = {"ragged": ("obs",), "time first": ("obs", "trajectory")}.get(layout, ("trajectory", "obs"))
        arrange = {"ragged": np.ravel, "time first": np.transpose}.get(layout, np.asarray)
        for name, standard_name, values in (("x", "longitude", degrees[..., 0]), ("lat", "", degrees[..., 1])):
            variable = file.createVariable(name, "f8", axes)
            variable[:], variable.standard_name = np.ma.masked_invalid(arrange(values)), standard_name
        shared = layout in ("shared times", "time first")
        variable = file.createVariable("time", "f8", ("obs",) if shared else axes)
        variable[:], variable.units = times[0] if shared else arrange(times), "hours since 2026-05-03 10:00:00"
        if layout == "ragged":
            counts = file.createVariable("size", "i4", ("trajectory",))
            counts[:], counts.sample_dimension = 7, "obs"
    return path


@pytest.mark.parametrize("layout", ["shared times", "time first", "own times", "ragged"])
def test_a_forecast_that_splits_stays_split(tmp_path, chart, layout):
    mission = planned(
        chart, "--forecast", write_forecast(tmp_path / "a.nc", layout), "--age", "40min", "--cell-size", 100
    )
    east_m, north_m = cloud_m(mission, 1000).T
    assert np.median(east_m) == pytest.approx(1700, abs=10)
    assert (east_m < 800).mean() == pytest.approx(1 / 40, abs=0.005)
    assert (north_m > 0).mean() == pytest.approx(0.5, abs=0.01) and (np.abs(north_m[east_m > 800]) > 200).all()


def test_a_forecast_that_cannot_be_used_says_why(tmp_path, chart):
    path = write_forecast(tmp_path / "a.nc", "shared times")
    assert "2026-05-03 10:00 UTC to 2026-05-03 12:00 UTC" in refusal(chart, "--forecast", path)
    for content in (b"", b"lat,lon", path.read_bytes()[:2000]):
        path.write_bytes(content)
        assert "not NetCDF" in refusal(chart, "--forecast", path, "--age", "1h")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--object", "kayak", "--datum", "Datum"], "--wind"),
        (["--object", "kayac", "--datum", "Datum", "--wind", 5, 0], "did you mean 'kayak'"),
        ([*RAFT, "--wind", "40kn", 0], "could not come back"),
        ([*RAFT, "--age", "5h", "--launch", typed((0, 0))], "nearer --launch"),
        (["--wind", 5, 0, "--datum", "Datum"], "give --object"),
    ],
)
def test_what_makes_no_sense_is_refused(chart, options, cause):
    assert cause in refusal(chart, *options)


def test_a_teams_own_leeway(chart):
    result = plan(chart, *RAFT, "--object", "barrel", "--leeway", 2, 0, 1, 1, 0, 1, -1, 0, 1)
    assert result["target"]["drift"] == {"speed_mps": 0.2, "towards_deg": 90, "shore": False}
