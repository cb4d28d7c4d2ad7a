"""Puts this process on the ROS network of a run, or of a real fleet, before it makes a node."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

from uav_search.formats.run_folder import Run
from uav_search.mission.mission import Mission
from uav_search.nodes.network import describe_network, fleet_environment, gateway_key, simulation_environment


@contextmanager
def joined(mission: Mission, run: Run | None) -> Iterator[None]:
    """With no `run` on this computer it is a ground station, and has a gateway for as long as the block lasts."""
    os.environ.update(simulation_environment() if run and run.simulated else fleet_environment())
    if run is None:
        print(describe_network(), flush=True)
    if run or not (key := gateway_key()):
        yield
        return
    from uav_search.nodes.gateway.node import Gateway
    from uav_search.nodes.shell import Shell

    leaving = Event()
    with (
        closing(Shell("gateway", mission)) as shell,
        closing(Gateway(shell, key)),
        ThreadPoolExecutor(1) as thread,
    ):
        spinning = thread.submit(shell.spin, leaving.is_set)
        try:
            yield
        finally:
            leaving.set()
            spinning.result()
