"""`uav-search detect`, on image files, videos, recorded frames and geotagged photographs."""

import io
import json
import math

import numpy as np
import pytest

pytest.importorskip("cv2")

import cv2
import PIL.Image
from mcap.reader import make_reader
from msgspec.structs import replace
from PIL.ExifTags import GPS, IFD, Base
from rosbags.rosbag2 import Writer
from support.commands import summary_in
from support.filming import camera_mission
from support.marker_flight import MARKER_M, record_flight

from uav_search.cli import main
from uav_search.formats.footage import recorder
from uav_search.formats.footage.bags import read_bag
from uav_search.formats.footage.shots import Shot
from uav_search.formats.ros.cdr import TYPES
from uav_search.geo.frames import MapFrame

ORANGE = (10, 110, 250)


def field(x_px=200, y_px=70):
    image = np.random.default_rng(0).normal((60, 120, 85), 3, (240, 320, 3)).astype(np.uint8)
    return cv2.circle(image, (x_px, y_px), 7, ORANGE, -1)


def detect(capsys, *words):
    status = main(["detect", *map(str, words)])
    return status, *capsys.readouterr()


def finds_in(folder):
    return json.loads((folder / "finds.geojson").read_text())["features"]


def miss_m(find, latitude_deg, longitude_deg):
    return math.hypot(*MapFrame(latitude_deg, longitude_deg, 0).to_map(*find["geometry"]["coordinates"][1::-1]))


