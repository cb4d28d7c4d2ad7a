"""The `uav-search` command. Each subcommand is a module here with `add_arguments` and `run`."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from uav_search.signals import catch_stop_signals, hold_interrupts


def main(argv: Sequence[str] | None = None) -> int:
    # Ctrl-C in mid-import leaves a traceback, or becomes another error, so the rest loads with it held back.
    hold_interrupts()
    from uav_search.cli.dispatch import dispatch
    from uav_search.exits import reporting_errors

    return reporting_errors(lambda: dispatch(list(sys.argv[1:] if argv is None else argv)))


def node_main() -> int:
    """`ros2 run uav_search NODE`, for the node that the executable is named after."""
    catch_stop_signals(lambda: os._exit(0))  # until it serves, a node has nothing to hand over or save
    from uav_search.exits import reporting_errors
    from uav_search.processes import ONE_THREAD

    os.environ.update(ONE_THREAD | os.environ)
    name = os.path.basename(sys.argv[0])
    return reporting_errors(lambda: import_module("uav_search.cli.node").run_node(name, sys.argv[1:]))
