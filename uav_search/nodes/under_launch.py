"""How a process is started under `ros2 launch`, which stops it with SIGINT at any moment."""

import sys
from collections.abc import Iterable
from pathlib import Path

from uav_search.processes import Process
from uav_search.sim.px4 import AGENT

# Python answers with a traceback until our code runs. Blocked, the signal waits for `admit_interrupts`.
_INTERRUPTS_HELD = ("env", "--block-signal=INT")
# The agent has no handler, and launch reports a death by signal as an error.
_ENDING_CLEANLY = ("sh", "-c", """trap 'kill $!; wait; exit 0' INT TERM; "$@" & wait $!""", "sh")
# Launch would keep the output in a log of its own, or not at all.
_LOGGING = ("sh", "-c", 'exec "$@" >>"$0" 2>&1')


def launch_command(process: Process, log: Path, remappings: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """`remappings` are those of a launch file that includes ours."""
    command = process.command
    if command[1:3] == ("-m", "uav_search.nodes"):
        command += tuple(word for old, new in remappings for word in ("--ros-args", "-r", f"{old}:={new}"))
    if command[0] == sys.executable:
        command = (*_INTERRUPTS_HELD, *command)
    elif Path(command[0]).name == AGENT:
        command = (*_ENDING_CLEANLY, *command)
    return (*_LOGGING, str(log), *command) if process.quiet else command
