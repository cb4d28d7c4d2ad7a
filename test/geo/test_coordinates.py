import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from support.maps import GEOD

from uav_search.errors import InputError
from uav_search.geo.coordinates import grid_reference, parse_position, to_mgrs

NORTH_EAST = (46 + 37.5 / 60, 10 + 33.75 / 60)
SOUTH_WEST = (-NORTH_EAST[0], -NORTH_EAST[1])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("46.625, 10.5625", NORTH_EAST),
        ("  (46.625,10.5625)\r\n", NORTH_EAST),
        ("46.625\xa010.5625", NORTH_EAST),
        ("46,625; 10,5625", NORTH_EAST),
        ("46,625, 10,5625", NORTH_EAST),
        ("46.625°n 10.5625°e", NORTH_EAST),
        ("10.5625E 46.625N", NORTH_EAST),
        ("lon: 10.5625 lat: 46.625", NORTH_EAST),
        ("N46°37.5' E010°33.75'", NORTH_EAST),
        ("46 37.5 10 33.75", NORTH_EAST),
        ("46-37.5N 010-33.75E", NORTH_EAST),
        ("46\xba37\u203230\u2033N 10\xba33\u201945\u201dE", NORTH_EAST),
        ("46 deg 37 min 30 sec North, 10 deg 33 min 45 sec East", NORTH_EAST),
        ("46:37:30 10:33:45", NORTH_EAST),
        ("\u221246.625, \u221210.5625", SOUTH_WEST),
        ("-46 37.5, -10 33.75", SOUTH_WEST),
        ("S46 37 30 W10 33 45", SOUTH_WEST),
        ("46°37'30\"S, -10°33'45\"W", SOUTH_WEST),
        ("-0 30, -0 15", (-0.5, -0.25)),
        ("46,10", (46, 10)),
        ("46° 10°33'45\"", (46, 10.5625)),
    ],
)
def test_positions_as_people_type_them(text, expected):
    assert parse_position(text) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "one latitude and one longitude"),
        ("46.625", "one latitude and one longitude"),
        ("46.625, 10.5625, 1200", "one latitude and one longitude"),
        ("46,625", "beyond 180"),
        ("151.2, -33.8", "latitude comes first"),
        ("46 61 N 10 5 E", "below 60"),
        ("46.5 30 N 10 5 E", "only the last number"),
        ("46N 10N", "one of E and W"),
        ("-46N 10E", "contradicts"),
        ("46°37' 10°33'45\" 7", "one latitude and one longitude"),
        ("46°37.5'", "one latitude and one longitude"),
        ("46,6 10", "not clear"),
        ("nan, inf", "no place in it"),
        ("618807 5165351", "needs its zone"),
        ("32 618807 5165351", "needs its zone"),
        ("32T 5165351 618807", "an easting of six digits"),
        ("61T 618807 5165351", "a zone from 1 to 60"),
        ("32K 618807 5165351", "has no northing"),
        ("32T PS 188 65", "same number of digits"),
        ("32U PS 18807 65351", "no such place"),
        ("61T PS 18807 65351", "no such place"),
    ],
)
def test_what_cannot_be_read_says_why(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_position(text)


def test_mgrs_digits_are_those_of_the_utm_position():
    east_m, north_m = Transformer.from_crs(4326, 32632).transform(46.6312, 10.5521)
    assert to_mgrs(46.6312, 10.5521) == f"32T PS {int(east_m) % 100_000:05} {int(north_m) % 100_000:05}"


def test_a_short_mgrs_reference_means_the_middle_of_its_square():
    utm = Transformer.from_crs(4326, 32632).transform(*parse_position("32tps1865"))
    assert utm == pytest.approx((618_500, 5_165_500), abs=1)


@given(st.floats(-89, 89), st.floats(-180, 180))
def test_mgrs_reads_back_within_its_metre(latitude_deg, longitude_deg):
    latitude_back, longitude_back = parse_position(to_mgrs(latitude_deg, longitude_deg))
    assert GEOD.inv(longitude_deg, latitude_deg, longitude_back, latitude_back)[2] < 1.5


@given(st.text("0123456789 .,;-+°'\"NSEWTP", max_size=24) | st.text(max_size=12))
def test_any_text_is_a_place_on_earth_or_is_refused(text):
    try:
        latitude_deg, longitude_deg = parse_position(text)
    except InputError as error:
        assert "write it like" in str(error)
    else:
        assert abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180


@pytest.mark.parametrize(
    ("text", "epsg", "east_m", "north_m"),
    [
        *(
            (text, 32610, 612340, 4923450)
            for text in (
                "10T 612340E 4923450N",
                "10 t 0612340 4923450",
                "UTM 10T 612340mE, 4923450mN (WGS84)",
                "Zone 10N E 612340 N 4923450",
                "10T N: 4923450 E: 612340",
                "10T 4923450.0 m N 612340.0 m E",
                "10T612340E4923450N",
                "10 north 612340/4923450",
            )
        ),
        ("10S 0594632mE 4182020mN", 32610, 594632, 4182020),
        ("56S 334369 6250948", 32756, 334369, 6250948),
        ("56H 334369 6250948", 32756, 334369, 6250948),
        ("19 south 372000 4108000", 32719, 372000, 4108000),
    ],
)
def test_utm_is_read_as_teams_write_it(text, epsg, east_m, north_m):
    assert parse_position(text) == pytest.approx(Transformer.from_crs(epsg, 4326).transform(east_m, north_m), abs=1e-7)


def test_a_team_can_be_shown_utm():
    assert grid_reference(44.455627, -121.587952, "utm") == "10T 612340E 4923450N"
    assert grid_reference(44.455627, -121.587952, "mgrs") == to_mgrs(44.455627, -121.587952)


@given(st.floats(-89, 89), st.floats(-180, 180))
def test_utm_reads_back_within_its_metre(latitude_deg, longitude_deg):
    latitude_back, longitude_back = parse_position(grid_reference(latitude_deg, longitude_deg, "utm"))
    assert GEOD.inv(longitude_deg, latitude_deg, longitude_back, latitude_back)[2] < 1.5
