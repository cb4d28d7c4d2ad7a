"""Users' ONNX models: each exporter's layout gives the same box, and a model in doubt is refused when it loads."""

import numpy as np
import pytest

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
pytest.importorskip("cv2")

import cv2
import onnx
from hypothesis import given
from hypothesis import strategies as st

from uav_search.errors import SettingError
from uav_search.formats.mission_file import load_mission
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera import runtime
from uav_search.perception.camera.check import check_detector
from uav_search.perception.camera.examiner import Examiner
from uav_search.perception.camera.tiles import detect_in_tiles, merged

WIDTH, HEIGHT = 96, 64
NAMES = {"names": "{0: 'person', 1: 'dog'}"}
PLACES = np.array([(x, y, s) for s in (8, 16, 32) for y in range(HEIGHT // s) for x in range(WIDTH // s)], float)
PERSON, DOG = 29, 80  # the places that hold them
BOX, DOG_BOX = (44, 20, 12, 16), (68, 52, 10, 10)


def dense(score, *, objectness=False, extras=0, repeats=1):
    """A row for each place. The person has `score`, and the dog two thirds of it."""
    table = np.column_stack([(PLACES[:, :2] + 0.5) * PLACES[:, 2:], PLACES[:, [2, 2]], np.zeros((len(PLACES), 2))])
    table[PERSON], table[DOG] = (*BOX, score, 0), (*DOG_BOX, 0, score * 2 / 3)
    if objectness:
        table = np.column_stack([table[:, :4], table[:, 4:].max(axis=1), table[:, 4:] > 0])
    return np.tile(np.column_stack([table, np.full((len(table), extras), 3.0)]), (repeats, 1))


def finished(score, *extras, corners=True, unit=1):
    boxes = np.array([BOX, DOG_BOX] * 4, float)
    if corners:
        boxes = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    return np.column_stack([boxes / unit, [score, score * 2 / 3] + [0] * 6, [0, 1] * 4, np.tile(extras, (8, 1))])


def yolox(score):
    table = dense(score, objectness=True)
    table[:, :2], table[:, 2:4] = table[:, :2] / PLACES[:, 2:] - PLACES[:, :2], np.log(table[:, 2:4] / PLACES[:, 2:])
    return table


def turned(table):
    """The same boxes, described as turned by a right angle."""
    return np.column_stack([table[:, [0, 1, 3, 2]], table[:, 4:], np.full(len(table), np.pi / 2)])


def yolov6(score):
    return np.insert(dense(score), 4, 1.0, axis=1)


UNIT = np.array([WIDTH, HEIGHT] * 2)
MASKS = np.zeros((1, 4, 2, 2))
POSE = NAMES | {"task": "pose", "kpt_shape": "[2, 3]"}
# The outputs as a function of the person's score, and the metadata.
LAYOUTS = {
    "v8": (lambda s: {"output0": dense(s).T[None]}, {}),
    "v8 transposed": (lambda s: {"output0": dense(s)[None]}, NAMES),
    "v8 segment": (lambda s: {"output0": dense(s, extras=4).T[None], "output1": MASKS}, {}),
    "v8 pose": (lambda s: {"output0": dense(s, extras=6).T[None]}, POSE),
    "v8 oriented": (lambda s: {"output0": turned(dense(s)).T[None]}, NAMES | {"task": "obb"}),
    "v5": (lambda s: {"output0": dense(s, objectness=True, repeats=3)[None]}, {}),
    "v5 segment": (lambda s: {"output0": dense(s, objectness=True, extras=4, repeats=3)[None], "m": MASKS}, NAMES),
    "v6": (lambda s: {"outputs": yolov6(s)[None]}, {}),
    "v7 end to end": (lambda s: {"output": np.insert(finished(s)[:, [0, 1, 2, 3, 5, 4]], 0, 0, axis=1)}, {}),
    "v10": (lambda s: {"output0": finished(s)[None]}, {}),
    "end to end pose": (lambda s: {"output0": finished(s, *[30] * 6)[None]}, POSE),
    "end to end oriented": (lambda s: {"output0": turned(finished(s, corners=False))[None]}, NAMES | {"task": "obb"}),
    "RT-DETR": (lambda s: {"output0": finished(s, corners=False, unit=UNIT)[None]}, NAMES),
    "older RT-DETR": (lambda s: {"output0": (dense(s + 1e-3)[:100] / (*UNIT, 1, 1) + 1e-5)[None]}, NAMES),
    "its authors' RT-DETR": (
        lambda s: {
            "labels": finished(s)[None, :, 5],
            "boxes": finished(s)[None, :, :4],
            "scores": finished(s)[None, :, 4],
        },
        {},
    ),
    "YOLOX": (lambda s: {"output": yolox(s)[None]}, {}),
    "YOLOX decoded": (lambda s: {"output": dense(s, objectness=True)[None]}, {}),
}


def write_model(path, outputs, metadata, *, bgr_bytes=False, half=False, shape=(1, 3, HEIGHT, WIDTH)):
    """Its scores are the image's greatest redness, so they are right only if it is given the colours it expects."""
    node, floats = onnx.helper.make_node, onnx.TensorProto.FLOAT
    constants = {"red": np.reshape((0, -1 / 255, 1 / 255) if bgr_bytes else (1, -1, 0), (1, 3, 1, 1))}
    nodes = [
        node("Cast", ["images"], ["floats"], to=floats),
        node("Conv", ["floats", "red"], ["map"]),
        node("ReduceMax", ["map"], ["redness"], keepdims=0),
    ]
    for name, blank in outputs(1e-4).items():
        constants |= {f"{name}.blank": blank, f"{name}.gain": outputs(1.0)[name] - blank}
        nodes += [node("Mul", [f"{name}.gain", "redness"], [f"{name}.seen"])]
        nodes += [node("Add", [f"{name}.seen", f"{name}.blank"], [name])]
    graph = onnx.helper.make_graph(
        nodes,
        "made up",
        [onnx.helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT16 if half else floats, shape)],
        [onnx.helper.make_tensor_value_info(name, floats, None) for name in outputs(1.0)],
        [onnx.numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 13)])
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return str(path)


def found(model, *classes):
    """In an image that is halved, and then padded by 16 pixels on the left."""
    image = np.full((128, 128, 3), (0, 0, 230), np.uint8)
    frame = Examiner(CameraSettings(detector="onnx", model=model, classes=classes)).examine(0, image, None, 1.0)
    return [(box.x_px, box.y_px, box.width_px, box.height_px, box.confidence) for box in frame.boxes]


PERSON_FOUND = pytest.approx((55.5, 39.5, 24, 32, 0.9), abs=0.02)
DOG_FOUND = pytest.approx((103.5, 103.5, 20, 20, 0.6), abs=0.02)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes(tmp_path, layout):
    model = write_model(tmp_path / "model.onnx", *LAYOUTS[layout], bgr_bytes="YOLOX" in layout)
    assert found(model) == [PERSON_FOUND, DOG_FOUND]
    assert found(model, 1) == [DOG_FOUND]


@pytest.mark.parametrize(
    ("metadata", "options"),
    [
        ({}, {"half": True}),
        ({}, {"shape": (2, 3, HEIGHT, WIDTH)}),
        ({"imgsz": "[64, 96]"}, {"shape": ("n", 3, "h", "w")}),
    ],
)
def test_half_floats_a_batch_and_a_declared_size(tmp_path, metadata, options):
    assert found(write_model(tmp_path / "model.onnx", LAYOUTS["v8"][0], metadata, **options), 0) == [PERSON_FOUND]


@pytest.mark.parametrize(
    ("outputs", "metadata", "cause"),
    [
        (LAYOUTS["v8 pose"][0], {}, "not from 0 to 1"),
        (LAYOUTS["v8 oriented"][0], {}, "not from 0 to 1"),
        (LAYOUTS["v8 transposed"][0], {}, "1 x 126 x 6 cannot be read"),
        (LAYOUTS["end to end oriented"][0], {}, "cannot be read"),
        (LAYOUTS["v8"][0], {"names": "['person']"}, "names 1 classes"),
        (LAYOUTS["v8"][0], {"task": "classify"}, "gives no boxes"),
        (lambda s: {"output0": (dense(s) - (0, 0, 0, 0, 8, 8)).T[None]}, {}, "not from 0 to 1"),
        (lambda s: {"output0": (dense(s) * (0, 0, 1, 1, 1, 1)).T[None]}, {}, "do not spread"),
        (lambda s: {"output0": dense(s).T[None] * np.nan}, {}, "not finite"),
        (lambda s: {"output0": finished(s, corners=False)[None]}, {}, "inside out"),
        (lambda s: {"output0": np.zeros((1, 1000))}, {}, "1 x 1000"),
        (lambda s: {"logits": np.zeros((1, 100, 92)), "pred_boxes": np.zeros((1, 100, 4))}, {}, "and 1 x 100 x 4"),
    ],
)
def test_a_model_in_doubt_is_refused_before_the_flight(tmp_path, outputs, metadata, cause):
    with pytest.raises(SettingError, match=cause):
        check_detector(CameraSettings(detector="onnx", model=write_model(tmp_path / "model.onnx", outputs, metadata)))


def test_a_wrong_file_or_class_is_refused_before_the_flight(tmp_path):
    (tmp_path / "weights.pt").write_bytes(b"PK\x03\x04")
    for model, classes, cause in (
        (tmp_path / "missing.onnx", (), "missing.onnx"),
        (tmp_path / "weights.pt", (), "format=onnx"),
        (write_model(tmp_path / "model.onnx", *LAYOUTS["v8"]), (2,), "0 to 1"),
    ):
        with pytest.raises(SettingError, match=cause):
            check_detector(CameraSettings(detector="onnx", model=str(model), classes=classes))


def test_a_graphics_processor_comes_first_and_nothing_remote_is_used(monkeypatch):
    offered = [f"{name}ExecutionProvider" for name in ("Azure", "CPU", "CUDA", "Tensorrt")]
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: offered)
    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", lambda *_, providers: providers)
    assert [name for name, _ in runtime.open_session("model.onnx")] == offered[:0:-1]


