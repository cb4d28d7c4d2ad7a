"""Our drift beside OpenDrift's Leeway model, after six hours in the same steady wind and current."""

import argparse
import time
from datetime import datetime, timedelta

import numpy as np
from opendrift.models.leeway import Leeway as PeerLeeway

from uav_search.belief.leeway import LeewayDrift
from uav_search.belief.leeway_objects import OBJECTS
from uav_search.belief.motion import Trajectories
from uav_search.geo.frames import MapFrame
from uav_search.mission.prior import Leeway

CLASSES = {"person": "PIW-1", "life-raft": "LIFE-RAFT-DB-10", "kayak": "PERSON-POWERED-VESSEL-1"}
WEATHER = [((8.0, 6.0), (0.2, -0.3)), ((0.0, -5.0), (0.3, 0.0))]  # the wind and the current, east and north
FRAME = MapFrame(60.0, 3.0, 0.0)
DURATION_S = 6 * 3600


def theirs(name, wind_mps, current_mps, count):
    model = PeerLeeway(loglevel=50, seed=1)
    names = "x_wind", "y_wind", "x_sea_water_velocity", "y_sea_water_velocity", "land_binary_mask"
    for variable, value in zip(names, (*wind_mps, *current_mps, 0), strict=True):
        model.set_config(f"environment:constant:{variable}", value)
    model.set_config("general:use_auto_landmask", False)
    (number,) = (number for number, known in model.leewayprop.items() if known["OBJKEY"] == CLASSES[name])
    model.seed_elements(
        FRAME.longitude_deg, FRAME.latitude_deg, object_type=number, number=count, time=datetime(2026, 5, 3)
    )
    model.run(duration=timedelta(seconds=DURATION_S), time_step=600)
    return np.column_stack(FRAME.projection(model.elements.lon, model.elements.lat))


def ours(name, wind_mps, current_mps, count):
    downwind, right, left = OBJECTS[name]
    leeway = Leeway(wind_east_mps=wind_mps[0], wind_north_mps=wind_mps[1], downwind=downwind, right=right, left=left)
    return Trajectories(LeewayDrift(leeway, current_mps), np.zeros((count, 2)), 0.0, 1).at(DURATION_S)[0]


def timed(model, *arguments):
    started = time.process_time()
    return model(*arguments), time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    count = 2000 if parser.parse_args().quick else 10_000
    print("| object | wind, m/s | drifted, km | centres apart | mirrored | our spread over theirs | seconds |")
    print("|---" * 7 + "|")
    for wind_mps, current_mps in WEATHER:
        axes = np.array([wind_mps, (wind_mps[1], -wind_mps[0])]).T / np.hypot(*wind_mps)
        for name in CLASSES:
            (own_m, own_s), (peer_m, peer_s) = (
                timed(each, name, wind_mps, current_mps, count) for each in (ours, theirs)
            )
            drifted_m = np.hypot(*peer_m.mean(axis=0))
            centre_m, peer_centre_m = own_m.mean(axis=0), peer_m.mean(axis=0)
            # OpenDrift turns the table's "right" to the left of the wind, so ours is also shown mirrored that way.
            leeway_m = (centre_m - np.multiply(current_mps, DURATION_S)) @ axes
            mirrored_m = centre_m - 2 * leeway_m[1] * axes[:, 1]
            apart, mirrored = (np.hypot(*(each_m - peer_centre_m)) / drifted_m for each_m in (centre_m, mirrored_m))
            down, across = (own_m @ axes).std(axis=0) / (peer_m @ axes).std(axis=0)
            print(
                f"| {name} | {np.hypot(*wind_mps):g} | {drifted_m / 1000:.1f} | {apart:.1%} | {mirrored:.1%} "
                f"| {down:.2f}, {across:.2f} | {own_s:.2f}, {peer_s:.2f} |"
            )


if __name__ == "__main__":
    main()
