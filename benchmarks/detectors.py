"""The built-in detectors on real images: recall against false alarms and against pixels, and speed."""

import argparse
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from training.hit_uav import HELD_OUT_DAYS, VALIDATION_DAYS, read_frames
from uav_search.events.sensing import Box
from uav_search.perception.camera.colour import detect_odd_colours
from uav_search.perception.camera.thermal import MODEL, ThermalDetector

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.thermal import score

CURVE_PX = (2, 3, 4, 5, 6, 7.5, 10)
SCORE_BINS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


def report(name, detect, frames, rates):
    started = time.process_time()
    result = score(detect, frames)
    speed = len(frames) / (time.process_time() - started)
    recalls = ", ".join(f"{result.recall_at(rate):.1%} at {rate:g}" for rate in rates)
    recall, false_alarms = result.at_confidence(0.5)
    print(
        f"{name}, {result.frames} frames, {result.people} people: {recalls} false alarms a frame; "
        f"by default {recall:.1%} at {false_alarms:.2f}; {speed:.0f} frames a second",
        flush=True,
    )
    return result


def print_scores(result):
    for name, values in (("hits", result.hits), ("false alarms", result.false_alarms)):
        print(f"  {name} with scores between {SCORE_BINS}: {np.histogram(values, SCORE_BINS)[0].tolist()}")


def print_curve(detect, frames):
    """Each frame is shrunk until a target has that many pixels, and the detector is told so."""
    for target_px in CURVE_PX:
        shrunk = []
        for image, full_px, people in frames:
            scale = min(target_px / full_px, 1)
            small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            # Scaled about the first pixel's corner.
            shrunk.append((small, full_px * scale, (np.reshape(people, (-1, 4)) * scale - (0.5, 0.5, 0, 0)).tolist()))
        print(
            "  {} pixels: {:.1%} at {:.2f} false alarms a frame".format(
                target_px, *score(detect, shrunk).at_confidence(0.5)
            ),
            flush=True,
        )


def average_precision(detect, frames):
    """PASCAL VOC's, over all points, for an intersection over union of a half."""
    ranked = []
    for image, target_px, people in frames:
        boxes, taken = np.reshape(people, (-1, 4)), set()
        for box in detect(image, target_px):
            size = np.array([box.width_px, box.height_px])
            corner = np.array([box.x_px, box.y_px]) + 0.5 - size / 2
            common = (np.minimum(boxes[:, :2] + boxes[:, 2:], corner + size) - np.maximum(boxes[:, :2], corner)).clip(0)
            overlaps = common.prod(axis=1) / (boxes[:, 2:].prod(axis=1) + size.prod() - common.prod(axis=1))
            hit = len(boxes) > 0 and overlaps.max() >= 0.5 and overlaps.argmax() not in taken
            taken |= {overlaps.argmax()} if hit else set()
            ranked.append((box.confidence, hit))
    hits = np.array([hit for _, hit in sorted(ranked, key=lambda pair: -pair[0])])
    precisions = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return precisions[hits].sum() / sum(len(people) for *_, people in frames)


def triples(frames):
    return [(frame.image, frame.target_px, frame.people.tolist()) for frame in frames]


def thermal(folder, model, quick):
    detect, frames = ThermalDetector(model=model), read_frames(folder)
    held_out = [frame for frame in frames if frame.split == "test" and frame.day in HELD_OUT_DAYS]
    report("thermal, held-out days", detect, triples(held_out), (1, 0.1))
    print(f"  person AP50: {average_precision(detect, triples(held_out)):.1%}")
    if quick:
        return
    for name, daylight in (("by night", False), ("by day", True)):
        report(f"  {name}", detect, triples(frame for frame in held_out if frame.daylight == daylight), (1, 0.1))
    for name, change in {
        "black-hot": lambda image: 255 - image,
        "16-bit, with the gain undone": lambda image: (27_000 + 1500 * (image / 255) ** 2).astype(np.uint16),
        "blurred by a pixel": lambda image: cv2.GaussianBlur(image, (0, 0), 1.0),
    }.items():
        report(f"  {name}", detect, [(change(image), *rest) for image, *rest in triples(held_out)], (1, 0.1))
    print_curve(detect, triples(frame for frame in held_out if len(frame.people)))
    validation = triples(frame for frame in frames if frame.day in VALIDATION_DAYS)
    print_scores(report("thermal, validation day", detect, validation, (1, 0.1)))


