"""The lost-person rings against real searches: the share of finds inside each, and the MapScore.

The cases are the Arizona searches of github.com/ctwardy/mapscore, in its file case_in/input_unsorted.csv.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from pyproj import Geod
from scipy.stats import binomtest, bootstrap

from uav_search.belief.lost_person import RING_SHARES, LostPerson, published_rings_m

# The file gives no child's age, so each is in the middle band. Whoever has no table of their own is taken for a hiker.
KINDS = {"Hiker": "hiker", "Dementia": "dementia", "Child": "child-7-9"}
COUNTRIES = {"Flat": "dry-flat", "Mountainous": "dry-mountains"}
HALF_SIDE_M = 12_500  # of MapScore's square round the planning point
PIXEL_M = 25


def read_cases(path):
    with path.open(newline="", encoding="utf-8") as file:
        for row in list(csv.reader(file))[1:]:
            start_latitude, start_longitude, latitude, longitude = map(float, row[1:5])
            bearing_deg, _, distance_m = Geod(ellps="WGS84").inv(start_longitude, start_latitude, longitude, latitude)
            person = LostPerson(published_rings_m(KINDS.get(row[6], "hiker"), COUNTRIES[row[8].strip()]))
            yield row[6], person, distance_m, np.radians(bearing_deg)


def map_score(person, distance_m, bearing_rad, pixels_m):
    """Rossmo's R: 1 less twice the share of the square that is likelier than the find, as MapScore has it."""
    if distance_m * max(abs(np.sin(bearing_rad)), abs(np.cos(bearing_rad))) > HALF_SIDE_M:
        return 1 - 2 * 0.95
    edges_m = np.arange(0, 1.5 * HALF_SIDE_M, PIXEL_M)
    densities = np.diff(person.share_within(edges_m)) / np.diff(edges_m**2)
    counts, at_find = np.histogram(pixels_m, edges_m)[0], densities[int(distance_m / PIXEL_M)]
    return 1 - 2 * (counts[densities > at_find].sum() + counts[densities == at_find].sum() / 2) / counts.sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", type=Path, help="the file of cases; with none there is nothing to score")
    parser.add_argument("--quick", action="store_true")
    if not (path := parser.parse_args().cases):
        return parser.print_help()
    cases = list(read_cases(path))
    along_m = np.arange(PIXEL_M / 2, HALF_SIDE_M, PIXEL_M)
    pixels_m = np.hypot(along_m, along_m[:, None]).ravel()
    groups = {
        "all": cases,
        "hikers": [case for case in cases if case[0] == "Hiker"],
        "dementia and children": [case for case in cases if case[0] in ("Dementia", "Child")],
        "others, taken for hikers": [case for case in cases if case[0] not in KINDS],
    }
    print("| subjects | cases |", *(f"{share:.0%} ring |" for share in RING_SHARES), "MapScore |")
    print("|---" * 7 + "|")
    for name, group in groups.items():
        inside = np.array([distance_m <= np.array(person.rings_m) for _, person, distance_m, _ in group]).sum(axis=0)
        intervals = [binomtest(int(count), len(group)).proportion_ci(method="wilson") for count in inside]
        scores = [map_score(*case[1:], pixels_m) for case in group]
        low, high = bootstrap([scores], np.mean, random_state=0).confidence_interval
        shares = (
            f"{count / len(group):.0%} ({100 * a:.0f} to {100 * b:.0f}) |"
            for count, (a, b) in zip(inside, intervals, strict=True)
        )
        print(f"| {name} | {len(group)} |", *shares, f"{np.mean(scores):.2f} ({low:.2f} to {high:.2f}) |")


if __name__ == "__main__":
    main()
