"""`uav-search key`: makes the secret that a real fleet and its ground stations share."""

import argparse
from pathlib import Path

from uav_search.errors import InputError
from uav_search.keys import KEY_VARIABLE, fleet_key_file, write_new_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = f"where to write it (default: where it is looked for, {fleet_key_file()})".replace("%", "%%")
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=where)


def run(arguments: argparse.Namespace) -> int:
    file = arguments.file or fleet_key_file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        write_new_key(file)
    except FileExistsError:
        raise InputError(f"{file} exists, and a fleet may be using it; delete it first to make a new key") from None
    print(
        f"Made the fleet key {file}\nCopy it to every aircraft and ground station, and to nobody else. "
        f"It is read from ~/.config/uav_search/fleet.key, or from the file that {KEY_VARIABLE} names."
    )
    return 0
