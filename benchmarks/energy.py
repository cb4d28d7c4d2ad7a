"""What resting and a bad radio cost in contact: two adaptive planners with the real negotiators."""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.search_contact import geometric_ratio
from benchmarks.search_worlds import Band
from uav_search import Grid
from uav_search.mission.game import GameSettings
from uav_search.mission.mission import Mission
from uav_search.mission.radio import RadioSettings
from uav_search.mission.simulation import SimulationSettings
from uav_search.studies.episode import Episode, Scenario
from uav_search.studies.fleet import run_fleet_episode

FIRST_SEED = 90_000  # the defaults were chosen on seeds below 100
ALWAYS_ON = Mission(game=GameSettings(payoffs="paper", strategy="always-cooperate"))
DEFAULTS = Mission()
HALF_LOST = Mission(simulation=SimulationSettings(radio=RadioSettings(loss=0.5)))
CONTACT_WORLDS = (
    Scenario(Grid(6, 6), "group"),
    Scenario(Grid(11, 11), "switching"),
    Scenario(Grid(8, 8), partial(Band, mean_distance=0.7)),
    Scenario(Grid(10, 10), partial(Band, mean_distance=1.3, shy_slots=50)),
    Scenario(Grid(16, 16), partial(Band, mean_distance=2)),
)


def saving(share):
    return Mission(game=GameSettings(saving=share))


def ratio(ours, theirs):
    return geometric_ratio(ours[None], theirs[None])


def duty_cycle_contact(scenario, seed, share_off):
    """Every sensor is off for that share of the slots, evenly spread, and never together with the other."""
    episode = Episode(scenario, "adaptive", seed)
    while episode.slot < scenario.slots:
        for name, planner in episode.planners.items():
            episode.move(name)
            for peer in episode.peers(name):
                peer.hear_intent(name, [cell for cell, _ in planner.intent()])
        for index, name in enumerate(episode.planners):
            if (episode.slot * share_off + index / 2) % 1 >= share_off:
                look = episode.look(name)
                for peer in episode.peers(name):
                    peer.observe_shared(look)
        episode.end_slot()
    return episode.outcome().contact_share


def contact_table(seeds, curve_seeds):
    def scenario(seed):
        return replace(CONTACT_WORLDS[seed % len(CONTACT_WORLDS)], vehicles=2)

    print("| game | seeds | energy saved | flight time gained | contact | of always on | of the duty cycle |")
    curve = {f"saving: {share}": saving(share) for share in (0.15, 0.45)}
    missions = {"always on": ALWAYS_ON, "defaults": DEFAULTS, "half lost": HALF_LOST, "saving: 0.3": saving(0.3)}
    results = {}
    for label, mission in (missions | curve).items():
        chosen, game = curve_seeds if label in curve else seeds, mission.game
        flown = [run_fleet_episode(scenario(seed), "adaptive", seed, mission) for seed in chosen]
        ours = results[label] = np.array([outcome.contact_share for outcome in flown])
        saved = 1 - np.mean([outcome.sensing_share for outcome in flown])
        sensing_w = game.payload_power_w + game.radio_power_w
        gained = saved * sensing_w / (game.flight_power_w + (1 - saved) * sensing_w)
        entries = [
            f"{saved:.1%}",
            f"{gained:.1%}",
            f"{ours.mean():.1%}",
            ratio(ours, results["always on"][: len(ours)]),
        ]
        if game.saving:
            entries.append(ratio(ours, np.array([duty_cycle_contact(scenario(seed), seed, saved) for seed in chosen])))
        print("|", " | ".join([label, str(len(chosen)), *entries]), "|", flush=True)
    kept = ratio(results["half lost"], results["defaults"])
    print(f"with half of all messages lost, contact is {kept} of the defaults'")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="5 seeds")
    seeds = range(FIRST_SEED, FIRST_SEED + (5 if parser.parse_args().quick else 100))
    contact_table(seeds, seeds[:30])


if __name__ == "__main__":
    main()