def test_boxes_on_one_thing_vote_and_a_neighbour_or_a_person_by_a_bus_is_kept():
    rows = [(50, 50, 20, 20, 0.9), (58, 50, 20, 20, 0.3), (72, 50, 20, 20, 0.6), (60, 60, 200, 80, 0.95)]
    assert [(box.x_px, box.confidence) for box in merged(np.array(rows))] == [
        pytest.approx(pair) for pair in ((59.5, 0.95), (51.5, 0.9), (71.5, 0.6))
    ]


@given(st.integers(30, 400), st.integers(30, 300), st.floats(0, 1), st.floats(0, 1))
def test_a_target_anywhere_is_found_once_and_whole_in_tiles(width_px, height_px, across, down):
    def bounds(tile):
        assert tile.shape[0] <= HEIGHT and tile.shape[1] <= WIDTH
        left, top, width, height = cv2.boundingRect(tile)
        return np.array(
            [(left + width / 2, top + height / 2, width, height, width * height / 100)] * bool(width)
        ).reshape(-1, 5)

    image = np.zeros((height_px, width_px), np.uint8)
    left, top = round(across * (width_px - 12)), round(down * (height_px - 8))
    image[top : top + 8, left : left + 12] = 1
    [box] = detect_in_tiles(bounds, image, 1.0, (WIDTH, HEIGHT), 6.0)
    assert (box.x_px, box.y_px, box.width_px, box.height_px) == pytest.approx((left + 5.5, top + 3.5, 12, 8))


@pytest.mark.parametrize(
    ("case", "place_px"),
    [
        ("end2end", (420, 300)),
        ("extra-channels", (420, 300)),
        ("silently-blind", (420, 300)),
        ("small-target", (2520, 1284)),
    ],
)
def test_the_reference_models_give_their_one_box(shared, case, place_px):
    folder = shared / "cases" / "files" / f"onnx-{case}"
    mission = load_mission(folder / "mission.yaml")
    image = cv2.imread(str(folder / "frame.png"))
    [box] = Examiner(mission.sensor.camera).examine(0.0, image, None, mission.flight.height_m).boxes
    assert (box.x_px, box.y_px) == pytest.approx(place_px, abs=4)