def test_json_is_a_line_for_each_file_and_nothing_is_written(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("a.jpg", field())
    cv2.imwrite("b.png", field(-50))
    options = "--detector", "colour", "--target-px", 14, "--min-confidence", 0.5, "--json"
    status, out, err = detect(capsys, *options, "a.jpg", "b.png")
    first, second = map(json.loads, out.splitlines())
    assert (status, err, first["file"], second) == (0, "", "a.jpg", {"file": "b.png", "boxes": []})
    [box] = first["boxes"]
    assert list(box) == ["x_px", "y_px", "width_px", "height_px", "confidence"]
    assert (box["x_px"], box["y_px"]) == pytest.approx((200, 70), abs=1.5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jpg", "b.png"]


def test_a_card_is_drawn_whole_and_a_broken_file_is_named(tmp_path, capsys):
    card = tmp_path / "card"
    for folder in ("100", "101"):
        (card / folder).mkdir(parents=True)
        cv2.imwrite(str(card / folder / "DJI_1.JPG"), field())
    (card / "._DJI_1.JPG").write_bytes(b"macOS")
    (card / "torn.jpg").write_bytes(b"\xff\xd8")
    video = cv2.VideoWriter(str(card / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for x_px in (50, 60, 70):
        video.write(field(x_px))
    video.release()

    status, out, err = detect(capsys, card, "--out", tmp_path / "out", "--json")
    lines = list(map(json.loads, out.splitlines()))
    assert [(line.get("frame"), round(line["boxes"][0]["x_px"], -1)) for line in lines] == [
        *[(None, 200)] * 2,
        *enumerate((50, 60, 70)),
    ]
    assert status == 2 and "torn.jpg is left out" in err and "._" not in err
    drawn = tmp_path / "out" / "boxes"
    assert sorted(path.name for path in drawn.iterdir()) == ["DJI_1-2.jpg", "DJI_1.jpg", "clip.mp4"]
    assert cv2.imread(str(drawn / "DJI_1.jpg"))[70, 180:192, 0].max() > 130
    assert cv2.VideoCapture(str(drawn / "clip.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["none.jpg"], "no file or folder"),
        (["."], "holds no image"),
        (["--detector", "termal", "."], "did you mean 'thermal'"),
        (["--detector", "onnx", "."], "--model"),
        (["--target-px", "nan", "."], "--target-px"),
        (["--min-confidence", "50", "."], "--min-confidence"),
        (["flight.mcap"], "--mission"),
    ],
)
def test_bad_options_are_named(tmp_path, capsys, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flight.mcap").touch()
    status, _, err = detect(capsys, *words)
    assert status == 2 and cause in err


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    """Its driver stamps every image 0.8 s early."""
    mission, path = camera_mission(target_size_m=1.0, record_mb=1000), tmp_path_factory.mktemp("flight") / "run"
    record_flight(path, mission, replace(mission.sensor.camera, delay_s=-0.8), duration_s=14, every=5, seed=2)
    return mission, path


def assert_found_the_marker(mission, out):
    best = finds_in(out)[0]
    assert miss_m(best, *mission.site.frame.to_wgs84(*MARKER_M[:2])) < min(best["properties"]["error_radius_m"], 4)
    assert summary_in(out)["outcome"] == "done"
    assert 0.02 < summary_in(out)["search"]["looked_at"] < 0.4
    assert (out / "coverage.geojson").exists()


def test_recorded_frames_give_finds_and_coverage_despite_wrong_stamps(flight, tmp_path, capsys):
    mission, path = flight
    status, _, err = detect(capsys, path, "--out", tmp_path)
    assert status == 0 and "timed by their arrival" in err, err
    assert_found_the_marker(mission, tmp_path)
    assert cv2.imread(str(next((tmp_path / "thumbnails").iterdir()))).shape == (256, 256, 3)
    assert detect(capsys, path, "--out", path)[0] == 2


def test_a_users_own_bag_in_sqlite_gives_the_same(flight, tmp_path, capsys):

    mission, path = flight
    with Writer(tmp_path / "bag", version=8) as bag, (path / "frames" / "uav1-0.mcap").open("rb") as file:
        connections = {}
        for schema, channel, message in make_reader(file).iter_messages():
            if channel.id not in connections:
                connections[channel.id] = bag.add_connection(channel.topic, schema.name, typestore=TYPES)
            bag.write(connections[channel.id], message.log_time, message.data)
    words = tmp_path / "bag", "--mission", path / "flown.yaml", "--out", tmp_path / "out"
    assert detect(capsys, *words)[0] == 0
    assert_found_the_marker(mission, tmp_path / "out")
    status, _, err = detect(capsys, *words, "--vehicle", "uav2")
    assert status == 2 and "has no /uav2/camera/image_raw" in err


def shots_in(path, mission, warnings):
    return [item for item in read_bag(path, mission.sensor.camera, "uav1", warnings.append) if isinstance(item, Shot)]


def test_frames_are_read_up_to_a_power_cut(flight, tmp_path):
    mission, path = flight
    whole, warnings = (path / "frames" / "uav1-0.mcap").read_bytes(), []
    (tmp_path / "cut.mcap").write_bytes(whole[: len(whole) // 2])
    assert 20 < len(shots_in(tmp_path / "cut.mcap", mission, warnings)) < 30
    assert "cut short" in warnings[0]


def test_recording_keeps_to_its_budget_over_the_whole_flight(tmp_path):
    mission = camera_mission(record_mb=0.4)
    mission = replace(mission, flight=replace(mission.flight, endurance_s=20))
    record_flight(tmp_path / "run", mission, mission.sensor.camera, duration_s=24)
    assert 0.3e6 < (tmp_path / "run" / "frames" / "uav1-0.mcap").stat().st_size <= 0.4e6
    stamps_s = [shot.stamp_s for shot in shots_in(tmp_path / "run", mission, [])]
    assert stamps_s[-1] - stamps_s[0] > 15 and np.diff(stamps_s).max() < 5


def test_recording_stops_before_the_disk_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "SPARED_BYTES", 10**18)
    mission = camera_mission(record_mb=10)
    assert "the disk" in record_flight(tmp_path / "run", mission, mission.sensor.camera, duration_s=1).trouble


def write_photograph(path, ground, frame, east_m, north_m, heading_deg, tagged_deg, second):
    """Straight down from 40 m, at 0.1 m a pixel. `ground` has north up, and the map's origin in its middle."""
    middle = np.array(ground.shape[1::-1]) / 2 + (10 * east_m, -10 * north_m)
    affine = cv2.getRotationMatrix2D(middle, heading_deg, 1.0)
    affine[:, 2] += (319.5, 239.5) - middle
    exif = PIL.Image.Exif()
    exif.get_ifd(IFD.Exif).update(
        {
            Base.FocalLengthIn35mmFilm: 22,
            Base.DateTimeOriginal: f"2025:06:01 12:00:{second:02}",
            Base.OffsetTimeOriginal: "-03:00",
        }
    )
    latitude, longitude = (
        (int(-angle), int(-angle % 1 * 60), -angle * 3600 % 60) for angle in frame.to_wgs84(east_m, north_m)
    )
    exif.get_ifd(IFD.GPSInfo).update(
        {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: latitude, GPS.GPSLongitudeRef: "W", GPS.GPSLongitude: longitude}
    )
    file = io.BytesIO()
    PIL.Image.fromarray(cv2.warpAffine(ground, affine, (640, 480))[..., ::-1]).save(file, "JPEG", exif=exif, quality=90)
    xmp = (
        "http://ns.adobe.com/xap/1.0/\0"
        f'<x drone-dji:RelativeAltitude="+40.00" drone-dji:GimbalYawDegree="{tagged_deg:+}">'
        "<drone-dji:GimbalPitchDegree>-90.0</drone-dji:GimbalPitchDegree></x>"
    ).encode()
    path.write_bytes(b"\xff\xd8\xff\xe1" + (len(xmp) + 2).to_bytes(2, "big") + xmp + file.getvalue()[2:])


def test_photographs_give_one_find_in_its_place_though_two_headings_are_backwards(tmp_path, capsys):
    shade = cv2.resize(
        np.random.default_rng(0).normal(1, 0.25, (200, 200)), (1400, 1400), interpolation=cv2.INTER_CUBIC
    )
    ground = np.clip(shade[..., None] * (60, 120, 85), 0, 255).astype(np.uint8)
    cv2.circle(ground, (700 + 120, 700 - 50), 5, ORANGE, -1)
    frame = MapFrame(-33.4, -70.6, 0)
    for index, (east_m, north_m, tagged_deg) in enumerate([(0, -8, 30), (0, 4, 30), (12, 14, -150), (22, 4, -150)]):
        write_photograph(tmp_path / f"{index}.jpg", ground, frame, east_m, north_m, 30, tagged_deg, 3 * index)
    cv2.imwrite(str(tmp_path / "untagged.png"), field())

    status, out, err = detect(capsys, *sorted(tmp_path.iterdir()), "--out", tmp_path / "out")
    assert status == 0 and "heading in 2 of" in err and "1 files have no position" in err and "in 5 images" in out
    find = finds_in(tmp_path / "out")[0]
    assert find["properties"]["sightings"] == 4
    assert miss_m(find, *frame.to_wgs84(12, 5)) < 0.5
    assert find["properties"]["first_seen"].startswith("2025-06-01T15:00:0")
    assert summary_in(tmp_path / "out")["search"]["looked_at"] > 0.2
