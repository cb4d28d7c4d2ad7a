"""Works out what the numbers from a detection model mean, and reads them.

The evidence is the file's metadata, the shapes of its outputs, and their values on a grey test image. A model that fits
no layout exactly is refused: read wrongly it would see nothing, and the ground would be reported as searched.
"""

import ast
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uav_search.errors import InputError
from uav_search.perception.camera.tiles import Rows

Array = NDArray[Any]
Outputs = Mapping[str, Array]  # by name, in the file's order

_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_ANCHORS = 3  # at each place of each level, up to YOLOv7
_ROUNDING = 0.01


@dataclass(frozen=True)
class Layout:
    """A table with a row for each candidate. It starts with a box, and goes on with scores, or a score and a class."""

    name: str
    classes: int | None  # None: the table holds class numbers, and the file does not say how many there are
    finished: bool = False  # a score and a class number
    objectness: bool = False  # a score for any object, before those for the classes
    corners: bool = False  # the box is left, top, right and bottom; otherwise its centre and size
    oriented: bool = False  # the last column is the box's angle in radians
    transposed: bool = False
    box_unit_px: tuple[int, int] = (1, 1)  # the input's size, for boxes from 0 to 1
    places: Array | None = None  # column, row and stride, for boxes that are relative to them
    bgr_bytes: bool = False  # the model takes blue, green and red from 0 to 255; otherwise RGB from 0 to 1

    def read(self, outputs: Outputs, wanted: Sequence[int], least_score: float) -> Rows:
        """The boxes of the `wanted` classes, or of all if that is empty."""
        table = _table(outputs).T if self.transposed else _table(outputs)
        if self.finished:
            scores = np.where(np.isin(table[:, 5], wanted), table[:, 4], 0) if wanted else table[:, 4]
        else:
            by_class = table[:, 4 + self.objectness :][:, : self.classes]
            scores = (by_class[:, wanted] if wanted else by_class).max(axis=1) * (table[:, 4] if self.objectness else 1)
        if not (scores <= 1 + _ROUNDING).all():
            raise InputError("the model's scores are not numbers from 0 to 1; export it again, in 32-bit floats")
        kept = (scores >= least_score) & (scores > 0) & np.isfinite(table[:, :4]).all(axis=1)
        first, second = table[kept, :2] * self.box_unit_px, table[kept, 2:4] * self.box_unit_px
        centres, sizes = ((first + second) / 2, second - first) if self.corners else (first, second)
        if self.places is not None:
            strides = self.places[kept, 2:]
            centres, sizes = (centres + self.places[kept, :2]) * strides, np.exp(np.minimum(sizes, 10)) * strides
        if self.oriented:
            angles = table[kept, -1:]
            sizes = sizes * np.abs(np.cos(angles)) + sizes[:, ::-1] * np.abs(np.sin(angles))
        return np.column_stack([centres, np.abs(sizes), np.minimum(scores[kept], 1)])


def recognise(outputs: Outputs, metadata: Mapping[str, str], size_px: tuple[int, int]) -> Layout:
    """`outputs` are for a grey image of `size_px`. Raises InputError if their meaning is in doubt."""
    task = metadata.get("task", "detect")
    if task not in ("detect", "segment", "pose", "obb"):
        raise InputError(f"it is a model for the task {task[:40]!r}, and gives no boxes")
    table = _table(outputs)
    if not np.isfinite(table).all():
        raise InputError("its output is not finite")
    classes = len(class_names(metadata)) or None
    masks = next((output.shape[1] for output in list(outputs.values())[1:2] if output.ndim == 4), 0)
    extras = masks + (task == "obb") + math.prod(literal(metadata, "kpt_shape") or (0,))
    layout = _by_shape(outputs, table, classes, extras, size_px)
    table = table.T if layout.transposed else table
    layout = replace(layout, oriented=task == "obb", corners=layout.corners and task != "obb")

    scores = table[:, 4:5] if layout.finished else table[:, 4 : table.shape[1] - extras]
    if not ((scores >= -_ROUNDING) & (scores <= 1 + _ROUNDING)).all():
        raise InputError(f"read as {layout.name}, its scores are not from 0 to 1")
    if not layout.finished and layout.classes != scores.shape[1] - layout.objectness:
        raise InputError(f"it names {layout.classes} classes, which does not fit its output of {_shapes(outputs)}")
    boxes = table[:, :4]
    if layout.places is None and boxes.any() and np.abs(boxes).max() <= 1.5:
        layout = replace(layout, box_unit_px=size_px)
    # Corners may cross by a little where nothing is seen. A centre and a size, taken for corners, cross by a lot.
    crossing = (boxes[:, :2] - boxes[:, 2:]) * layout.box_unit_px / size_px
    if layout.corners and np.count_nonzero(crossing > 0.2) > crossing.size / 8:
        if layout.box_unit_px == size_px:
            layout = replace(layout, name="RT-DETR", corners=False)
        elif "task" not in metadata:
            raise InputError(f"read as {layout.name}, its boxes are inside out")
    if not layout.finished and layout.places is None and np.ptp(boxes[:, 0]) * layout.box_unit_px[0] < size_px[0] / 10:
        raise InputError(f"read as {layout.name}, its boxes do not spread over the image")
    return layout


