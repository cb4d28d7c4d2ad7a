import contextlib
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_search.errors import InputError
from uav_search.formats import tracks
from uav_search.formats.tracks import read_track, read_tracks

LATITUDES, LONGITUDES, TIMES_S = [46.5, 46.501, 46.503], [-13.25, -13.251, -13.25], [0, 60, 180]
ISO = ["2024-05-13T23:58:00Z", "2024-05-13T23:59:00Z", "2024-05-14T00:01:00Z"]


def rows(pattern, times=ISO):
    fixes = zip(LATITUDES, LONGITUDES, times, strict=True)
    return "".join(pattern.format(lat=lat, lon=lon, west=-lon, time=time) for lat, lon, time in fixes)


def csv_with(times):
    return "time,lat,lon\n" + rows('"{time}",{lat},{lon}\n', times)


CSV = csv_with(ISO)
GPX_TRACK = (
    "<trk><name>Ridge</name><trkseg>"
    + rows('<trkpt lat="{lat}" lon="{lon}"><time>{time}</time></trkpt>')
    + "</trkseg></trk>"
)
GPX = f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="2"/>{GPX_TRACK}</gpx>'
KML = '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2">{}</kml>'
GX_TRACK = rows("<when>{time}</when>") + rows("<gx:coord>{lon} {lat} 900</gx:coord>")
POINT = "<Placemark><TimeStamp><when>{time}</when></TimeStamp><Point><coordinates>{lon},{lat}</coordinates></Point></Placemark>"  # noqa: E501

SAME = {
    "plain": CSV,
    "mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs": CSV.replace(",", "\t"),
    "titles and gaps": "Randonnée, été\n\n" + CSV.replace("\n", "\n,,\n"),
    "other headings": "Longitude (°),GPS_Latitude,Time [UTC]\n" + rows("{lon},{lat},{time}\n"),
    "hemispheres": "lat,lon,time\n" + rows("{lat} N,{west} W,{time}\n"),
    "date apart": "date,time,lat,lon\n" + rows("{time},{lat},{lon}\n", [time.replace("T", ",") for time in ISO]),
    "newest first": "time,lat,lon\n" + "\n".join(CSV.splitlines()[:0:-1]),
    "no fix yet": CSV.replace("lon\n", "lon\n2024-05-13T20:00:00Z,0,0\n"),
    "seconds": csv_with([1715644680, 1715644740, 1715644860]),
    "milliseconds": csv_with([1715644680000, 1715644740000, 1715644860000]),
    "spreadsheet days": csv_with([45425 + seconds / 86400 for seconds in TIMES_S]),
    "time of day": csv_with(["23:58:00", "23:59:00", "00:01:00"]),
    "day first": csv_with(["12/05/2024 23:58", "12/05/2024 23:59", "13/05/2024 00:01"]),
    "month first": csv_with(["5/12/2024 11:58 PM", "5/12/2024 11:59 PM", "5/13/2024 12:01 AM"]),
    "dotted dates": csv_with(["03.05.2024 23:58", "03.05.2024 23:59", "04.05.2024 00:01"]),
    "time zones": csv_with(["2024-05-14T01:58:00+02:00", *ISO[1:]]),
    "gpx": GPX,
    "gpx with a mark": "\ufeff" + GPX,
    "kml track": KML.format(f"<Placemark><gx:Track>{GX_TRACK}</gx:Track></Placemark>"),
    "kml points": KML.format(rows(POINT)),
}

