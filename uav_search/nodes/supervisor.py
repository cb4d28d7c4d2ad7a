"""Starts a graph and keeps it running, for machines without `ros2 launch`."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from uav_search.exits import BAD_INPUT, FAILED
from uav_search.formats.progress import say
from uav_search.nodes.graph import Graph
from uav_search.processes import RESPAWN_DELAY_S, RESTARTS_VARIABLE, AfterExit, Process
from uav_search.signals import stop_requested

POLL_S = 0.1
STOP_S = 14.0  # for each stage, before SIGKILL. The recorder needs some to write the results
_PR_SET_PDEATHSIG = 1
_LIBC = ctypes.CDLL(None)


@dataclass
class _Child:
    process: Process
    running: "subprocess.Popen[bytes] | None" = None
    restarts: int = -1
    start_at_s: float = 0.0


def supervise(graph: Graph) -> int:
    """Run until the mission is over or a stop is requested. Not 0 if a process ended it early."""
    children = {process.name: _Child(process) for process in graph.processes}
    try:
        while not stop_requested.is_set():
            for child in children.values():
                if (status := _tend(child, graph)) is not None:
                    return status
            time.sleep(POLL_S)
        return 0
    finally:
        for stage in graph.stages:
            _stop([running for process in stage if (running := children[process.name].running)])


def _tend(child: _Child, graph: Graph) -> int | None:
    """The graph's exit status, if this child ends it."""
    process = child.process
    if child.running is None:
        if time.monotonic() >= child.start_at_s:
            child.restarts += 1
            try:
                child.running = _start(process, graph, child.restarts)
            except OSError as error:
                if not child.restarts:
                    raise
                # Memory may be short, which is no reason to stop the nodes that are flying.
                _say(f"{process.name} cannot be restarted yet: {error}")
                child.start_at_s = time.monotonic() + RESPAWN_DELAY_S
        return None
    status = child.running.poll()
    if status is None:
        return None
    child.running = None
    outcome = process.after_exit(status, child.restarts)
    child.start_at_s = time.monotonic() + RESPAWN_DELAY_S if outcome is AfterExit.RESTART else float("inf")
    if outcome is AfterExit.RESTART:
        _say(f"{process.name} ended with status {status}; restarting it")
    elif outcome is AfterExit.END_GRAPH:
        if process.final and status == 0:
            return 0
        _say(graph.explain_end(process, status))
        return BAD_INPUT if status == BAD_INPUT else FAILED
    return None


def _start(process: Process, graph: Graph, restarts: int) -> "subprocess.Popen[bytes]":
    with ExitStack() as files:
        log = files.enter_context(graph.log_of(process).open("ab")) if process.quiet else None
        return subprocess.Popen(
            process.command,
            cwd=process.folder,
            env={**os.environ, **graph.environment, **process.environment, RESTARTS_VARIABLE: str(restarts)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Ctrl-C reaches only us, so that we choose the order; and if we are killed, they stop too.
            start_new_session=True,
            preexec_fn=lambda: _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )


def _stop(stage: "list[subprocess.Popen[bytes]]") -> None:
    for running in stage:
        running.terminate()
    deadline_s = time.monotonic() + STOP_S
    for running in stage:
        with suppress(subprocess.TimeoutExpired):
            running.wait(max(0.0, deadline_s - time.monotonic()))
        # The group includes whatever a simulator started.
        with suppress(ProcessLookupError):
            os.killpg(running.pid, signal.SIGKILL)
        running.wait()


def _say(text: str) -> None:
    say(sys.stderr, f"uav-search: {text}\n")
