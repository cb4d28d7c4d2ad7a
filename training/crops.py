"""Training crops, varied so that the detector carries over to other cameras, heights and weather."""

import math
from collections import Counter
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from training.hit_uav import Frame
from training.network import STRIDE_PX

Array = NDArray[Any]

ROUND_A_PERSON, ROUND_A_FALSE_ALARM = 0.42, 0.33  # shares of the crops; the rest are anywhere
BLACK_HOT = 0.12
KEPT_FALSE_ALARMS = 4000


class Crop(NamedTuple):
    pixels: Array
    targets: Array
    frame: int
    to_frame: Array  # 2 x 3, from the crop's pixels


class Crops:
    def __init__(self, frames: list[Frame], seed: int) -> None:
        self._frames = frames
        self._random = np.random.default_rng(seed)
        self._histograms = [np.bincount(frame.image.ravel(), minlength=256) / frame.image.size for frame in frames]
        self._people = [(index, box) for index, frame in enumerate(frames) for box in _centred(frame.people)]
        # One night's crowd is most of the labels. Rare days and daylight are drawn more often than their share.
        groups = [(frames[index].day, frames[index].daylight) for index, _ in self._people]
        counts = Counter(groups)
        weights = np.array([(counts[group] + 100) ** -0.6 for group in groups])
        self._shares = np.cumsum(weights / weights.sum())
        self._cutouts = [cutout for frame in frames for cutout in _cutouts(frame)]
        self._false_alarms: list[tuple[int, Array]] = []

    def note_false_alarm(self, crop: Crop, x_px: float, y_px: float) -> None:
        """Later crops come back to the place."""
        self._false_alarms.append((crop.frame, crop.to_frame @ (x_px, y_px, 1)))
        if len(self._false_alarms) > KEPT_FALSE_ALARMS:
            self._false_alarms.pop(self._random.integers(KEPT_FALSE_ALARMS))

    def draw(self, side_px: int) -> Crop:
        random = self._random
        index, place_px = self._place()
        frame = self._frames[index]
        scale = math.exp(random.uniform(-0.3, 0.3)) * (14 / frame.target_px) ** random.uniform(0, 1)
        if random.random() < 0.15:
            scale *= random.choice((0.65, 1.5))
        turn = self._turn(scale)
        middle_px = side_px * random.uniform(0.15, 0.85, 2)
        to_crop = np.column_stack([turn, middle_px - turn @ place_px])
        tones = self._tones(index)
        flags = cv2.INTER_CUBIC if random.random() < 0.5 else cv2.INTER_LINEAR
        grey = cv2.warpAffine(frame.image, to_crop, (side_px, side_px), flags=flags, borderMode=cv2.BORDER_REFLECT_101)
        people, unsure = (_moved(_mirrored(_centred(boxes), frame), to_crop) for boxes in (frame.people, frame.unsure))
        pixels = cv2.LUT(grey, tones)
        if random.random() < (0.1 if len(people) else 0.25):
            people = self._paste(pixels, people, scale * frame.target_px)
        return Crop(
            self._degrade(pixels), draw_targets(people, unsure, side_px), index, cv2.invertAffineTransform(to_crop)
        )

    def _place(self) -> tuple[int, Array]:
        random, kind = self._random, self._random.random()
        if kind < ROUND_A_PERSON:
            index, box = self._people[min(np.searchsorted(self._shares, random.random()), len(self._people) - 1)]
            return index, box[:2]
        if kind < ROUND_A_PERSON + ROUND_A_FALSE_ALARM and len(self._false_alarms) > 200:
            return self._false_alarms[random.integers(len(self._false_alarms))]
        index = int(random.integers(len(self._frames)))
        return index, random.uniform(0.05, 0.95, 2) * self._frames[index].image.shape[::-1]

    def _turn(self, scale: float) -> Array:
        """Mostly upright, as an oblique camera sees people who stand. Any way up, as when they lie or are below."""
        random = self._random
        angle = random.uniform(-math.pi, math.pi) if random.random() < 0.25 else random.normal(0, 0.1)
        stretch = math.exp(random.normal(0, 0.1))
        rotation = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        return scale * rotation * (random.choice((-1, 1)) * stretch, 1 / stretch)

    def _tones(self, index: int) -> Array:
        """A table from grey levels to the standardised frame, through another camera's tone curve.

        A gamma above 1 undoes the automatic gain that flattens hot things, and so imitates 16-bit radiometric frames.
        """
        random, shares = self._random, self._histograms[index]
        levels = np.linspace(0, 1, 256) ** math.exp(random.normal(0.1, 0.4))
        levels -= shares @ levels
        levels /= math.sqrt(shares @ levels**2) + 4 / 255
        return (levels * math.exp(random.normal(0, 0.3)) + random.normal(0, 0.4)).astype(np.float32)

    def _paste(self, pixels: Array, people: Array, target_px: float) -> Array:
        """Put people on ground that has none: faint or strong, and some mottled, as in sunlight or under branches."""
        random, side_px = self._random, len(pixels)
        for _ in range(random.integers(1, 4)):
            cutout, size_px, its_target_px = self._cutouts[random.integers(len(self._cutouts))]
            turn = self._turn(target_px / its_target_px * math.exp(random.normal(0, 0.15)))
            middle = (np.array(cutout.shape[::-1]) - 1) / 2
            to_crop = np.column_stack([turn, random.uniform(8, side_px - 8, 2) - turn @ middle])
            box = _moved(np.array([[*middle, *size_px]]), to_crop)
            if (np.abs(people[:, :2] - box[:, :2]) < 0.4 * (people[:, 2:] + box[:, 2:])).all(axis=1).any():
                continue
            shape = cv2.warpAffine(cutout, to_crop, (side_px, side_px))
            ground = cv2.getRectSubPix(pixels, (15, 15), tuple(box[0, :2].tolist()))
            warmth = max(math.exp(random.normal(1.15, 0.45)), 4 * float(ground.std()))
            # On sunlit ground, clothes are as often cooler as warmer.
            sunlit = ground.mean() > 0.3
            if random.random() < (0.6 if sunlit else 0.15):
                patches = random.normal(
                    random.uniform(-0.4, 0.6) if sunlit else 0.7, 0.6, (side_px // 4, side_px // 4)
                ).astype(np.float32)
                shape_warmth = warmth * shape * cv2.resize(patches, (side_px, side_px))
            else:
                shape_warmth = warmth * shape
            pixels += np.minimum(2 * shape, 1) * (float(ground.mean()) - pixels) + shape_warmth
            people = np.vstack([people, box])
        return people

    def _degrade(self, pixels: Array) -> Array:
        random = self._random
        optics = random.random()
        if optics < 0.25:
            pixels = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.4, 1.3), sigmaY=random.uniform(0.4, 1.3))
        elif optics < 0.4:
            pixels = pixels + random.uniform(0.3, 1.2) * (pixels - cv2.GaussianBlur(pixels, (0, 0), 1.5))
        if random.random() < 0.4:
            noise = random.standard_normal(pixels.shape, np.float32)
            columns = random.standard_normal(len(pixels), np.float32)  # a microbolometer's fixed pattern
            pixels = pixels + random.uniform(0, 0.12) * noise + random.uniform(0, 0.05) * columns
        return -pixels if random.random() < BLACK_HOT else pixels


