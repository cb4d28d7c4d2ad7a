import math

import numpy as np
import pytest
from support.maps import (
    box,
    drawn,
    lon_lat,
    mapped,
    marker,
    plan,
    planned,
    polygon,
    refusal,
    typed,
    write_geojson,
    write_geotiff,
)

from uav_search.geo.coordinates import to_mgrs


@pytest.fixture
def field(tmp_path):
    return write_geojson(tmp_path / "field.json", polygon("Field", box(0, 0, 300, 180)))


@pytest.fixture
def segments(tmp_path):
    regions = [polygon("All", box(0, 0, 300, 180)), polygon("Wood", box(0, 0, 60, 90)), marker("IPP", (200, 50))]
    return write_geojson(tmp_path / "segments.json", *regions, polygon("Far", box(900, 0, 990, 90)))


def slope(east, north):
    return 1000 + 0.03 * east - 0.08 * north


def ground_amsl_m(site, point, **where):
    return site.frame.altitude_amsl_m + site.ground.up_m(*mapped(site, point, **where))


@pytest.mark.parametrize(
    ("factor", "profile"),
    [
        (1, {"pixel_m": 30}),
        (1, {"pixel_m": 3}),
        (1, {"crs": "EPSG:4326"}),
        (1 / 0.3048, {"units": "ft"}),
        (1 / 0.3048, {"crs": "EPSG:32632+8228"}),
        (20, {"dtype": "int16", "scale": 0.05}),
    ],
)
def test_the_ground_is_where_the_model_has_it(tmp_path, field, factor, profile):
    model = write_geotiff(tmp_path / "dem.TIF", lambda east, north: factor * slope(east, north), **profile)
    mission = planned(field, "--terrain", model, "--launch", typed((20, -40)))
    for point in [(20, -40), (10, 170), (290, 15), (143, 77)]:
        assert ground_amsl_m(mission.site, point) == pytest.approx(slope(*point), abs=0.25)
    assert mission.site.ground.up_m(*mission.site.launch_points["uav1"]) == pytest.approx(0, abs=0.06)
    assert mission.flight.speed_mps == 8


@pytest.mark.parametrize("longitude_deg", [179.999, -179.999])
def test_terrain_across_the_antimeridian(tmp_path, longitude_deg):
    origin = (-16.8, longitude_deg)
    area = write_geojson(tmp_path / "a.json", polygon("a", box(-250, 0, 250, 180), origin=origin))
    site = planned(area, "--terrain", write_geotiff(tmp_path / "dem.tif", slope, origin=origin, crs="EPSG:4326")).site
    for point in [(-240, 20), (240, 160)]:
        assert ground_amsl_m(site, point, origin=origin) == pytest.approx(slope(*point), abs=0.25)


def test_a_mast_between_posts_is_cleared(tmp_path, field):
    def mast(east, north):
        distance_m = np.hypot(east - 101, north - 67)
        return np.where(distance_m == distance_m.min(), 1040, 1000)

    site = planned(field, "--terrain", write_geotiff(tmp_path / "dem.tif", mast, pixel_m=1, half_m=350)).site
    assert ground_amsl_m(site, (101, 67)) > 1038
    assert ground_amsl_m(site, (200, 67)) == pytest.approx(1000)


def test_on_a_steep_slope_the_layers_part_and_the_speed_stays(tmp_path, field):
    result = plan(field, "--terrain", write_geotiff(tmp_path / "dem.tif", lambda east, north: 1000 + 0.8 * east))
    assert result["speed_mps"] == 8 and result["height_above_ground_m"][1] < 45
    assert any("8.5 m apart" in note for note in result["notes"])


def test_the_foot_of_a_cliff_is_closed_to_keep_under_the_height_limit(tmp_path, field):
    cliff = write_geotiff(tmp_path / "dem.tif", lambda east, north: np.where(east > 250, 1200, 1000))
    site = planned(field, "--terrain", cliff, "--launch", typed((20, 20))).site
    assert site.breaches(mapped(site, (200, 90))) and not site.breaches(mapped(site, (60, 90)))
    assert max(failsafe.heights.highest_layer_m for failsafe in site.failsafes.values()) <= 120
    assert not plan(field, "--terrain", cliff, "--max-height", 300)["no_fly"]
    assert "--max-height" in refusal(field, "--height", 130)


def with_gap(value):
    return lambda east, north: np.where(np.hypot(east - 150, north - 90) < 4, value, 1000)