def class_names(metadata: Mapping[str, str]) -> list[str]:
    names = literal(metadata, "names") or ()
    return [str(name) for name in (names.values() if isinstance(names, dict) else names)]


def literal(metadata: Mapping[str, str], key: str) -> Any:
    """Exporters store Python values as their text."""
    return ast.literal_eval(metadata[key]) if key in metadata else None


def _by_shape(outputs: Outputs, table: Array, classes: int | None, extras: int, size_px: tuple[int, int]) -> Layout:
    rows, columns = table.shape
    grids = {len(places): places for places in (_places(size_px, strides) for strides in _STRIDES)}
    dense = rows > 0 and (rows in grids or rows / _ANCHORS in grids)
    if columns == 6 + extras and not dense and (table[:, 5] == np.rint(table[:, 5])).all():
        return Layout("a list of finished boxes", classes, finished=True, corners=True)
    if columns in grids or (rows < columns and columns != 4 + (classes or 0) + extras):
        layout = Layout("YOLOv8", classes or rows - 4 - extras, transposed=True)
    elif columns == 4 + (classes or 0) + extras or (not dense and np.abs(table[:, :4]).max() <= 1):
        layout = Layout("YOLOv8" if dense else "RT-DETR", classes or columns - 4 - extras)
    else:
        layout = Layout("YOLOv5", classes or columns - 5 - extras, objectness=True)
    if (layout.classes or 0) < 1 or min(rows, columns) < 5:
        raise _unknown(outputs)
    if not layout.objectness:
        return layout

    if rows in grids and np.median(table[:, 0]) < size_px[0] / 16:
        return replace(layout, name="YOLOX", places=grids[rows], bgr_bytes=True)
    if rows in grids and not (table[:, 4] == 1).all():  # YOLOv6's objectness is always 1
        # Without names for its classes, a transposed YOLOv8 has this shape too, and wants other colours.
        if list(outputs) != ["output"]:
            raise _unknown(outputs)
        return replace(layout, name="YOLOX", bgr_bytes=True)
    if (np.diff(table[:, 4]) <= 0).all() and table[0, 4] > table[-1, 4]:  # finished, with columns that nothing explains
        raise _unknown(outputs)
    return layout


def _table(outputs: Outputs) -> Array:
    """For the batch's first image."""
    if set(outputs) == {"labels", "boxes", "scores"}:  # RT-DETR, by its authors' exporter
        return np.column_stack([outputs[name][0] for name in ("boxes", "scores", "labels")])
    first = next(iter(outputs.values())).astype(np.float32, copy=False)
    if first.ndim == 2 and first.shape[1] == 7 and (first[:, 0] == np.rint(first[:, 0])).all():
        # YOLOv7 --end2end: the image's number, corners, class and score.
        return first[first[:, 0] == 0][:, [1, 2, 3, 4, 6, 5]]
    if first.ndim != 3 or any(output.ndim == 3 for output in list(outputs.values())[1:]):
        raise _unknown(outputs)
    return first[0]


def _places(size_px: tuple[int, int], strides: Sequence[int]) -> Array:
    levels = [(stride, *np.indices((size_px[1] // stride, size_px[0] // stride)).reshape(2, -1)) for stride in strides]
    return np.vstack([np.column_stack([cols, rows, np.full_like(cols, stride)]) for stride, rows, cols in levels])


def _shapes(outputs: Outputs) -> str:
    return " and ".join(" x ".join(map(str, output.shape)) for output in outputs.values())


def _unknown(outputs: Outputs) -> InputError:
    return InputError(f"its output of {_shapes(outputs)} cannot be read with certainty")
