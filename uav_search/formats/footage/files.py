"""Image files, folders of them and videos; and the pictures with boxes that are made from them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path

import cv2

from uav_search.errors import InputError
from uav_search.events.sensing import Box
from uav_search.formats.files import read_limited
from uav_search.perception.camera import images
from uav_search.perception.camera.images import Image

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".m4v", ".ts", ".webm")
MAX_FILE_BYTES = 400_000_000
_BOX_BGR = (255, 0, 255)  # ground is rarely magenta


def media_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the images and videos in the folders and below them."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no file or folder {path}")
        found = [path] if not path.is_dir() else sorted(file for file in path.rglob("*") if _is_media(file, path))
        if not found:
            raise InputError(
                f"{path} holds no image or video; those read are {' '.join(IMAGE_SUFFIXES + VIDEO_SUFFIXES)}"
            )
        files += found
    return files


def _is_media(file: Path, folder: Path) -> bool:
    # A camera's card has hidden thumbnails, and macOS adds "._" files.
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return file.suffix.lower() in IMAGE_SUFFIXES + VIDEO_SUFFIXES and not hidden and file.is_file()


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_image_file(path: Path, upright: bool = True) -> Image:
    return images.from_compressed(read_limited(path, MAX_FILE_BYTES, "give an image"), upright)


class Video:
    def __init__(self, path: Path) -> None:
        self._capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise InputError("it is not a video that OpenCV can read; convert it to H.264 in MP4")
        self.frames_per_s = self._capture.get(cv2.CAP_PROP_FPS) or 30.0

    def __iter__(self) -> Iterator[Image]:
        with closing(self):
            while (read := self._capture.read())[0]:
                yield read[1]

    def close(self) -> None:
        self._capture.release()


class Album:
    """A folder of copies with their boxes drawn. Nothing in it is overwritten."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, name: str, image: Image, boxes: Sequence[Box]) -> None:
        self._new_file(name, ".jpg").write_bytes(cv2.imencode(".jpg", drawn(image, boxes))[1].tobytes())

    def add_video(self, name: str, frames: Iterable[tuple[Image, Sequence[Box]]], frames_per_s: float) -> None:
        writer = None
        try:
            for image, boxes in frames:
                if writer is None:
                    path, codec = self._new_file(name, ".mp4"), cv2.VideoWriter.fourcc(*"mp4v")
                    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, frames_per_s, image.shape[1::-1])
                    if not writer.isOpened():
                        raise InputError(f"{path} cannot be written; give another --out")
                writer.write(drawn(image, boxes))
        finally:
            if writer is not None:
                writer.release()

    def _new_file(self, name: str, suffix: str) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        paths = (self._folder.resolve() / f"{name}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        return next(path for path in paths if not path.exists())


def drawn(image: Image, boxes: Sequence[Box]) -> Image:
    """Each box stands a little off its target, so as not to hide it, with its confidence above."""
    picture = images.to_colour(image).copy()
    line_px = max(picture.shape[1] // 1000, 1)
    for box in boxes:
        reach_x, reach_y = box.width_px / 2 + 4 * line_px, box.height_px / 2 + 4 * line_px
        left, top = round(box.x_px - reach_x), round(box.y_px - reach_y)
        cv2.rectangle(picture, (left, top), (round(box.x_px + reach_x), round(box.y_px + reach_y)), _BOX_BGR, line_px)
        corner = left, max(top - 3 * line_px, 10 * line_px)
        cv2.putText(
            picture, f"{box.confidence:.2f}", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4 * line_px, _BOX_BGR, line_px
        )
    return picture
