"""The leeway of common search objects: downwind, to the right and to the left.

These are the US Coast Guard's measurements, from Allen and Plourde's review of leeway (report CG-D-08-99) and later
trials, as OpenDrift lists them under the class names given here.
"""

from uav_search.mission.prior import Regression

OBJECTS: dict[str, tuple[Regression, Regression, Regression]] = {
    "person": ((0.96, 0.0, 12.0), (0.54, 0.0, 9.4), (-0.54, 0.0, 9.4)),  # PIW-1
    "person-upright": ((0.48, 0.0, 8.3), (0.15, 0.0, 6.7), (-0.15, 0.0, 6.7)),  # PIW-2
    "person-sitting": ((1.6, -3.98, 2.42), (0.13, 0.33, 2.11), (-0.13, -0.33, 2.11)),  # PIW-3
    "person-survival-suit": ((1.71, 1.12, 3.93), (1.36, -3.3, 1.71), (-0.13, -2.65, 1.62)),  # PIW-4
    "person-scuba": ((0.63, 0.0, 5.3), (0.31, 0.0, 4.5), (-0.31, 0.0, 4.5)),  # PIW-5
    "person-face-down": ((1.117, 10.2, 3.04), (0.04, 3.9, 4.05), (-0.04, -3.9, 4.05)),  # PIW-6
    "life-raft": ((3.52, -2.5, 6.1), (0.62, -3.0, 3.5), (-0.45, -0.2, 3.6)),  # LIFE-RAFT-DB-10
    "life-raft-drogue": ((1.91, 0.9, 1.6), (0.78, -3.6, 3.6), (-0.47, -0.1, 3.9)),  # LIFE-RAFT-DB-15
    "life-raft-large": ((3.68, -4.96, 5.37), (0.34, -1.85, 2.5), (-0.49, 1.58, 2.63)),  # LIFE-RAFT-DB-18
    "life-raft-capsized": ((0.88, 0.0, 2.5), (0.18, 0.0, 2.4), (-0.18, 0.0, 2.4)),  # LIFE-RAFT-DB-21
    "life-raft-shallow-ballast": ((2.68, 0.0, 12.0), (1.1, 0.0, 9.4), (-1.1, 0.0, 9.4)),  # LIFE-RAFT-SB-6
    "life-raft-no-ballast": ((3.7, 0.0, 12.0), (1.98, 0.0, 9.4), (-1.98, 0.0, 9.4)),  # LIFE-RAFT-NB-1
    "life-capsule": ((3.52, 0.0, 1.9), (1.44, 0.0, 2.0), (-1.44, 0.0, 2.0)),  # LIFE-CAPSULE
    "kayak": ((1.16, 11.12, 4.12), (0.41, 0.0, 4.39), (-0.41, 0.0, 4.39)),  # PERSON-POWERED-VESSEL-1
    "surfboard": ((1.93, 0.0, 8.3), (0.51, 0.0, 6.7), (-0.51, 0.0, 6.7)),  # PERSON-POWERED-VESSEL-2
    "windsurfer": ((2.25, 5.03, 2.5), (0.69, -1.3, 2.96), (-0.69, 1.3, 2.96)),  # PERSON-POWERED-VESSEL-3
    "sailing-dinghy": ((1.79, 3.09, 4.04), (0.1, 3.53, 4.05), (-0.1, -3.53, 4.05)),  # SAILBOAT-8
    "skiff": ((2.87, 3.98, 3.33), (0.32, -2.93, 2.53), (-0.62, 1.03, 3.05)),  # SKIFF-2
    "skiff-capsized": ((1.65, 0.0, 3.1), (0.39, 0.0, 2.9), (-0.39, 0.0, 2.9)),  # SKIFF-3
    "sport-boat": ((6.54, 0.0, 3.0), (2.19, 0.0, 2.8), (-2.19, 0.0, 2.8)),  # SPORT-BOAT
    "sport-fisher": ((5.55, 0.0, 3.3), (2.27, 0.0, 3.0), (-2.27, 0.0, 3.0)),  # SPORT-FISHER
    "fishing-vessel": ((2.47, 0.0, 12.0), (2.76, 0.0, 9.4), (-2.76, 0.0, 9.4)),  # FISHING-VESSEL-1
    "sailboat": ((4.5, 0.0, 19.4), (4.95, 0.0, 18.42), (-2.82, 0.0, 24.95)),  # SAILBOAT-1
    "debris": ((1.97, 0.0, 8.3), (0.36, 0.0, 6.7), (-0.36, 0.0, 6.7)),  # FV-DEBRIS
    "marker-buoy": ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)),  # SLDMB
}
