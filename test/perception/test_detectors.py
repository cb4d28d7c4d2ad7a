from functools import cache

import numpy as np
import pytest

pytest.importorskip("cv2")
pytest.importorskip("onnxruntime")

import cv2
from hypothesis import given
from hypothesis import strategies as st
from support.thermal import labelled_frames, score

from uav_search.errors import InputError
from uav_search.events.sensing import Box
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera import images
from uav_search.perception.camera.colour import detect_odd_colours
from uav_search.perception.camera.examiner import Examiner
from uav_search.perception.camera.thermal import ThermalDetector

detect_people = ThermalDetector()


def ground(level, shape=(240, 320, 3)):
    return np.clip(np.random.default_rng(0).normal(level, 3, shape), 0, 255).astype(np.uint8)


def centres(boxes):
    return sorted((box.x_px, box.y_px) for box in boxes if box.confidence >= 0.5)


def near(*points, within_px=1.5):
    return [pytest.approx(point, abs=within_px) for point in points]


def test_thermal_recall_on_real_frames(shared):
    """Some are from the days that it was trained on, so this guards the model's wiring and measures nothing."""
    assert score(detect_people, list(labelled_frames(shared / "thermal"))).recall_at(1) >= 0.6


@pytest.mark.parametrize("target_px", [4, 10, 24])
@pytest.mark.parametrize("depth", ["8-bit", "centikelvin", "celsius"])
def test_thermal_takes_a_warm_figure_and_leaves_roads_and_roofs(target_px, depth):
    image = ground(90, (512, 640))
    cv2.ellipse(image, (130, 400), (round(0.3 * target_px), target_px // 2), 0, 0, 360, 170, -1)
    cv2.circle(image, (130, 400 - target_px // 2), target_px // 6, 200, -1)  # the head
    cv2.line(image, (350, 0), (420, 511), 190, target_px // 2)
    cv2.rectangle(image, (480, 50), (620, 200), 220, -1)
    image = {"8-bit": image, "centikelvin": 27_000 + 8 * image.astype(np.uint16), "celsius": image / np.float32(12)}[
        depth
    ]
    best, *others = detect_people(image, target_px)
    assert (best.x_px, best.y_px) == pytest.approx((130, 400), abs=target_px / 3)
    assert centres(others) == []
    assert best.confidence >= 0.5


def test_a_fire_does_not_hide_a_person_in_a_radiometric_image():
    image = 27_000 + 8 * ground(90, (512, 640)).astype(np.uint16)
    cv2.circle(image, (130, 400), 5, 28_500, -1)
    cv2.circle(image, (500, 100), 25, 60_000, -1)
    assert centres(detect_people(image, 10)) == near((130, 400), within_px=3)


@cache
def woodland():
    """Grass, soil and shade in patches, with a grey road and boulders."""
    patches = cv2.resize(np.random.default_rng(2).normal(size=(24, 32, 2)), (640, 480), interpolation=cv2.INTER_CUBIC)
    soil, light = np.clip(patches[..., :1], 0, 1), np.clip(1 + 0.3 * patches[..., 1:], 0.3, 1.6)
    image = ground(light * ((1 - soil) * (50, 120, 85) + soil * (75, 120, 150)), (480, 640, 3))
    cv2.line(image, (0, 420), (640, 380), (150, 150, 150), 30)
    for x_px in range(30, 640, 60):
        cv2.circle(image, (x_px, 300), 5, (150, 150, 150), -1)
    return image


@pytest.mark.parametrize(
    ("rgb", "found"),
    [
        *(((255, 100, 0), True), ((200, 20, 30), True), ((210, 255, 0), True), ((10, 70, 200), True)),
        # Jeans, a maroon coat, a lilac shirt and a white one.
        *(((60, 80, 120), True), ((100, 40, 55), True), ((150, 130, 170), True), ((245, 245, 255), True)),
        # Sunlit grass, soil, shade and one more boulder.
        *(((115, 160, 70), False), ((160, 125, 80), False), ((35, 50, 22), False), ((150, 150, 150), False)),
    ],
)
@pytest.mark.parametrize("target_px", [8, 20])
def test_colour_takes_what_is_foreign_to_this_ground_and_leaves_the_rest(rgb, found, target_px):
    image = cv2.resize(woodland(), None, fx=target_px / 8, fy=target_px / 8)
    cv2.circle(image, (200, 70), target_px // 2, rgb[::-1], -1)
    assert centres(detect_odd_colours(image, target_px)) == near((200, 70)) * found


def test_colour_joins_a_striped_vest_and_leaves_a_roof_and_a_field_of_poppies():
    image = ground((60, 120, 85), (512, 640, 3))
    image[440:452, 560:572] = (0, 100, 255)
    image[445:447, 560:572] = 230
    image[20:120, 500:620] = (20, 40, 200)
    for x_px, y_px in np.random.default_rng(1).integers(0, 250, (300, 2)).tolist():
        cv2.circle(image, (x_px, y_px), 3, (10, 10, 220), -1)
    assert centres(detect_odd_colours(image, 10)) == near((565.5, 445.5))


def test_colour_names_the_fix_for_a_grey_image():
    with pytest.raises(InputError, match="thermal"):
        detect_odd_colours(ground(90, (64, 64)), 8)


@given(st.integers(16, 90), st.integers(16, 90), st.floats(0.01, 5000), st.sampled_from(["thermal", "colour"]))
def test_any_size_of_image_and_range_is_examined(width_px, height_px, range_m, detector):
    image = np.random.default_rng(width_px).integers(0, 256, (height_px, width_px, 3), np.uint8)
    frame = Examiner(CameraSettings(detector=detector, min_confidence=0)).examine(0.0, image, None, range_m)
    assert all(0 <= box.confidence <= 1 for box in frame.boxes)


def packed(pixels, padding=3):
    rows = [row.tobytes() + b"\xff" * padding for row in pixels]
    return b"".join(rows), pixels.shape[1], pixels.shape[0], len(rows[0])


@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("rgb8", [[[200, 100, 20]]]),
        ("bgr8", [[[20, 100, 200]]]),
        ("rgba8", [[[200, 100, 20, 255]]]),
        ("bgra8", [[[20, 100, 200, 0]]]),
        ("8UC3", [[[20, 100, 200]]]),
        ("yuv422", [[[78, 120], [178, 120]]]),
        ("yuv422_yuy2", [[[120, 78], [120, 178]]]),
        ("bayer_rggb8", [[[200], [100]], [[100], [20]]]),
        ("bayer_bggr8", [[[20], [100]], [[100], [200]]]),
        ("bayer_gbrg8", [[[100], [20]], [[200], [100]]]),
        ("bayer_grbg8", [[[100], [200]], [[20], [100]]]),
    ],
)
def test_colour_encodings_with_padded_rows(encoding, tile):
    data, *size = packed(np.tile(np.array(tile, np.uint8), (16, 20, 1)))
    image = images.from_raw(data, encoding, *size)
    assert image.shape == (size[1], size[0], 3)
    assert np.abs(image - np.array([20, 100, 200])).max() <= 2


@pytest.mark.parametrize(("encoding", "colour"), [("nv12", (78, 178)), ("nv21", (178, 78))])
@pytest.mark.parametrize(("padding", "step"), [(0, 20), (12, 32), (0, 30)])
def test_planar_colour_with_padded_rows_or_a_step_that_counts_both_planes(encoding, colour, padding, step):
    planes = np.vstack([np.full((16, 20), 120), np.tile(colour, (8, 10))]).astype(np.uint8)
    image = images.from_raw(packed(planes, padding)[0], encoding, 20, 16, step)
    assert image.shape == (16, 20, 3)
    assert np.abs(image - np.array([20, 100, 200])).max() <= 2


@pytest.mark.parametrize("kind", ["u2", "i2", "f4"])
def test_a_recorded_radiometric_frame_loses_nothing(kind):
    image = (np.arange(400).reshape(20, 20) * 61.5 - 300 * (kind != "u2")).astype(kind)
    assert np.array_equal(images.from_compressed(images.compress(image)[1]), image)


def test_a_finds_picture_fits_the_radio_whatever_it_shows():
    noise = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    jpeg = images.thumbnail(noise, Box(150, 150, 64, 64, 1.0))
    assert len(jpeg) <= 12_000 and images.from_compressed(jpeg).shape == (256, 256, 3)


@pytest.mark.parametrize(("encoding", "kind"), [("mono8", "u1"), ("mono16", "<u2"), ("16UC1", ">u2"), ("32FC1", ">f4")])
def test_grey_encodings_in_either_byte_order(encoding, kind):
    pixels = (np.arange(16 * 20).reshape(16, 20) * 97).astype(kind)
    data, *size = packed(pixels)
    assert np.array_equal(images.from_raw(data, encoding, *size, big_endian=kind[0] == ">"), pixels)


def test_compressed_images_keep_their_depth_and_colour():
    thermal = np.arange(27_000, 27_000 + 400, dtype=np.uint16).reshape(20, 20)
    assert np.array_equal(images.from_compressed(cv2.imencode(".png", thermal)[1]), thermal)
    colour = np.full((16, 16, 3), (20, 100, 200), np.uint8)
    assert np.abs(images.from_compressed(cv2.imencode(".jpg", colour)[1]) - colour.astype(int)).max() <= 2


@pytest.mark.parametrize(
    ("decode", "cause"),
    [
        (lambda: images.from_raw(bytes(100), "rgb8", 32, 32, 96), "do not fit"),
        (lambda: images.from_raw(bytes(5000), "rgb8", 32, 32, 32), "do not fit"),
        (lambda: images.from_raw(b"", "mono8", 100_000, 100_000, 100_000), "pixels"),
        (lambda: images.from_raw(b"", "mono8", 0, 0, 0), "0 x 0"),
        (lambda: images.from_raw(bytes(5000), "h264", 32, 32, 32), "not supported"),
        (lambda: images.from_compressed(b"not a picture"), "JPEG"),
        (lambda: images.from_compressed(b""), "JPEG"),
    ],
)
def test_a_broken_image_is_refused_with_its_cause(decode, cause):
    with pytest.raises(InputError, match=cause):
        decode()
