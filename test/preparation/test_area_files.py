import json
import unicodedata
import zipfile

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from support.maps import box, feature, lon_lat, plan, polygon, refusal, run_command, star, write_geojson

OUTLINE, HOLE = box(0, 0, 300, 200), box(100, 80, 160, 130)
AREA_M2 = 300 * 200 - 60 * 50
NAME = "Forêt Süd"


def kml(name=NAME, prologue='<?xml version="1.0" encoding="UTF-8"?>', comma=","):
    def ring(points):
        text = "\n".join(comma.join(map(str, [*lon_lat(point), 0])) for point in [*points, points[0]])
        return f"<LinearRing><coordinates>{text}</coordinates></LinearRing>"

    return (
        f'{prologue}\n<kml xmlns="http://www.opengis.net/kml/2.2"><Folder><Placemark><name>{name}</name>\n<Polygon>'
        f"<outerBoundaryIs>{ring(OUTLINE)}</outerBoundaryIs><innerBoundaryIs>{ring(HOLE)}</innerBoundaryIs>"
        "</Polygon></Placemark></Folder></kml>"
    )


def geojson(name=NAME):
    return json.dumps(polygon(name, OUTLINE, HOLE), ensure_ascii=False, indent=1)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def in_utm(ring):
    return [Transformer.from_crs(4326, 32632, always_xy=True).transform(*lon_lat(point)) for point in ring]


@pytest.fixture
def shapefile_parts(tmp_path):
    from pyogrio import raw

    shapes = np.array([shapely.Polygon(in_utm(OUTLINE), [in_utm(HOLE)]).wkb], dtype=object)
    names = [np.array([NAME], dtype=object)]
    raw.write(tmp_path / "area.shp", shapes, names, ["SEG_NAME"], geometry_type="Polygon", crs="EPSG:32632")
    return {path.name: path.read_bytes() for path in tmp_path.glob("area.*")}


def assert_is_the_area(path):
    result = plan(path, "--region", NAME.upper())
    assert result["area_m2"] == pytest.approx(AREA_M2, rel=1e-4)
    assert result["chosen"] == [NAME]


@pytest.mark.parametrize(
    "content",
    [
        geojson().encode(),
        geojson().replace("\n", "\r\n").encode("utf-8-sig"),
        geojson().encode("utf-16"),
        geojson(unicodedata.normalize("NFD", f" {NAME}\n")).encode(),
        kml().encode(),
        kml().replace("\n", "\r\n").encode("utf-8-sig"),
        b"\n" + kml(comma=", ").encode(),
        kml(prologue='<?xml version="1.0" encoding="windows-1252"?>').encode("cp1252"),
        kml(prologue="").encode("utf-16"),
        kml().replace("<Folder>", '<Folder xsi:schemaLocation="x">').encode(),
    ],
    ids=range(10),
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "Région 1.TXT").write_bytes(content)
    assert_is_the_area(tmp_path / "Région 1.TXT")


def test_kmz(tmp_path):
    assert_is_the_area(zipped(tmp_path / "A.KMZ", {"files/Doc.KML": kml(), "__MACOSX/._Doc.KML": b"\0", "a.png": b""}))


def test_a_projected_shapefile_loose_or_in_a_folder_of_a_zip(tmp_path, shapefile_parts):
    assert_is_the_area(tmp_path / "area.shp")
    assert_is_the_area(zipped(tmp_path / "a.zip", {f"../x/{k.upper()}": v for k, v in shapefile_parts.items()}))
    assert not (tmp_path.parent / "x").exists()


@pytest.mark.parametrize(
    ("part", "content", "cause"),
    [
        ("area.prj", None, "no area.prj"),
        ("area.prj", b"nonsense", "coordinate system"),
        ("area.shp", b"<OGRVRTDataSource/>", "not a shapefile"),
        ("area.shp", slice(150), "damaged"),
    ],
)
def test_a_broken_shapefile(tmp_path, shapefile_parts, part, content, cause):
    shapefile_parts[part] = shapefile_parts[part][content] if isinstance(content, slice) else content
    assert cause in refusal(zipped(tmp_path / "a.zip", {k: v for k, v in shapefile_parts.items() if v}))


def test_old_geojson_in_a_named_coordinate_system(tmp_path):
    shape = feature(NAME, "Polygon", [in_utm(OUTLINE), in_utm(HOLE)])
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
    assert_is_the_area(write_geojson(tmp_path / "a.json", shape, crs=crs))
    assert "not on Earth" in refusal(write_geojson(tmp_path / "a.json", shape))


def test_a_closed_line_and_a_point_with_a_radius_are_areas(tmp_path):
    loop = feature("loop", "LineString", [lon_lat(point) for point in [*OUTLINE, OUTLINE[0]]])
    path = write_geojson(tmp_path / "a.json", loop, feature("disc", "Point", lon_lat((0, 0)), radius=100))
    assert plan(path, "--region", "loop")["area_m2"] == pytest.approx(60_000, rel=1e-4)
    assert plan(path, "--region", "disc")["area_m2"] == pytest.approx(np.pi * 100**2, rel=2e-3)


def test_regions_are_listed_and_never_guessed_between(tmp_path):
    shapes = [polygon("Ridge", OUTLINE), polygon("ridge", box(0, 300, 90, 390)), polygon("Lake", box(0, -90, 90, 0))]
    path = write_geojson(tmp_path / "a.json", *shapes)
    status, out, err = run_command("plan", "--area", path, "--json")
    assert status == 2
    assert [region["name"] for region in json.loads(out)["regions"]] == ["Ridge #1", "ridge #2", "Lake"]
    assert all(words in err for words in ("--region", "Ridge #1", "60,000 m²"))
    assert "2 regions are named" in refusal(path, "--region", "Ridge")
    assert "did you mean 'Lake'" in refusal(path, "--region", "Lakes")
    assert plan(path, "--region", "ridge #2")["area_m2"] == pytest.approx(8100, rel=1e-4)


