"""The live page's options, which `watch` and `run --watch` share."""

import argparse
from urllib.parse import urlsplit

from uav_search.console.tiles import open_tiles
from uav_search.errors import InputError

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8573
COT_SCHEMES = ("udp", "tcp", "tls")
_OPTIONS = ("host", "port", "tiles", "cot")


def add_page_arguments(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument
    return [
        add("--host", help=f"the live map's address; 0.0.0.0 lets a tablet in (default: {DEFAULT_HOST})"),
        add("--port", type=int, help=f"the live map's port; 0 takes any free one (default: {DEFAULT_PORT})"),
        add("--tiles", metavar="FILE|URL", help="a background map: an MBTiles file, or https://host/{z}/{x}/{y}.png"),
        add("--cot", metavar="URL", help="send vehicles and finds to ATAK, at udp://, tcp:// or tls://HOST:PORT"),
    ]


def check_page_arguments(arguments: argparse.Namespace) -> tuple[str, ...]:
    """Gives them back as words for a command line."""
    if not 0 <= (arguments.port or 0) <= 65535:
        raise InputError(f"--port {arguments.port} is not a port; give one from 0 to 65535")
    if arguments.tiles:
        open_tiles(arguments.tiles)
    if arguments.cot is not None and not _is_cot_address(arguments.cot):
        raise InputError(f"--cot {arguments.cot!r} is not an address; write it like udp://HOST:6969 or tcp://HOST:8087")
    return tuple(f"--{name}={value}" for name in _OPTIONS if (value := getattr(arguments, name)) is not None)


def page_arguments(arguments: argparse.Namespace) -> tuple[str, ...]:
    """What `run` adds to the command line of its `watch`."""
    words = check_page_arguments(arguments)
    if words and not arguments.watch:
        raise InputError(f"{words[0].partition('=')[0]} is an option of the live map; add --watch")
    return (*words, "--of-run")


def _is_cot_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        bare = address == f"{parts.scheme}://{parts.netloc}" and "@" not in address
        return bare and parts.scheme in COT_SCHEMES and bool(parts.hostname and parts.port)
    except ValueError:
        return False
