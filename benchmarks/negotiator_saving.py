"""What the negotiator saves in whole flights of two vehicles with the path planner, in minutes of search."""

import argparse

import numpy as np
from msgspec.structs import replace

from benchmarks.yardstick import P_DETECT, Sortie, bell, patch
from uav_search.mission.flight import FlightSettings
from uav_search.mission.game import GameSettings
from uav_search.studies.sorties.flight import fly
from uav_search.studies.sorties.score import Camera, found_by

FIRST_SEED = 8000
MAPS = {
    "a bell round the launch point": bell(0, 600),
    "a bell 1.1 km away": bell(800 + 750j, 300),
    "three patches, with empty ground between": (
        patch(-900 + 300j, 500, 400, 20) + patch(700 + 800j, 400, 600) + patch(300 - 1000j, 700, 300, -40)
    ),
}
GAMES = {
    "sensors always on": GameSettings(payoffs="paper", strategy="always-cooperate"),
    "defaults": GameSettings(),
    "`saving: 0.3`": GameSettings(saving=0.3),
}
RESTED_S = 1.0  # a longer gap between poses is a rest


def whole_flight(sortie, game):
    """Each vehicle's minutes of search and of rest, and the chance of a find. The battery ends the search."""
    flight = replace(sortie.mission.flight, endurance_s=FlightSettings().endurance_s)
    mission = replace(sortie.mission, game=game, flight=flight, duration_s=2 * flight.endurance_s)
    flights = fly(mission)
    gaps_s = [np.diff(poses.time_s, prepend=0.0) for poses in flights]
    half_width = np.tan(np.radians(sortie.fov_deg) / 2)
    camera = Camera(half_width, half_width * sortie.size_px[1] / sortie.size_px[0], P_DETECT, sortie.range_m)
    (found,) = found_by(np.array([mission.duration_s]), flights, camera, sortie.targets, mission.site.ground)
    return np.mean([g.sum() for g in gaps_s]) / 60, np.mean([g[g > RESTED_S].sum() for g in gaps_s]) / 60, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed")
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if parser.parse_args().quick else 3))
    print("| prior | `game` | minutes of search | with the sensor off | of flight gained | chance of a find |")
    for name, weights in MAPS.items():
        sorties = [Sortie(weights, vehicles=2, seed=seed) for seed in seeds]
        for label, game in GAMES.items():
            search, rest, found = np.mean([whole_flight(sortie, game) for sortie in sorties], axis=0)
            sensing_w = game.payload_power_w + game.radio_power_w
            gained = rest * sensing_w / (game.flight_power_w + sensing_w)
            print(f"| {name} | {label} | {search:.1f} | {rest:.1f} | {gained:.1f} | {found:.1%} |", flush=True)


if __name__ == "__main__":
    main()