def test_entities_and_links_are_not_followed(tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    (tmp_path / "linked.kml").write_text(kml(), encoding="utf-8")
    link = {"type": "link", "properties": {"href": (tmp_path / "private.txt").as_uri()}}
    files = {
        "entities": kml("&e;", f'<!DOCTYPE kml [<!ENTITY e SYSTEM "{link["properties"]["href"]}">]>'),
        "links are not followed": "<kml><NetworkLink><Link><href>linked.kml</href></Link></NetworkLink></kml>",
        "not an EPSG code": json.dumps({**polygon("a", OUTLINE), "crs": link}),
    }
    for cause, content in files.items():
        (tmp_path / "a").write_text(content, encoding="utf-8")
        message = refusal(tmp_path / "a")
        assert cause in message and "private words" not in message


@pytest.mark.parametrize(
    ("cause", "content"),
    [
        ("empty", b" \n"),
        ("not a map file", b"lat;lon\n46;10"),
        ("not valid JSON", geojson().encode()[:-20]),
        ("not valid XML", kml().encode()[:-20]),
        ("UTF-8", geojson().encode("cp1252")),
        ("UTF-8", kml().encode("cp1252")),
        ("not KML", b"<svg/>"),
        ("decimal points", kml(prologue="").replace("10.", "10,").encode()),
        ("nested too deeply", b'{"a":' + b"[" * 200_000),
        ("not valid XML", b"<kml>" + b"<Folder>" * 5000),
        ("damaged zip", b"PK\x03\x04 and no more"),
        ("no polygon", json.dumps(feature("a", "Point", [10, 46])).encode()),
        ("crosses itself", json.dumps(polygon("a", [(0, 0), (200, 200), (200, 0), (0, 200)])).encode()),
        ("fewer than three corners", json.dumps(polygon("a", [(0, 0), (200, 200)])).encode()),
        ("too large", json.dumps(polygon("a", box(0, 0, 160_000, 100))).encode()),
        ("limit of 250,000", json.dumps(polygon("a", box(0, 0, 100_000, 100_000))).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, cause, content):
    (tmp_path / "a").write_bytes(content)
    assert cause in refusal(tmp_path / "a")


def test_input_past_the_limits(tmp_path):
    assert "unpacks to more" in refusal(zipped(tmp_path / "a.kmz", {"doc.kml": b" " * 32_000_001}))
    turns = np.linspace(0, 6.28, 50_001)
    ring = np.column_stack([10 + 0.01 * np.cos(turns), 46 + 0.01 * np.sin(turns)]).tolist()
    (tmp_path / "a").write_text(json.dumps(feature("a", "Polygon", [ring])))
    assert "limit of 50,000" in refusal(tmp_path / "a")
    (tmp_path / "a").write_text(json.dumps(feature("a", "Polygon", [[[0, 0]] * 1_000_001])))
    assert "limit of 1,000,000" in refusal(tmp_path / "a")
    spiky = polygon("a", star(np.random.default_rng(0), (0, 0), 3000, 5000))
    assert "limit of 150 times" in refusal(write_geojson(tmp_path / "a", spiky))
    holes = [box(east, north, east + 9, north + 9) for east in range(9, 1900, 99) for north in range(9, 1900, 99)]
    assert "limit of 1,000 corners" in refusal(
        write_geojson(tmp_path / "a", polygon("a", box(0, 0, 2000, 2000), *holes))
    )


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", "12", "Polygon", "Feature"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "polygon"]), inner),
    max_leaves=6,
)
QGC_PLAN = {
    "fileType": "Plan",
    "mission": {
        "items": [{"complexItemType": "survey", "polygon": [lon_lat(point)[::-1] for point in OUTLINE]}],
        "plannedHomePosition": [*lon_lat((0, -30))[::-1], 1200],
    },
    "geoFence": {"circles": [{"inclusion": False, "circle": {"center": lon_lat((99, 99))[::-1], "radius": 20}}]},
}


def test_a_qgc_plan_gives_its_survey_home_and_zones(tmp_path):
    (tmp_path / "a.PLAN").write_text(json.dumps(QGC_PLAN))
    result = plan(tmp_path / "a.PLAN")
    assert result["area_m2"] == pytest.approx(60_000, rel=1e-4)
    assert [result["launches"][0][key] for key in ("longitude_deg", "latitude_deg")] == pytest.approx(lon_lat((0, -30)))
    assert (result["ground_amsl_m"], result["no_fly"][0]["radius_m"]) == (1200, 20)


@given(st.sampled_from([json.dumps(QGC_PLAN), geojson()]), st.data())
def test_any_damage_to_a_json_file_is_read_or_refused_in_one_message(tmp_path, text, data):
    part = document = json.loads(text)
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not isinstance(part[key], dict | list) or data.draw(st.integers(0, 3)) == 3:
            break
        part = part[key]
    part[key] = data.draw(JSON_VALUES)
    (tmp_path / "a").write_text(json.dumps(document))
    status, out, err = run_command("plan", "--area", tmp_path / "a", "--json", "--cell-size", 50)
    assert json.loads(out)["cells"] > 0 if status == 0 else err.startswith("uav-search: ")
