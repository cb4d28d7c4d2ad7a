"""The options that `reproduce` and `compare` share."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from uav_search.studies.parallel import Workers


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")
        return int(text)

    return parse


def number(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        with suppress(ValueError):
            if least <= float(text) <= most:
                return float(text)
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least:g} to {most:,.0f}")

    return parse


def add_study_arguments(parser: argparse.ArgumentParser, seeds: int | str, least_seeds: int, most_seeds: int) -> None:
    """`seeds` is the default, or words for one that the command works out."""
    group = parser.add_argument_group("running the study")
    count = whole_number(least_seeds, most_seeds)
    default = seeds if isinstance(seeds, int) else None
    group.add_argument("--seeds", type=count, default=default, metavar="N", help=f"how many seeds (default {seeds})")
    group.add_argument("--seed", type=whole_number(0, 10**18), default=0, help="the first seed (default 0)")
    group.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: a new folder in runs/)")
    where = group.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=whole_number(1, 1024), metavar="N", help="processes (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="use a Dask cluster, such as tcp://10.0.0.5:8786")


def seeds_of(arguments: argparse.Namespace) -> range:
    return range(arguments.seed, arguments.seed + arguments.seeds)


def workers_of(arguments: argparse.Namespace) -> Workers:
    return Workers(arguments.jobs or Workers.jobs, arguments.scheduler)