REFUSED = {
    "": "is empty",
    "east,north\n1,2\n": "headings latitude and longitude",
    "lat,lon\n1,2\n1,2\n": "two or more different points",
    "lat,lon\n1,2\n91,2\n": "line 3: latitude '91'",
    "lat,lon\n1,2\n1,(2.5)\n": "line 3",
    "lat,lon\n46,5,13,25\n": "line 2: more values than headings",
    "lat,latitude,lon\n1,2,3\n": "both 'lat' and 'latitude'",
    csv_with([*ISO[:2], "teatime"]): "line 4: 'teatime' is not a time",
    csv_with(["03/05/2024 23:58", "03/05/2024 23:59", "04/05/2024 00:01"]): "the day or the month",
    csv_with([0.1, 0.2, 0.3]): "averages",
    GPX[:-20]: "not valid XML",
    '<!DOCTYPE gpx [<!ENTITY a "b">]>' + GPX: "entities",
    KML.format(f"<Placemark><gx:Track><when/>{GX_TRACK}</gx:Track></Placemark>"): "4 times for 3 positions",
    "PK\x03\x04": "damaged zip archive",
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tracks") / "walk.TXT"

    def save(text):
        path.write_bytes(text.encode())
        return path

    return save


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_a_track_reads_the_same(saved, form):
    track = read_track(saved(SAME[form]))
    assert track.latitudes_deg.tolist() == LATITUDES
    assert track.longitudes_deg.tolist() == LONGITUDES
    assert track.times_s == pytest.approx(TIMES_S, abs=1e-3)


@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.values())
def test_a_refusal_names_the_file_and_the_cause(saved, text):
    with pytest.raises(InputError, match=f"walk.TXT.*{REFUSED[text]}"):
        read_tracks(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "lat,lon\n" + rows("{lat},{lon}\n"),
        csv_with([ISO[0]] * 3),
        KML.format(
            f"<Placemark><LineString><coordinates>{rows('{lon},{lat} ')}</coordinates></LineString></Placemark>"
        ),
    ],
)
def test_without_usable_times_the_order_is_kept(saved, text):
    track = read_track(saved(text))
    assert track.times_s is None
    assert track.latitudes_deg.tolist() == LATITUDES


@pytest.mark.parametrize("times", [[0, 0, 60], [0, "", 60]])
def test_a_repeated_or_missing_time_falls_between_its_neighbours(saved, times):
    assert read_track(saved(csv_with(times))).times_s.tolist() == [0, 30, 60]


def test_interleaved_trips_are_told_apart_and_one_must_be_chosen(saved):
    path = saved("trip_id,lat,lon\n" + rows("a,{lat},{lon}\nb,{lon},{lat}\n"))
    assert read_track(path, "b").longitudes_deg.tolist() == LATITUDES
    with pytest.raises(InputError, match=r"2 tracks; choose one .* 'a', 'b'"):
        read_track(path)
    with pytest.raises(InputError, match="unknown trip 'c'"):
        read_track(path, "c")


def test_tracks_of_one_name_are_numbered(saved):
    assert [track.name for track in read_tracks(saved(f"<gpx>{GPX_TRACK * 2}</gpx>"))] == ["Ridge (1)", "Ridge (2)"]


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_BYTES", 50)
    with pytest.raises(InputError, match="larger than the limit"):
        read_tracks(saved(CSV))


@given(
    st.sampled_from(list(SAME.values())),
    st.integers(0, 400),
    st.integers(0, 6),
    st.text('019:/.,;-e"<\n\0', max_size=6),
)
def test_a_damaged_file_is_read_or_refused_cleanly(saved, text, at, cut, patch):
    at %= len(text)
    with contextlib.suppress(InputError):
        for track in read_tracks(saved(text[:at] + patch + text[at + cut :])):
            assert abs(track.latitudes_deg).max() <= 90
            assert track.times_s is None or (track.times_s[1:] > track.times_s[:-1]).all()


@pytest.mark.parametrize(
    ("name", "count", "timed", "points"),
    [
        ("bus_route14.csv", 16, 16, 1533),
        ("gx_track.kml", 1, 1, 7),
        ("hike_korita.gpx", 3, 2, 871),
        ("hike_mojstrovka.gpx", 1, 0, 184),
    ],
)
def test_public_tracks(shared, name, count, timed, points):
    found = read_tracks(shared / "tracks" / name)
    assert len(found) == count
    assert sum(track.times_s is not None for track in found) == timed
    assert sum(len(track.latitudes_deg) for track in found) == points


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_a_kmz_reads_like_the_kml_in_it(tmp_path):
    members = {"files/Doc.KML": SAME["kml track"], "__MACOSX/._Doc.KML": "twin", "icon.png": "picture"}
    track = read_track(zipped(tmp_path / "walk.KMZ", members))
    assert (track.name, track.latitudes_deg.tolist(), track.times_s.tolist()) == ("walk", LATITUDES, TIMES_S)