def draw_targets(people: Array, unsure: Array, side_px: int) -> Array:
    """Planes of: heat, 1 at a centre; offset (2); ln size (2); where a false alarm counts; the box's weight."""
    cells = side_px // STRIDE_PX
    targets = np.zeros((7, cells, cells), np.float32)
    targets[5] = 1
    steps = np.arange(cells)
    for boxes, known in ((unsure, False), (people, True)):
        for x_px, y_px, width_px, height_px in boxes[
            (np.abs(boxes[:, :2] - side_px / 2) < side_px / 2 + 12).all(axis=1)
        ]:
            x, y = (x_px + 0.5) / STRIDE_PX - 0.5, (y_px + 0.5) / STRIDE_PX - 0.5
            width, height = max(width_px / STRIDE_PX, 0.5), max(height_px / STRIDE_PX, 0.5)
            col, row = round(x), round(y)
            if not (known and 0 <= col < cells and 0 <= row < cells):
                targets[5][np.outer(np.abs(steps - y) < height / 2 + 1, np.abs(steps - x) < width / 2 + 1)] = 0
                continue
            across, down = (steps - x) / max(width / 4.5, 0.6), (steps - y) / max(height / 4.5, 0.6)
            heat = np.outer(np.exp(-(down**2) / 2), np.exp(-(across**2) / 2))
            heat = np.minimum(heat / heat[row, col], 0.99)
            heat[row, col] = 1
            rows, cols = np.nonzero((heat > targets[0]) & (heat > 0.3))
            targets[1, rows, cols], targets[2, rows, cols] = x - cols, y - rows
            targets[3, rows, cols], targets[4, rows, cols] = math.log(width), math.log(height)
            targets[6, rows, cols] = heat[rows, cols] / heat[heat > 0.3].sum()
            np.maximum(targets[0], heat, out=targets[0])
    return targets


def _centred(boxes: Array) -> Array:
    return np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2 - 0.5, boxes[:, 2:]])


def _mirrored(boxes: Array, frame: Frame) -> Array:
    """With the reflections that a crop shows where it reaches past the frame's edge."""
    if not len(boxes):
        return boxes
    bottom, right = np.subtract(frame.image.shape, 1)
    boxes = np.vstack([boxes, boxes * (-1, 1, 1, 1), boxes * (-1, 1, 1, 1) + (2 * right, 0, 0, 0)])
    return np.vstack([boxes, boxes * (1, -1, 1, 1), boxes * (1, -1, 1, 1) + (0, 2 * bottom, 0, 0)])


def _moved(boxes: Array, affine: Array) -> Array:
    """A person fills an ellipse rather than a box, and a turned ellipse's bounds add in squares."""
    turn = affine[:, :2]
    return np.column_stack([boxes[:, :2] @ turn.T + affine[:, 2], np.sqrt(boxes[:, 2:] ** 2 @ (turn**2).T)])


def _cutouts(frame: Frame) -> list[tuple[Array, tuple[int, int], float]]:
    """People who stand alone on plain ground, as their warmth above it from 0 to 1, with their size and the scale."""
    cutouts = []
    for left, top, width_px, height_px in frame.people.astype(int).tolist():
        patch = frame.image[max(top - 2, 0) : top + height_px + 2, max(left - 2, 0) : left + width_px + 2].astype("f4")
        if patch.shape == (height_px + 4, width_px + 4):
            rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
            level = rim.mean() + 2 * rim.std()
            if patch.max() - level > max(8 * rim.std(), 30):
                warmth = np.maximum(patch - level, 0) / (patch.max() - level)
                cutouts.append((warmth, (width_px, height_px), frame.target_px))
    return cutouts
