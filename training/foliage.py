"""Stand-ins for thermal frames of forest, which HIT-UAV lacks. Sunlit crowns look much the same in visible light.

They are made from the drone photographs of Brighton Beach by Piero Toffanin (BSD 2-Clause).
"""

from pathlib import Path

import cv2
import numpy as np

from training.hit_uav import Frame

PHOTOGRAPHS = [f"DJI_00{number}.JPG" for number in range(18, 24)]
FOREST_PX = 2800  # from the left of each: a road follows
FRAMES = 150


def foliage_frames(folder: Path, seed: int) -> list[Frame]:
    """`folder` is that set's `images`. Patches of warm branches stand out of ground that is smooth and cool."""
    random, none = np.random.default_rng(seed), np.zeros((0, 4))
    woods = [cv2.resize(cv2.imread(str(folder / name))[:, :FOREST_PX], None, fx=0.5, fy=0.5) for name in PHOTOGRAPHS]
    frames = []
    for index in range(FRAMES):
        wood, height_px = woods[index % len(woods)][..., random.integers(1, 3)], random.integers(512, 1100)
        top, left = (random.integers(side) for side in np.subtract(wood.shape, (height_px, height_px * 5 // 4)))
        crowns = cv2.resize(
            wood[top:, left:][:height_px, : height_px * 5 // 4], (640, 512), interpolation=cv2.INTER_AREA
        )
        crowns = cv2.GaussianBlur(crowns / 255, (0, 0), random.uniform(0.5, 1.3)) ** random.uniform(1, 3)
        sun, ground = (
            cv2.resize(random.normal(size=(n, n)), (640, 512), interpolation=cv2.INTER_CUBIC) for n in (8, 4)
        )
        warmth = crowns * np.clip(sun + random.uniform(-0.7, 0.7), 0.1, 1) + 0.02 * ground
        image = cv2.normalize(warmth, None, 15, random.uniform(120, 255), cv2.NORM_MINMAX, cv2.CV_8U)
        frames.append(Frame(image, none, none, "train", "foliage", True, 14.0))
    return frames
