import math

import numpy as np
import pytest
from shapely import LineString, Point, Polygon, union_all
from support.maps import (
    box,
    drawn,
    feature,
    mapped,
    marker,
    plan,
    planned,
    polygon,
    refusal,
    run_command,
    star,
    typed,
    write_geojson,
)

from uav_search.formats.mission_file import load_mission

FIELD = box(0, 0, 300, 180)
HORSESHOE = [(0, 0), (300, 0), (300, 300), (210, 300), (210, 90), (90, 90), (90, 300), (0, 300)]


@pytest.fixture
def field(tmp_path):
    return write_geojson(tmp_path / "field.json", polygon("Field", FIELD), marker("Gate", (-40, 20)))


def open_centres(site):
    return [site.grid.centre(cell) for cell in np.flatnonzero(site.grid.open_mask)]


def flown(site, name="uav1", most=40):
    """Routes from the launch point to cells and from there to their neighbours, in the metres that were drawn."""
    airspace, grid = site.airspace(name), site.grid
    cells = np.flatnonzero(grid.open_mask).tolist()
    for cell in cells[:: math.ceil(len(cells) / most)]:
        a = airspace.nearest_inside(grid.centre(cell))
        for b in [site.launch_points[name], *map(grid.centre, grid.neighbours(cell)[1:])]:
            yield LineString([drawn(site, point) for point in [a, *airspace.route(a, airspace.nearest_inside(b))]])


@pytest.mark.parametrize("origin", [(46.63, 10.55), (-33.9, -70.6), (-16.8, 179.999), (0.0005, -0.001), (78.2, 15.6)])
def test_the_cells_lie_on_the_area_anywhere_on_earth(tmp_path, origin):
    ell = [(0, 0), (300, 0), (300, 60), (90, 60), (90, 180), (0, 180)]
    path = write_geojson(tmp_path / "a.json", polygon("a", ell, origin=origin))
    assert plan(path)["area_m2"] == pytest.approx(300 * 60 + 90 * 120, rel=1e-4)
    site = planned(path, "--launch", typed((-40, 20), origin)).site
    expected = [(east, north) for north in range(15, 180, 30) for east in range(15, 300 if north < 60 else 90, 30)]
    assert np.array([drawn(site, at, origin) for at in open_centres(site)]) == pytest.approx(
        np.array(expected), abs=0.1
    )
    assert drawn(site, site.launch_points["uav1"], origin) == pytest.approx((-40, 20), abs=0.01)


def test_an_area_split_at_the_antimeridian(tmp_path):
    halves = [[box(179.998, -16.8, 180, -16.798)], [box(-180, -16.8, -179.998, -16.798)]]
    result = plan(write_geojson(tmp_path / "a.json", feature("a", "MultiPolygon", halves)))
    assert result["area_m2"] == pytest.approx(0.004 * 106_597 * 0.002 * 110_667, rel=1e-3)
    assert (result["rows"], result["cols"], result["cells"]) == (7, 14, 98)


@pytest.mark.parametrize(("sign", "pole"), [(1, "North Pole"), (-1, "South Pole")])
@pytest.mark.parametrize(
    "ring",
    [[(east, 89.997) for east in (0, 90, 180, -90)], box(-180, 89.997, 180, 90), box(0, 89.995, 40, 90)],
    ids=["round it", "a cap as a GIS draws it", "a slice"],
)
def test_an_area_on_a_pole_is_named_as_such(tmp_path, ring, sign, pole):
    rings = [[(east, sign * north) for east, north in ring]]
    assert pole in refusal(write_geojson(tmp_path / "a.json", feature("a", "Polygon", rings)))


@pytest.mark.parametrize("origin", [(89.984, 20.0), (-89.988, -120.0)])
def test_an_area_beside_a_pole_is_covered(tmp_path, origin):
    assert plan(write_geojson(tmp_path / "a.json", polygon("a", FIELD, origin=origin)))["covered"] > 0.97


def test_the_cell_size_follows_the_camera_and_the_height(tmp_path):
    path = write_geojson(tmp_path / "a.json", polygon("a", box(0, 0, 2000, 2000)))
    (tmp_path / "base.yaml").write_text("sensor: {camera: {horizontal_fov_deg: 90, width_px: 800, height_px: 400}}")
    # Four fifths of the image's short side.
    assert plan(path, "--height", 61, "--fov", 90)["cell_size_m"] == math.floor(0.8 * 122 * 3 / 4)
    assert plan(path, "--height", 61, "--base", "base.yaml")["cell_size_m"] == math.floor(0.8 * 122 / 2)
    assert plan(path, "--cell-size", 40)["cells"] == 2500