def test_a_workbook_and_an_archive_that_unpacks_past_the_limit_are_refused(tmp_path):
    with pytest.raises(InputError, match="save it as KML"):
        read_tracks(zipped(tmp_path / "walk.xlsx", {"xl/workbook.xml": "<workbook/>"}))
    with pytest.raises(InputError, match="unpacks to more than the limit of 32 MB"):
        read_tracks(zipped(tmp_path / "walk.kmz", {"doc.kml": " " * (tracks.MAX_BYTES + 1)}))


def test_a_name_cannot_steer_the_terminal(saved):
    assert read_track(saved("trip,lat,lon\n" + rows("été\x1b[2J,{lat},{lon}\n"))).name == "été [2J"


def test_a_trip_whose_name_is_typed_in_several_ways_stays_whole(saved):
    track = read_track(saved("trip,lat,lon\n" + rows("{time},{lat},{lon}\n", ["Crête", "CRE\u0302TE", "crête."])))
    assert (track.name, track.latitudes_deg.tolist()) == ("Crête", LATITUDES)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_excels_unicode_text_is_read(tmp_path, encoding):
    (tmp_path / "walk.txt").write_bytes(("\ufeff" + CSV.replace(",", "\t").replace("\n", "\r\n")).encode(encoding))
    track = read_track(tmp_path / "walk.txt")
    assert (track.latitudes_deg.tolist(), track.times_s.tolist()) == (LATITUDES, TIMES_S)


@pytest.mark.parametrize(
    ("heading", "per_s"),
    [
        ("time(millisecond)", 1e3),
        ("Time [ms]", 1e3),
        ("time_boot_ms", 1e3),
        ("timestampMs", 1e3),
        ("TimeUS", 1e6),
        ("Elapsed time (min)", 1 / 60),
        ("time (h)", 1 / 3600),
        ("Timestamp (s)", 1),
        ("timestamp", 1),
    ],
)
def test_times_count_what_their_heading_says(tmp_path, heading, per_s):
    rows = [f"{seconds * per_s:.9f},46.{seconds:05},8.1" for seconds in (0, 36, 72)]
    (tmp_path / "a.csv").write_text("\n".join([f"{heading},lat,lon", *rows]))
    assert read_track(tmp_path / "a.csv").times_s == pytest.approx([0, 36, 72])


@pytest.mark.parametrize("blank", [",8.1", "46.1,", ",", "NaN,8.1"])
def test_a_fix_with_a_blank_position_is_passed_over(tmp_path, blank):
    (tmp_path / "a.csv").write_text(f"t,lat,lon\n0,46.1,8.1\n5,{blank}\n10,46.1001,8.1\n")
    assert read_track(tmp_path / "a.csv").times_s.tolist() == [0, 10]


@pytest.mark.parametrize(
    ("heading", "times", "times_s"),
    [
        ("time (ms)", ["0", "5,000", "1,005,000"], [0, 5, 1005]),
        ("time (ms)", ["0", "5.000", "10.000"], [0, 5, 10]),
        ("time", ["0", "5\xa0000", "10\xa0000"], [0, 5000, 10_000]),
        ("time", ["990", "1,000", "1,010"], [0, 10, 20]),
        ("time", ["0", "1,500", "3,000"], [0, 1.5, 3]),
        ("time", ["0", "1.500", "3"], [0, 1.5, 3]),
    ],
)
def test_thousands_separators_are_told_from_decimals(tmp_path, heading, times, times_s):
    rows = [f"{time};46.1000{index};8.1" for index, time in enumerate(times)]
    (tmp_path / "a.csv").write_text("\n".join([f"{heading};lat;lon", *rows]), encoding="utf-8")
    assert read_track(tmp_path / "a.csv").times_s == pytest.approx(times_s)


@pytest.mark.parametrize(("time", "start_unix_s"), [("2026-01-01T01:00:0{}+01:00", 1_767_225_600), ("10:00:0{}", None)])
def test_a_dated_track_keeps_its_start(tmp_path, time, start_unix_s):
    (tmp_path / "a.csv").write_text(f"time,lat,lon\n{time.format(0)},46.1,8.1\n{time.format(9)},46.1001,8.1")
    assert read_track(tmp_path / "a.csv").start_unix_s == start_unix_s
