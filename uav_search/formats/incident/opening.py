"""Opens the incident log in a run's folder."""

from collections.abc import Iterable

from uav_search.errors import InputError
from uav_search.events.core import Core, Now
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog, last_opening
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.mission.mission import Mission

RECALLING_NODES = ("perception", "planner")


def read_journal(folder: RunFolder) -> Journal:
    """The folder's log, or the one that its record gives if release 0.1.0 wrote it. The folder is only read."""
    if not folder.incident_file.exists() and folder.run_file.exists():
        from uav_search.formats.incident.migration import migrate

        return migrate(folder)
    journal = Journal()
    if folder.incident_file.exists():
        journal.load(folder.incident_file)
    return journal


def read_incident(folder: RunFolder) -> IncidentLog:
    """In the map frame and on the clock of the folder's own run."""
    return IncidentLog(read_journal(folder), folder.read_mission(), folder.read_run().utc_offset_s)


def merge_journals(into: Journal, folders: Iterable[RunFolder]) -> int:
    """Add other aircraft's logs of the same search. Returns how many entries were new."""
    added = 0
    for folder in folders:
        other = read_journal(folder)
        if not len(other):
            raise InputError(f"{folder.path} holds no incident log; give the folder that `run` or `rehearse` wrote")
        if len({opening.simulated for opening in map(last_opening, (into, other)) if opening}) > 1:
            raise InputError(
                f"{folder.path} cannot be merged: one log is of a simulation, and the other of a real flight"
            )
        # Only this search's own openings say what its mission was.
        added += sum(into.add(entry) for entry in other if entry.kind != "opening")
        into.damaged_lines += other.damaged_lines
    return added


def remind(core: Core, vehicle: str, folder: RunFolder, mission: Mission, run: Run, now: Now) -> None:
    """Give a core that has just started all that the search has learned."""
    if core.name in RECALLING_NODES and folder.incident_file.exists():
        core.recall(
            IncidentLog(read_journal(folder), mission, run.utc_offset_s).recollection(vehicle, now.mission_s), now
        )