def test_cells_shrink_to_fit_a_narrow_area_and_say_so(tmp_path):
    result = plan(write_geojson(tmp_path / "a.json", polygon("a", [(0, 0), (20, 0), (420, 400), (400, 400)])))
    assert result["cell_size_m"] < 30 and "smaller" in result["notes"][0]


def test_no_leg_crosses_a_bay_or_a_hole(tmp_path):
    hole = box(120, 25, 180, 50)
    site = planned(write_geojson(tmp_path / "a.json", polygon("a", HORSESHOE, hole)), "--launch", typed((45, 250))).site
    allowed = Polygon(HORSESHOE).buffer(1.5, join_style="mitre").difference(Polygon(hole).buffer(2.99))
    assert all(allowed.covers(leg) for leg in flown(site))


@pytest.mark.parametrize("seed", range(8))
def test_random_areas_are_flown_clear_of_their_zones(tmp_path, seed):
    rng = np.random.default_rng(seed)
    zones = [star(rng, rng.uniform(-200, 200, 2), 60, corners) for corners in (4, 70)]
    zones.append(LineString(rng.uniform(-250, 250, (2, 2))).buffer(2, cap_style="flat").exterior.coords[:-1])
    regions = [polygon("a", star(rng, (0, 0), 300, 90)), polygon("b", star(rng, rng.uniform(-600, 600, 2), 150, 7))]
    closed = write_geojson(tmp_path / "zones.json", *(polygon("zone", zone) for zone in zones))
    options = "--region", "*", "--no-fly", closed, "--no-fly-circle", typed((350, 0)), 45, "--vehicles", 3
    site = planned(write_geojson(tmp_path / "a.json", *regions), *options).site
    forbidden = union_all([*map(Polygon, zones), Point(350, 0).buffer(45)])
    assert min(leg.distance(forbidden) for leg in flown(site, "uav3", most=25)) > 2.95


def test_no_move_jumps_a_thin_zone(tmp_path):
    wire = box(149, -50, 151, 120)
    site = planned(write_geojson(tmp_path / "a.json", polygon("a", FIELD), polygon("w", wire)), "--no-fly", "w").site
    moves = [leg for leg in flown(site, most=100) if math.dist(leg.coords[0], leg.coords[-1]) < 45]
    assert len(moves) > 200 and max(leg.length for leg in moves) <= 60


def test_a_zone_far_larger_than_the_area(tmp_path, field):
    border = write_geojson(tmp_path / "border.json", polygon("Abroad", box(240, -400_000, 500_000, 400_000)))
    site = planned(field, "--no-fly", border).site
    assert site.grid.open_mask.sum() == 8 * 6
    assert site.breaches(mapped(site, (241, 90))) and not site.breaches(mapped(site, (239, 90)))


def test_regions_apart_are_joined_by_cells_with_no_prior(tmp_path):
    path = write_geojson(tmp_path / "a.json", polygon("a", box(0, 0, 90, 90)), polygon("b", box(240, 0, 330, 90)))
    site = planned(path, "--region", "a", "--region", "b").site
    assert site.grid.open_mask.sum() == 9 + 5 + 9
    assert np.count_nonzero(site.prior) == 18


def test_a_drawn_fence_is_never_widened(tmp_path):
    fence = star(np.random.default_rng(1), (150, 90), 140, 300, dip=0.97)
    path = write_geojson(tmp_path / "a.json", polygon("a", FIELD), polygon("Limit", fence))
    site = planned(path, "--fence", "Limit").site
    assert Polygon(fence).buffer(0.03).covers(Polygon([drawn(site, corner) for corner in site.fence]))
    assert len(site.fence) <= 64
    assert any("outside the fence" in note for note in plan(path, "--fence", "Limit")["notes"])


