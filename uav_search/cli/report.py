"""`uav-search report`: the debrief of a recorded mission."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from uav_search.console.report import write_report
from uav_search.console.tiles import TileFile
from uav_search.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder of a run, finished or not")
    parser.add_argument("--tiles", metavar="FILE", help="an MBTiles file, for the debrief to carry as its background")


def run(arguments: Namespace) -> int:
    if arguments.tiles and "://" in arguments.tiles:
        raise InputError("a debrief carries its background and fetches nothing; give --tiles an MBTiles file")
    tiles = TileFile(Path(arguments.tiles).expanduser()) if arguments.tiles else None
    print(write_report(arguments.folder.expanduser(), tiles, lambda damage: print(damage, file=sys.stderr)))
    return 0
