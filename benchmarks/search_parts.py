"""What each part of the adaptive cell planner earns: the same seeds are flown with it and without it."""

import argparse
from unittest.mock import patch

import numpy as np

from benchmarks.best_plan import chance_of_a_find
from benchmarks.search_contact import geometric_ratio, shares
from benchmarks.search_find import empty_flight, mean_slots
from benchmarks.search_worlds import concentrated_prior
from uav_search import Grid
from uav_search.belief import cell_filter
from uav_search.planning.adaptive import endgame, intercept, pursuit, revisits, router
from uav_search.studies.episode import Scenario

FIRST_SEED = 1000  # among those for choosing settings
CONTACT = {name: Scenario(Grid(10, 10), name) for name in ("group", "switching", "patrol", "wander")}


def contact(seeds):
    return {name: shares(scenario, "adaptive", seeds) for name, scenario in CONTACT.items()}


def find(seeds):
    """As rates, so that more is better."""
    priors = [concentrated_prior("hills", 20, seed) for seed in seeds]
    flights = [empty_flight("adaptive", 20, seed, prior=prior) for seed, prior in zip(seeds, priors, strict=True)]
    figures = {
        kind: np.array([1 / mean_slots(flight, kind, prior) for flight, prior in zip(flights, priors, strict=True)])
        for kind in ("still", "walking", "anywhere")
    }
    small = [np.random.default_rng(seed).dirichlet(np.full(16, 0.5)).reshape(4, 4) for seed in seeds]
    return figures | {"4 x 4": np.array([chance_of_a_find(Grid(4, 4), prior, 0, 8, 0.85, 0) for prior in small])}


def without_motions(objective, unwanted):
    kept = tuple((share, motion) for share, motion in cell_filter.MODELS[objective] if not unwanted(motion))
    return patch.dict(cell_filter.MODELS, {objective: kept})


PARTS = {
    contact: {
        "revisits": patch.object(revisits.Revisits, "step", lambda *_: 0.0),
        "interception": patch.object(intercept, "share_in_range", lambda *_: 0.0),
        "the best pair of looks": patch.object(pursuit, "_CLOSE", np.inf),
        "the map of a group": without_motions("contact", lambda motion: motion.extent),
    },
    find: {
        "local search": patch.object(
            router,
            "local_search",
            lambda padded, task, route, _: router.greedy_route(
                padded, task, router.Style(np.inf, 0, 1, 1, 0, True), route
            ),
        ),
        "the endgame": patch.object(endgame, "MOST_SLOTS", 0),
        "doubt in the prior": patch.object(cell_filter, "PRIOR_DOUBT", 0.0),
        "the map of a walker": without_motions("find", lambda motion: motion.rate),
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="4 seeds")
    seeds = range(FIRST_SEED, FIRST_SEED + (4 if parser.parse_args().quick else 40))
    for measure, parts in PARTS.items():
        whole = measure(seeds)
        print(f"| {measure.__name__}, with it over without it |", " | ".join(whole), "|")
        for name, switched_off in parts.items():
            with switched_off:
                less = measure(seeds)
            ratios = [geometric_ratio(whole[world][None], less[world][None]) for world in whole]
            print(f"| {name} |", " | ".join(ratios), "|", flush=True)


if __name__ == "__main__":
    main()
