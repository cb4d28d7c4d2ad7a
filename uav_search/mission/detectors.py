"""What the sensor model knows of each detector. docs/benchmarks/perception.md says how it was measured."""

# A detector shrinks a frame only while a target at the range of the image's middle keeps this many pixels.
WORKING_PX = {"thermal": 16.0, "colour": 8.0, "onnx": 24.0}

# Pixels across the target, and the chance of detection as a share of that at the last point. Nothing counts under 2.
DETECTION_CURVES = {
    "thermal": ((2.0, 0.0), (3.0, 0.63), (4.0, 0.72), (6.0, 0.84), (7.5, 0.88), (10.0, 1.0)),
    "colour": ((2.0, 0.0), (3.0, 0.73), (4.0, 0.88), (7.5, 1.0)),
}

# Confidences, and how many times likelier each is for a target than for a false alarm, among those of 0.5 or more.
SCORE_RATIOS = {
    "thermal": ((0.55, 0.17), (0.65, 0.62), (0.75, 0.95), (0.85, 1.85), (0.95, 12.0)),
    "colour": ((0.55, 0.42), (0.65, 0.81), (0.75, 0.89), (0.85, 2.0), (0.95, 3.6)),
}
