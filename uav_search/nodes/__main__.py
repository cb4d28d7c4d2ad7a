"""Starts one node of a run's graph: `python -m uav_search.nodes NODE RUN_FOLDER NAMESPACE [--ros-args ...]`."""

import os
import sys
from pathlib import Path

from uav_search.exits import reporting_errors
from uav_search.signals import catch_stop_signals


def main(node: str, run_folder: str, namespace: str, *ros_arguments: str) -> int:
    # Imported only now, so that Ctrl-C during these slow imports leaves no traceback.
    from uav_search.formats.run_folder import RunFolder
    from uav_search.nodes.serving import serve_node

    serve_node(node, RunFolder(Path(run_folder)), namespace, ros_arguments, alone=False)
    return 0


# Until it serves, a node has nothing to hand over or save, and loading can outlast the patience of `ros2 launch`.
catch_stop_signals(lambda: os._exit(0))
sys.exit(reporting_errors(lambda: main(*sys.argv[1:])))
