"""Images as cameras send them, and as detectors and thumbnails want them."""

import zlib
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uav_search.errors import InputError
from uav_search.events.sensing import Box

# Rows x columns x 3 in 8-bit blue, green and red; or rows x columns of any depth, where more is brighter or hotter.
Image = NDArray[Any]

MAX_PIXELS = 64_000_000
THUMBNAIL_PX = 256
MAX_THUMBNAIL_BYTES = 12_000

# By ROS encoding: the type of a sample, samples a pixel, and the conversion. OpenCV names a Bayer pattern from its
# second row and column.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **dict.fromkeys(("mono8", "8uc1"), ("u1", 1, None)),
    **dict.fromkeys(("mono16", "16uc1"), ("u2", 1, None)),
    "16sc1": ("i2", 1, None),
    "32fc1": ("f4", 1, None),
    **dict.fromkeys(("bgr8", "8uc3"), ("u1", 3, None)),
    "rgb8": ("u1", 3, cv2.COLOR_RGB2BGR),
    **dict.fromkeys(("bgra8", "8uc4"), ("u1", 4, cv2.COLOR_BGRA2BGR)),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2BGR),
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGB2BGR),
    "nv12": ("u1", 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2BGR_NV21),
}


def from_raw(data: Any, encoding: str, width_px: int, height_px: int, step: int, big_endian: bool = False) -> Image:
    """From the fields of a sensor_msgs/Image. `step` is the bytes in a row, padding included."""
    if encoding.lower() not in _ENCODINGS:
        raise InputError(f"its encoding {encoding[:40]!r} is not supported; publish rgb8, bgr8, mono8 or mono16")
    _check_size(width_px, height_px)
    kind, channels, conversion = _ENCODINGS[encoding.lower()]
    sample = np.dtype((">" if big_endian else "<") + kind)
    rows, odd = height_px, channels == 2 and width_px % 2
    if encoding.lower().startswith("nv"):
        # Half as many rows of colour follow the brightness. Some drivers count them in `step`.
        rows, odd = height_px * 3 // 2, width_px % 2 or height_px % 2
        if step * height_px == len(data):
            step = step * 2 // 3
    if step < width_px * channels * sample.itemsize or len(data) < step * rows or odd:
        raise InputError(
            f"its {len(data)} bytes, {step} a row, do not fit {width_px} x {height_px} of {encoding}; check the driver"
        )
    strides = step, channels * sample.itemsize, sample.itemsize
    padded: Image = np.ndarray((rows, width_px, channels), sample, data, strides=strides)
    image = np.ascontiguousarray(padded[..., 0] if channels == 1 else padded, dtype=kind)
    return _finite(image) if conversion is None else cv2.cvtColor(image, conversion)


def from_compressed(data: Any, upright: bool = False) -> Image:
    """From a JPEG, PNG or TIFF. A tag turns it only if `upright`, since calibration is of the sensor."""
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"it is not a whole JPEG, PNG or TIFF of at most {MAX_PIXELS:,} pixels")
    _check_size(image.shape[1], image.shape[0])
    if image.ndim == 2 or image.dtype == np.uint8:
        return _finite(image)
    # A radiometric image saved with three equal planes would lose its detail in 8 bits.
    if image.dtype != np.uint16 or (image[..., :1] == image).all():
        return _finite(image.mean(axis=2).astype(image.dtype))
    return (image // 257).astype(np.uint8)


def compress(image: Image) -> tuple[str, bytes]:
    """The format's name, and the file. An image of more than 8 bits loses nothing."""
    kind = {"uint8": "jpeg", "uint16": "png"}.get(image.dtype.name, "tiff")
    return kind, cv2.imencode(f".{kind}", image)[1].tobytes()


def to_grey(image: Image) -> NDArray[np.float32]:
    """On the scale of an 8-bit image with automatic gain, whatever the depth. Hot spots may go beyond 255."""
    if image.dtype == np.uint8:
        return (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image).astype(np.float32)
    low, high = np.percentile(image[::4, ::4], (1, 99)).tolist()
    # The floor keeps a featureless scene's noise from being stretched without limit.
    span = max(high - low, 1e-6 if image.dtype.kind == "f" else 64.0)
    return (image.astype(np.float32) - np.float32(low)) * np.float32(200 / span) + np.float32(20)


def to_colour(image: Image) -> Image:
    if image.ndim == 3:
        return image
    return cv2.cvtColor(np.clip(to_grey(image), 0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def is_blank(image: Image) -> bool:
    """Black or white all over, as with a lens cap, at night or with a closed shutter."""
    sample = image[::4, ::4]
    if image.dtype == np.uint8:
        return bool(sample.max() < 12 or sample.min() > 250)
    return bool(sample.max() == sample.min())


def fingerprint(image: Image) -> int | None:
    """The same for a repeat of an image. None for one with no features, since plain ground repeats itself."""
    sample = np.ascontiguousarray(image[::5, ::5])
    return None if (sample == sample[0, 0]).all() else zlib.crc32(sample.data)


def thumbnail(image: Image, box: Box) -> bytes:
    """A JPEG of the box with enough of its surroundings for a person to judge it by."""
    height_px, width_px = image.shape[:2]
    side_px = round(min(max(4 * max(box.width_px, box.height_px), 64), width_px, height_px))
    left = round(min(max(box.x_px - side_px / 2, 0), width_px - side_px))
    top = round(min(max(box.y_px - side_px / 2, 0), height_px - side_px))
    crop = image[top : top + side_px, left : left + side_px]
    if crop.dtype != np.uint8:
        crop = cv2.normalize(crop.astype(np.float32), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    smoothing = cv2.INTER_AREA if side_px > THUMBNAIL_PX else cv2.INTER_CUBIC
    picture = cv2.resize(crop, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=smoothing)
    files = (cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for quality in (70, 45, 25, 10, 1))
    return next((file.tobytes() for file in files if file.size <= MAX_THUMBNAIL_BYTES), b"")


def _finite(image: Image) -> Image:
    if image.dtype.kind != "f":
        return image
    known = np.isfinite(image)
    return np.where(known, image, np.median(image[known]) if known.any() else 0).astype(np.float32)


def _check_size(width_px: int, height_px: int) -> None:
    if min(width_px, height_px) < 16 or width_px * height_px > MAX_PIXELS:
        raise InputError(f"it is {width_px} x {height_px}; publish from 16 x 16 up to {MAX_PIXELS:,} pixels")
