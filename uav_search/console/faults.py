"""The faults that a simulation was told to have, so that its debrief can name each at its time."""

from uav_search.events.core import Level, Notice
from uav_search.formats.run_folder import Run
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import FaultKind


def simulated_faults(mission: Mission, run: Run) -> list[tuple[str, Notice]]:
    """Each with its vehicle, or "" for all of them. The earliest comes first."""
    if not run.simulated:
        return []
    faults = []
    for fault in mission.simulation.faults:
        words = fault.kind.value.replace("-", " ")
        if fault.kind in (FaultKind.KILL_NODE, FaultKind.HANG_NODE):
            words += f" ({fault.node})"
        faults.append((fault.at_s, fault.vehicle or "", words))
    for partition in mission.simulation.radio.partitions if run.autopilot == "rehearsal" else ():
        who = f"{', '.join(partition.vehicles)} and the rest" if partition.vehicles else "the vehicles"
        faults.append((partition.at_s, "", f"no radio between {who} for {partition.duration_s:g} s"))
    return [
        (vehicle, Notice(run.started_mission_s + at_s, Level.WARN, f"simulated fault: {words}"))
        for at_s, vehicle, words in sorted(faults)
    ]