def plain_rx(image, target_px):
    """The Mahalanobis distance of each spot from the frame's mean colour."""
    spots = cv2.GaussianBlur(image.astype(np.float32), (0, 0), target_px / 6)
    samples = spots[::8, ::8].reshape(-1, 3)
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(samples.T) + np.eye(3)))
    energy = np.square(cv2.transform(spots, np.column_stack([whitening, -whitening @ samples.mean(axis=0)]))).sum(
        axis=2
    )
    peaks = (energy >= cv2.dilate(energy, np.ones((round(2 * target_px) | 1,) * 2, np.uint8))) & (energy > 9)
    return [Box(x, y, target_px, target_px, energy[y, x]) for y, x in zip(*np.nonzero(peaks), strict=True)]


def labelled_photographs(folder):
    """Images anywhere under the folder, with YOLO labels of the same name. The median person is the target."""
    pictures = {path.stem: path for path in sorted(folder.rglob("*")) if path.suffix in (".jpg", ".png")}
    frames = []
    for labels in sorted(folder.rglob("*.txt")):
        image = cv2.imread(str(pictures[labels.stem]))
        people = np.loadtxt(labels, ndmin=2)[:, 1:] * np.tile(image.shape[1::-1], 2)
        people[:, :2] -= people[:, 2:] / 2
        frames.append((image, float(np.median(np.sqrt(people[:, 2:].prod(axis=1)))), people.tolist()))
    return frames


def pasted_into_forest(beach, labelled, seed):
    """Real people's clothes, as ellipses of their size, on real forest: as it is, and recoloured dry and brown."""
    random, frames = np.random.default_rng(seed), []
    clothes = [
        image[
            round(top + 0.12 * height) : round(top + 0.85 * height),
            round(left + 0.3 * width) : round(left + 0.7 * width),
        ]
        for image, _, people in labelled
        for left, top, width, height in people
        if height > max(45, 1.6 * width)
    ]
    for path in sorted(beach.glob("*.JPG"))[:6]:
        forest = cv2.resize(cv2.imread(str(path))[:, :2800], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        grey = forest.mean(axis=2, keepdims=True, dtype=np.float32)
        dry, brown = (
            (grey + 0.45 * (forest - grey)) * (0.92, 0.97, 1.05),
            (grey + 0.7 * (forest - grey))[..., [0, 2, 1]],
        )
        for image in (forest.astype(np.float32), dry, brown):
            people = []
            for index in random.integers(len(clothes), size=10):
                width, height = random.integers((10, 15), (15, 38)).tolist()
                body = cv2.resize(clothes[index], (width, height), interpolation=cv2.INTER_AREA) * random.uniform(
                    0.7, 1.1
                )
                outline = (width / 2 - 0.5, height / 2 - 0.5), (width - 1, height - 1), 0
                cover = cv2.ellipse(np.zeros((height, width, 1), np.float32), outline, 1, -1)
                if random.random() < 0.5:
                    body, cover, width, height = body.swapaxes(0, 1), cover.swapaxes(0, 1), height, width
                left, top = random.integers(10, (1350, 1075)).tolist()
                patch = image[top : top + height, left : left + width]
                patch += cover * (body - patch)
                people.append([left - 2, top - 2, width + 4, height + 4])
            frames.append((np.ascontiguousarray(image.clip(0, 255), np.uint8), 23.0, people))
    return frames


def colour(folders, beach):
    sets = {folder.name: labelled_photographs(folder) for folder in folders}
    if beach:
        sets["forest"] = pasted_into_forest(beach, [frame for frames in sets.values() for frame in frames], seed=100)
    for name, frames in sets.items():
        print_scores(report(f"colour, {name}", detect_odd_colours, frames, (0.5, 2, 8)))
        plain = score(plain_rx, frames)
        print("  plain RX:", ", ".join(f"{plain.recall_at(rate):.1%}" for rate in (0.5, 2, 8)))
        print_curve(detect_odd_colours, frames)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--thermal", type=Path, help="HIT-UAV's normal_json folder")
    parser.add_argument("--model", type=Path, default=MODEL, help="a thermal model, in place of the shipped one")
    parser.add_argument("--own-split", action="store_true", help="the model was trained on that: give its AP50")
    parser.add_argument("--people", type=Path, nargs="+", help="folders of colour images with YOLO labels")
    parser.add_argument("--beach", type=Path, help="the images folder of the Brighton Beach photographs")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if arguments.thermal and arguments.own_split:
        frames = triples(read_frames(arguments.thermal, ("test",)))
        print(f"person AP50 on the test split: {average_precision(ThermalDetector(model=arguments.model), frames):.1%}")
    elif arguments.thermal:
        thermal(arguments.thermal, arguments.model, arguments.quick)
    if arguments.people:
        colour(arguments.people, arguments.beach)
    if not (arguments.thermal or arguments.people):
        print("This needs public images: give --thermal or --people.")


if __name__ == "__main__":
    main()