def test_the_base_file_gives_the_fleet(tmp_path, field):
    (tmp_path / "base.yaml").write_text("vehicles: [{name: kite, address: 'udpin:127.0.0.1:1'}]\nseed: 7")
    mission = planned(field, "--base", "base.yaml", "--launch", "gate", "--launch", typed((-40, 60)))
    assert (mission.names, mission.seed, mission.planner.objective) == (["kite", "uav2"], 7, "find")
    assert mission.vehicles[0].address == "udpin:127.0.0.1:1"
    assert mission.site.launch_points["kite"] == pytest.approx(mapped(mission.site, (-40, 20)), abs=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--launch", typed((0, -20_000))], "too far from the launch point"),
        (["--launch", "-46.63,10.55"], "too far from the launch point"),
        (["--launch", "Gates"], "markers: Gate"),
        (["--launch", "Gate", "--launch", typed((-40, 24))], "at least 10 m apart"),
        (["--launch", "Gate", "--no-fly-circle", "Gate", 10], "no-fly zone 'Gate'"),
        (["--launch", "Gate", "--fence", "Field"], "outside the fence"),
        (["--no-fly-circle", "Gate", 1000], "none of the area"),
        (["--no-fly-circle", "Gate", "nan"], "radius"),
        (["--no-fly", "missing.kml"], "no such file"),
        (["--cell-size", 0], "--cell-size is 0"),
        (["--cell-size", 900], "smaller --cell-size"),
        (["--height", "inf"], "--height"),
        (["--speed", 90], "--speed is 90"),
        (["--vehicles", 9], "1 to 8"),
        (["--planner", "lawnmover"], "lawnmower"),
        (["--age", "1h"], "--last-known"),
        (["--last-known", "Gate", "--age", 45], "45min"),
        (["--out", "field.json", "--force"], "is an input"),
    ],
)
def test_options_that_cannot_work_say_why(field, options, cause):
    assert cause in refusal(field, *options)


def test_files_are_written_only_when_asked_and_never_over_different_ones(tmp_path):
    name = "$\\nonsense$ 北\n#: {x}"
    area = write_geojson(tmp_path / "a.json", polygon(name, FIELD))
    plan(area)
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]

    (tmp_path / "mission.png").write_text("a photograph")
    status, _, err = run_command("plan", "--area", area)
    assert status == 2 and "--force" in err
    assert (tmp_path / "mission.png").read_text() == "a photograph"
    assert not (tmp_path / "mission.yaml").exists()

    status, out, _ = run_command("plan", "--area", area, "--force")
    assert status == 0 and "60 cells of 30 m" in out
    assert (tmp_path / "mission.png").read_bytes().startswith(b"\x89PNG")
    assert load_mission(tmp_path / "mission.yaml").name == " ".join(name.split())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "new/"], "new/ is a folder"),
        (["--out", "field.json/mission.yaml"], "cannot write to field.json: it is a file"),
        (["--out", "mission.yaml", "--export-route", "field.json/route.plan"], "cannot write to field.json"),
    ],
)
def test_nothing_is_written_when_one_file_has_nowhere_to_go(tmp_path, field, options, cause):
    assert cause in refusal(field, *options)
    assert list(tmp_path.iterdir()) == [field]


def test_a_small_region_that_is_cut_off_is_named(tmp_path):
    copse, wire = polygon("Copse", box(100, 400, 160, 460)), polygon("Wire", box(-5000, 250, 5000, 300))
    area = write_geojson(tmp_path / "a.json", polygon("Field", FIELD), copse, wire)
    regions = ["--region", "Field", "--region", "Copse"]
    assert any("Not searched at all: 'Copse'." in note for note in plan(area, *regions, "--no-fly", "Wire")["notes"])
    assert not any("Not searched" in note for note in plan(area, *regions)["notes"])


def test_cells_that_the_camera_cannot_cover_are_noted(field):
    def noted(*options):
        return any("less than a cell" in note for note in plan(field, *options)["notes"])

    assert noted("--cell-size", 60)
    assert not noted("--cell-size", 60, "--height", 60)
    assert not noted()


def test_a_last_known_position_that_cannot_reach_the_area_is_noted_or_refused(field):
    def noted(*options):
        return any("too far away" in note for note in plan(field, "--last-known", typed((0, 3000)), *options)["notes"])

    assert noted()
    assert not noted("--age", "2h", "--target-speed", 0.5)
    assert "--last-known: is over 49 km from the area" in refusal(field, "--last-known", typed((0, 50_000)))


def test_a_misspelt_region_among_thousands_gets_a_short_answer(tmp_path):
    path = write_geojson(tmp_path / "a.json", *(polygon(f"Parcel {number}", FIELD) for number in range(2000)))
    message = refusal(path, "--region", "Parcell 1777")
    assert "did you mean 'Parcel 1777'" in message and len(message) < 2000


def test_a_kml_shape_past_the_parsers_limit_is_named_as_such(tmp_path):
    ring = "<LinearRing><coordinates>" + "10.55,46.63,0 " * 800_000 + "</coordinates></LinearRing>"
    (tmp_path / "a.kml").write_text(f"<kml><Placemark>{ring}</Placemark></kml>")
    assert "limit of 10 MB of coordinates" in refusal(tmp_path / "a.kml")
