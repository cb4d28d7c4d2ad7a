"""The HIT-UAV data set (Suo et al., Scientific Data 10:227, 2023; CC BY 4.0), and our division of it by day."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

# The set's own split puts neighbouring video frames on both sides, so ours is by day.
HELD_OUT_DAYS = ("20210115", "20210118", "20210120", "20210123")
VALIDATION_DAYS = ("20210121",)
FOCAL_PX = 25 / 0.017  # a 25 mm lens over 17 micrometre pixels
PERSON_M = 0.8
_PERSON, _DONT_CARE = 0, 4


class Frame(NamedTuple):
    image: NDArray[np.uint8]
    people: NDArray[Any]  # n x 4: left, top, width and height
    unsure: NDArray[Any]  # boxes that the authors could not name
    split: str
    day: str
    daylight: bool
    target_px: float  # a person's size straight below the camera


def read_frames(folder: Path, splits: tuple[str, ...] = ("train", "val", "test")) -> list[Frame]:
    """`folder` is the set's `normal_json`. A file's name starts with 0 by day or 1 by night, and then the height."""
    frames = []
    for split in splits:
        labels = json.loads((folder / "annotations" / f"{split}.json").read_text())
        boxes = defaultdict(list)
        for label in labels["annotation"]:
            boxes[label["image_id"], label["category_id"]].append(label["bbox"])
        for entry in labels["images"]:
            night, height_m = entry["filename"].split("_")[:2]
            image: Any = cv2.imread(str(folder / split / entry["filename"]), cv2.IMREAD_GRAYSCALE)
            people, unsure = (np.reshape(boxes[entry["id"], kind], (-1, 4)) for kind in (_PERSON, _DONT_CARE))
            target_px = PERSON_M * FOCAL_PX / int(height_m)
            frames.append(Frame(image, people, unsure, split, entry["date_captured"], night == "0", target_px))
    return frames
