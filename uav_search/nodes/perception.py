"""The perception node."""

from contextlib import closing

from uav_search.formats.run_folder import Run, RunFolder
from uav_search.nodes.host import Host
from uav_search.nodes.shell import Shell
from uav_search.perception.core import Perception


def serve(shell: Shell, folder: RunFolder, run: Run) -> None:
    # With the other autopilots there is nothing to film, and the simulated sensor stands in for the camera.
    camera = shell.mission.sensor.camera if run.autopilot in ("gazebo", "external") else None
    core = Perception(shell.mission, shell.vehicle, with_camera=camera is not None)
    host = Host(shell, core, folder, run)
    if camera is None:
        shell.spin()
    else:
        from uav_search.nodes.camera import CameraFeed

        with closing(CameraFeed(shell, camera, core, host.handle, folder.frames)):
            shell.spin()
    host.close()
