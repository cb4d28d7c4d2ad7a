"""The kinds of file that search teams have, each from a made-up sample in `cases/` and as people save it."""

import contextlib
import gzip
import json
import math
import shutil
import sqlite3
import zipfile
from pathlib import Path

import numpy as np
import pytest
import shapely
from support.maps import (
    box,
    feature,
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

from uav_search.formats.mission_file import load_mission
from uav_search.geo.rings import Interior
from uav_search.sim.targets import Targets

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def field(tmp_path):
    return write_geojson(tmp_path / "field.json", polygon("Field", box(0, 0, 300, 180)))


def line(name, *points, **properties):
    return feature(name, "LineString", [lon_lat(point) for point in points], **properties)


def noted(result, *words):
    return any(all(word in note for word in words) for note in result["notes"])


@pytest.mark.parametrize(
    ("file", "options", "area_m2"),
    [
        ("geopackage-area/segments.gpkg", [], 142_300),
        ("gpx-area/segment.gpx", ["--launch", "ICP"], 152_351),
        ("poly-area/area.poly", [], 110_750),
        ("ground-dropped/both.plan", [], 134_540),
        ("line-as-area/trail.geojson", ["--buffer", 50], 121_887),
        ("line-as-area/trail.geojson", [], 121_887),
    ],
)
def test_an_area_loose_renamed_and_zipped(tmp_path, file, options, area_m2):
    shutil.copy(CASES / file, tmp_path / "Zone é.dat")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(CASES / file, file.upper())
    for path in (tmp_path / "Zone é.dat", tmp_path / "a.zip"):
        result = plan(path, *options)
        assert result["area_m2"] == pytest.approx(area_m2, rel=1e-3)
        assert result["covered"] > 0.9


def corners_text(pattern, end=""):
    return "".join(pattern.format(*lon_lat(point)) for point in box(0, 0, 300, 180)) + end


@pytest.mark.parametrize(
    "content",
    [
        ("#saved by Mission Planner 1.3.80\r\n" + corners_text("{1} {0}\r\n", "\r\n")).encode("utf-8-sig"),
        corners_text("{1}\t{0}\n").replace(".", ",").encode("utf-16"),
        corners_text("{1}, {0}\n").encode(),
        ("46.6305 10.551\n" + corners_text("{1} {0}\n", "46.63 10.55")).encode(),
        ("field\n1\n" + corners_text("  {0:.9E}  {1:.9E}\n", "END\nEND\n")).encode(),
        (
            "<gpx><rte>"
            + corners_text('<rtept lat="{1}" lon="{0}"/>', '<rtept lat="46.6301" lon="10.55"/></rte></gpx>')
        ).encode(),
    ],
    ids=["mission planner", "decimal commas", "commas", "fence file", "osmosis", "a route that ends near its start"],
)
def test_an_outline_as_text(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    assert plan(tmp_path / "a")["area_m2"] == pytest.approx(54_000, rel=1e-3)


def test_a_damaged_line_of_an_outline_is_named(tmp_path):
    (tmp_path / "a.poly").write_text(corners_text("{1} {0}\n", "46.63\n"))
    assert "line 5" in refusal(tmp_path / "a.poly")


def test_every_layer_of_a_projected_geopackage(tmp_path):
    from pyogrio import raw

    layers = {"segments": shapely.box(6e5, 5.1e6, 600_300, 5_100_200), "ICP": shapely.Point(600_020, 5_099_950)}
    for name, shape in layers.items():
        shapes = np.array([shape.wkb], dtype=object)
        raw.write(tmp_path / "a.gpkg", shapes, [], [], layer=name, geometry_type=shape.geom_type, crs="EPSG:32632")
    result = plan(tmp_path / "a.gpkg", "--launch", "ICP", "--coordinates", "UTM")
    assert result["area_m2"] == pytest.approx(60_000, rel=1e-3)
    assert result["launches"][0]["utm"] == "32T 600020E 5099950N"


def test_a_launch_point_in_utm():
    launch = plan(CASES / "utm-position/area.geojson", "--launch", "10T 612340E 4923450N")["launches"][0]
    assert (launch["latitude_deg"], launch["longitude_deg"]) == pytest.approx((44.455627, -121.587952), abs=1e-6)


def test_two_areas_are_both_searched(tmp_path, field):
    other = write_geojson(tmp_path / "b.json", polygon("Field", box(300, 0, 400, 180)))
    assert plan(field, "--area", other)["area_m2"] == pytest.approx(72_000, rel=1e-3)


def test_whatever_is_not_used_is_named(tmp_path):
    shapes = polygon("A", box(0, 0, 300, 180)), polygon("B", box(400, 0, 500, 90)), line("A", (0, 0), (9, 400))
    path = write_geojson(tmp_path / "a.json", *shapes, marker("Hut", (5, 5)), {"type": "Feature", "geometry": None})
    result = plan(path, "--region", "A", "--height", 50, "--height", 40)
    assert noted(result, "'B'", "the line 'A'", "'Hut'") and noted(result, "no shape") and noted(result, "--height")
    document = json.loads((CASES / "ground-dropped/both.plan").read_text())
    document["mission"]["items"] += [{"complexItemType": "StructureScan"}, {"command": 16}]
    path.write_text(json.dumps(document))
    assert noted(plan(path), "StructureScan", "waypoints")


def test_the_ground_inside_a_looping_trail_is_not_closed(tmp_path):
    loop = line("Loop", *box(0, 0, 400, 400), (0, 0), highway="path")
    result = planned(write_geojson(tmp_path / "a.json", loop), "--buffer", 40)
    assert not result.area.no_fly
    assert result.site.grid.open_mask.mean() == pytest.approx(1600 * 80 / 480**2, abs=0.1)


def test_a_line_is_closed_although_a_polygon_shares_its_name(tmp_path):
    path = Path(shutil.copy(CASES / "no_fly_line.geojson", tmp_path))
    site = planned(path, "--region", "Area", "--no-fly", "Power line").site
    wire = json.loads(path.read_text())["features"][2]["geometry"]["coordinates"]
    wire = shapely.LineString([site.frame.to_map(*point[::-1]) for point in wire])
    assert len(site.no_fly) == 2
    assert site.airspace_shape("uav1").distance(wire) > 30


@pytest.mark.parametrize("source", ["Hazard", "hazards.json"])
def test_every_shape_of_a_no_fly_name_or_file_is_closed(tmp_path, source):
    both = [line("", (300, 100), (300, 200))["geometry"], polygon("", box(400, 100, 430, 130))["geometry"]]
    hazards = [
        line("Hazard", (100, 100), (100, 200)),
        line("hazard", (200, 100), (200, 200)),
        marker("Hazard", (500, 150)),
        {**line("Hazard"), "geometry": {"type": "GeometryCollection", "geometries": both}},
    ]
    write_geojson(tmp_path / "hazards.json", *hazards)
    path = write_geojson(tmp_path / "a.json", polygon("Area", box(0, 0, 600, 300)), *hazards * (source == "Hazard"))
    site = planned(path, "--no-fly", source, "--no-fly-width", 20).site
    assert all(site.breaches(mapped(site, at)) for at in [(109, 150), (191, 150), (300, 209), (410, 110), (509, 150)])
    assert not site.breaches(mapped(site, (120, 150)))


def test_segments_and_landmarks_are_kept(tmp_path):
    shapes = [
        polygon("All", box(0, 0, 300, 180)),
        polygon("Gully", box(0, 0, 100, 100), box(40, 40, 60, 60)),
        polygon("Far", box(5000, 0, 5100, 100)),
        polygon("Mirror Lake", box(200, 100, 250, 150)),
        line("Bear Creek Trail", (0, 20), (9000, 20)),
        marker("Hut", (5, 5)),
    ]
    mission = planned(write_geojson(tmp_path / "a.json", *shapes), "--region", "All")
    site, (everything, gully, lake) = mission.site, mission.area.segments
    assert (everything.name, gully.name, lake.name) == ("All", "Gully", "Mirror Lake")
    inside = Interior(gully.rings(site.frame))
    assert [inside.contains(mapped(site, at)) for at in [(20, 20), (50, 50), (120, 20)]] == [True, False, False]
    landmarks = {each.name: each for each in mission.area.landmarks}
    kinds = {name: each.kind for name, each in landmarks.items()}
    assert kinds == {"Hut": "marker", "Bear Creek Trail": "trail", "Mirror Lake": "water"}
    assert math.dist(landmarks["Hut"].on_map(site.frame)[0], mapped(site, (5, 5))) < 0.01


@pytest.mark.parametrize(
    ("case", "files", "options", "ground_m"),
    [
        ("dem-format", ["N46E009.hgt.zip"], [], 2100),
        ("dem-tiles", ["west.tif", "east.tif"], [], 716),
        ("dem-tiles", ["."], [], 716),
        ("ellipsoid-dem", ["dsm.tif"], ["--geoid-height", 52], 1400),
        ("sea-as-nodata", ["coast.tif"], ["--sea"], 8),
        ("sea-at-zero", ["coast.tif"], [], 24),
        ("sea-at-zero", ["coast.tif"], ["--sea"], 24),
    ],
)
def test_the_ground_at_the_launch_point(case, files, options, ground_m):
    terrain = [word for file in files for word in ("--terrain", CASES / case / file)]
    assert plan(CASES / case / "area.geojson", *terrain, *options)["ground_amsl_m"] == pytest.approx(ground_m, abs=1)


@pytest.mark.parametrize("form", ["N46E009.hgt", "n46e009 (1).HGT", "N46E009.hgt.gz", "a.dt1", "a.asc", "no prj.asc"])
def test_one_elevation_model_in_every_format(tmp_path, form):
    import rasterio.shutil

    tile = Path(zipfile.ZipFile(CASES / "dem-format/N46E009.hgt.zip").extract("N46E009.hgt", tmp_path / "tile"))
    if form.endswith((".dt1", ".asc")):
        rasterio.shutil.copy(tile, tmp_path / form, driver="DTED" if form == "a.dt1" else "AAIGrid")
        (tmp_path / "no prj.prj").unlink(missing_ok=True)
    else:
        (tmp_path / form).write_bytes(gzip.compress(tile.read_bytes(), 1) if "gz" in form else tile.read_bytes())
    result = plan(CASES / "dem-format/area.geojson", "--terrain", tmp_path / form)
    assert result["ground_amsl_m"] == pytest.approx(2100, abs=1)


def test_the_finer_model_counts_and_one_elsewhere_is_named(tmp_path, field):
    coarse = write_geotiff(tmp_path / "coarse.tif", lambda east, north: 1000, pixel_m=30, crs="EPSG:4326")
    fine = write_geotiff(tmp_path / "fine.tif", lambda east, north: 1003, pixel_m=5, half_m=100)
    far = write_geotiff(tmp_path / "far.tif", lambda east, north: 1, origin=(46.7, 10.55))
    site = planned(field, "--terrain", coarse, fine).site
    heights_m = [site.frame.altitude_amsl_m + site.ground.up_m(*mapped(site, at)) for at in [(30, 30), (250, 150)]]
    assert heights_m == pytest.approx([1003, 1000], abs=0.1)
    assert noted(plan(field, "--terrain", coarse, far), "far.tif", "not used")


def test_heights_above_the_ellipsoid_are_converted_or_refused_by_name(monkeypatch):
    from pyproj import Transformer

    files = CASES / "ellipsoid-dem/area.geojson", "--terrain", CASES / "ellipsoid-dem/dsm.tif"
    real = Transformer.from_crs
    monkeypatch.setattr(Transformer, "from_crs", lambda *_, **options: real("EPSG:4979", "EPSG:4326+5799", **options))
    assert all(words in refusal(*files) for words in ("ellipsoid", "--geoid-height"))
    geoid = Transformer.from_pipeline("+proj=affine +zoff=-52")
    monkeypatch.setattr(Transformer, "from_crs", lambda *_, **options: geoid)
    assert plan(*files)["ground_amsl_m"] == 1400


def test_the_sea_fills_the_coast_but_no_void_in_the_hills(tmp_path, field):
    def coast(sea):
        return lambda east, north: np.where(east < 150, sea, 20)

    assert "--sea" in refusal(field, "--terrain", write_geotiff(tmp_path / "a.tif", coast(np.nan)))
    for sea in (np.nan, -9999, -40, 0):
        site = planned(field, "--terrain", write_geotiff(tmp_path / "a.tif", coast(sea)), "--sea").site
        heights_m = [site.frame.altitude_amsl_m + site.ground.up_m(*mapped(site, (east, 90))) for east in (50, 250)]
        assert heights_m == pytest.approx([0, 20], abs=0.1)
    void = write_geotiff(
        tmp_path / "a.tif", lambda east, north: np.where(np.hypot(east - 99, north - 99) < 30, np.nan, 200)
    )
    assert "gap" in refusal(field, "--terrain", void, "--sea")


def test_beyond_the_models_edge_is_sea_only_where_the_edge_is(tmp_path, field):
    for height_m in (0, 40):
        model = write_geotiff(tmp_path / "a.tif", lambda east, north: height_m, half_m=200)  # noqa: B023
        assert "gap" in refusal(field, "--terrain", model, *["--sea"] * bool(height_m))
        assert height_m or plan(field, "--terrain", model, "--sea")["ground_amsl_m"] == 0


@pytest.mark.parametrize(
    ("source", "value", "canopy"),
    [
        (["Wood"], 0, 0.7),
        (["wood=40%"], 0, 0.4),
        (["a.tif"], 80, 0.8),
        (["a.tif"], 0.5, 0.5),
        (["a.tif"], 1, 0.7),
        (["a.tif", "--cover-class", 10], 10, 0.7),
    ],
)
def test_cover_from_polygons_or_a_raster(tmp_path, source, value, canopy):
    from uav_search.belief.cover import Canopy

    write_geotiff(tmp_path / "a.tif", lambda east, north: np.where((east < 100) & (north > 50), value, 0))
    path = write_geojson(
        tmp_path / "a.json", polygon("All", box(0, 0, 300, 180)), polygon("Wood", box(0, 50, 100, 180))
    )
    mission = planned(path, "--region", "All", "--cover", *source)
    points = np.array([mapped(mission.site, at) for at in [(50, 150), (50, 20), (200, 150)]])
    assert Canopy(mission.area.cover).closure(*points.T) == pytest.approx([canopy, 0, 0])


def test_the_field_of_view_is_written_and_a_blind_camera_is_refused(field):
    assert planned(field, "--fov", 40).sensor.camera.horizontal_fov_deg == 40
    assert "cannot see" in refusal(field, "--fov", 100, "--height", 120)
    assert noted(plan(field, "--fov", 80, "--height", 70), "short of pixels")
    assert not noted(plan(field, "--fov", 45, "--height", 70, "--launch", typed((0, -30))), "pixels")


def test_a_track_in_milliseconds_is_walked_in_two_minutes():
    targets = Targets(load_mission(CASES / "track-milliseconds/mission.yaml"))
    (start,), (end,) = targets.positions_m(0), targets.positions_m(200)
    assert math.dist(start, end) == pytest.approx(150, abs=10)


def test_a_geopackage_that_is_open_in_qgis_gives_its_latest_edits(tmp_path):
    shutil.copy(CASES / "geopackage-area/segments.gpkg", tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "segments.gpkg", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        ((layer,),) = database.execute("SELECT table_name FROM gpkg_geometry_columns")
        for (trigger,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f'DROP TRIGGER "{trigger}"')
        database.execute(f"UPDATE {layer} SET name = 'Renamed'")
        assert plan(tmp_path / "segments.gpkg")["chosen"] == ["Renamed"]


def test_a_walked_outline_may_overshoot_pause_and_lose_its_fix(tmp_path):
    def piece(*points):
        return "".join('<trkpt lon="{}" lat="{}"/>'.format(*lon_lat(point)) for point in points)

    first, second = piece((-4, 0), (300, 0), (300, 180)), piece((295, 180), (0, 180), (0, -5))
    text = f'<gpx><trk><trkseg>{first}<trkpt lat="" lon=""/></trkseg><trkseg>{second}</trkseg></trk></gpx>'
    (tmp_path / "a.gpx").write_text(text)
    assert plan(tmp_path / "a.gpx")["area_m2"] == pytest.approx(54_000, rel=1e-3)
    (tmp_path / "a.gpx").write_text(
        f"<gpx><trk><trkseg>{piece((0, 0), (900, 0), (900, 9), (0, 9))}</trkseg></trk></gpx>"
    )
    assert noted(plan(tmp_path / "a.gpx"), "is a line")


def test_a_scribble_is_refused_if_chosen_and_harmless_if_not(tmp_path):
    points = (np.random.default_rng(0).random((1000, 2)) * 0.002 + [10.55, 46.63]).tolist()
    scribbles = feature("Open", "LineString", points), feature("Shut", "LineString", [*points, points[0]])
    path = write_geojson(tmp_path / "a.json", polygon("Field", box(0, 0, 300, 180)), *scribbles)
    assert all("150 times" in refusal(path, "--region", name) for name in ("Open", "Shut"))
    assert plan(path, "--region", "Field")["segments"] == ["Field"]