@pytest.mark.parametrize(
    ("value_at", "profile", "cause"),
    [
        (with_gap(0), {"nodata": 0, "pixel_m": 4}, "gap"),
        (with_gap(0), {"pixel_m": 4}, "gap"),
        (with_gap(np.nan), {"pixel_m": 4}, "gap"),
        (with_gap(-32768), {"pixel_m": 4, "dtype": "int16"}, "gap"),
        (slope, {"half_m": 250}, "gap"),
        (slope, {"origin": (46.7, 10.55)}, "does not cover"),
        (lambda east, north: 200, {"dtype": "uint8"}, "hillshade"),
        (slope, {"count": 3}, "3 bands"),
        (slope, {"units": "furlong"}, "metres or feet"),
    ],
)
def test_terrain_that_cannot_be_trusted_is_refused(tmp_path, field, value_at, profile, cause):
    assert cause in refusal(field, "--terrain", write_geotiff(tmp_path / "dem.tif", value_at, **profile))


def test_the_sea_is_no_gap(tmp_path, field):
    model = write_geotiff(tmp_path / "dem.tif", lambda east, north: np.maximum(0.1 * (east - 150), 0))
    site = planned(field, "--terrain", model).site
    assert [ground_amsl_m(site, (east, 90)) for east in (50, 250)] == pytest.approx([0, 10], abs=0.25)


def test_a_gap_inside_a_no_fly_zone_does_no_harm(tmp_path, field):
    model = write_geotiff(tmp_path / "dem.tif", with_gap(np.nan), pixel_m=4)
    assert plan(field, "--terrain", model, "--no-fly-circle", typed((150, 90)), 40)["ground_amsl_m"] == 1000


def test_a_raster_that_only_points_at_another_is_not_followed(tmp_path, field):
    from rasterio.shutil import copy

    copy(write_geotiff(tmp_path / "dem.tif", slope), tmp_path / "pointer.tif", driver="VRT")
    assert "not a GeoTIFF" in refusal(field, "--terrain", tmp_path / "pointer.tif")


def test_a_prior_from_a_geotiff(tmp_path, field):
    def density(east, north):
        return 1e-9 * (2000 + east + 3 * north)

    site = planned(field, "--prior", write_geotiff(tmp_path / "p.tif", density, pixel_m=5)).site
    expected = np.array([density(*drawn(site, site.grid.centre(cell))) for cell in range(60)])
    assert site.prior.ravel() == pytest.approx(expected / expected.sum(), rel=3e-3)


def test_a_prior_with_no_data_or_negative_values(tmp_path, field):
    def half(value):
        return lambda east, north: np.where(east < 140, value, 0.2)

    raster = write_geotiff(tmp_path / "p.tif", half(-3.4e38))
    assert planned(field, "--prior", raster).site.prior[:, :4].max() == 0
    assert "no data for 40%" in " ".join(plan(field, "--prior", raster)["notes"])
    assert "negative" in refusal(field, "--prior", write_geotiff(tmp_path / "p.tif", half(-1)))


@pytest.mark.parametrize(("weight", "share"), [("wood=60%", 0.6), ("Wood = 3x", 18 / (18 + 54)), ("Wood=0%", 0)])
def test_weighted_regions(segments, weight, share):
    prior = planned(segments, "--region", "All", "--weight", weight).site.prior
    assert prior[:3, :2] == pytest.approx(np.full((3, 2), share / 6), rel=1e-3)
    assert prior[5, 9] == pytest.approx((1 - share) / 54, rel=1e-3)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [(["Wood=0.6"], "NAME=60%"), (["Wood=70%", "All=40%"], "110%"), (["Far=10%"], "no searched cell")],
)
def test_weights_that_make_no_sense(segments, weights, cause):
    assert cause in refusal(segments, "--region", "All", *(f"--weight={weight}" for weight in weights))


def test_a_last_known_position_in_every_notation(segments):
    longitude_deg, latitude_deg = lon_lat((200, 50))
    minutes = f"N46 {(latitude_deg - 46) * 60:.4f} E10 {(longitude_deg - 10) * 60:.4f}"
    for position in ("ipp", typed((200, 50)), minutes, to_mgrs(latitude_deg, longitude_deg)):
        options = "--last-known", position, "--age", "1h30min", "--radius", 70, "--drift", 0.2, 300
        site = planned(segments, "--region", "All", *options).site
        (clue,) = site.clues
        assert math.dist(drawn(site, (clue.east_m, clue.north_m)), (200, 50)) < 1
        assert (clue.age_s, clue.radius_m) == (5400, 70)
        assert (clue.drift_east_mps, clue.drift_north_mps) == pytest.approx((-0.1732, 0.1))
