"""Genuine PX4 SITL from the user's own build, one instance a vehicle, as processes to start."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from uav_search.errors import InputError, SettingError
from uav_search.links.dds.names import namespace_of
from uav_search.links.transport import Udp
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import FaultKind
from uav_search.processes import Process
from uav_search.sim.autopilot.airframe import DRAG_PER_S
from uav_search.sim.autopilot.parameters import link_timeouts, mission_parameters
from uav_search.sim.autopilot.ports import FIRST_TRUTH_SOURCE_PORT, ports_of

BUILD = Path("build/px4_sitl_default")
AGENT = "MicroXRCEAgent"
AGENT_PORT = 8888
SCRIPT = "px4-rc.simulator"  # PX4 runs it after the airframe's settings, and before it starts anything
LINKS_SCRIPT = "px4-rc.mavlink"
COMPANION_FAULTS = (
    FaultKind.KILL_NODE,
    FaultKind.HANG_NODE,
    FaultKind.BAD_WAYPOINT,
    FaultKind.INTERRUPT,
    FaultKind.DISK_FULL,
)


def find_build(px4_dir: Path) -> Path:
    """`px4_dir` is PX4's source tree, or its SITL build folder."""
    px4_dir = px4_dir.expanduser().resolve()
    for build in (px4_dir / BUILD, px4_dir):
        if os.access(build / "bin/px4", os.X_OK) and (build / "etc/init.d-posix/rcS").is_file():
            return build
    raise InputError(
        f"there is no PX4 SITL build in {px4_dir}; name your PX4-Autopilot folder, and run `make px4_sitl` there first"
    )


def require_px4(px4_dir: Path, link: str) -> None:
    """Raise `InputError` unless everything that this link needs can be started."""
    find_build(px4_dir)
    if link == "dds":
        _find_agent()
        Udp(("0.0.0.0", AGENT_PORT)).close()


def px4_processes(mission: Mission, names: Sequence[str], px4_dir: Path, work_dir: Path, link: str) -> list[Process]:
    """Vehicles on PX4's own physics (SIH), standing at the mission's launch points."""
    if mission.sensor.camera and mission.sensor.camera.gimbal:
        raise SettingError("sensor.camera.gimbal", "PX4's own physics has none; use the builtin or gazebo autopilot")
    site, processes = mission.site, agent_processes(link)
    for name in names:
        launch = site.launch_points[name]
        latitude_deg, longitude_deg = site.frame.to_wgs84(*launch)
        environment = {
            "PX4_SIM_MODEL": "sihsim_quadx",
            "PX4_HOME_LAT": f"{latitude_deg:.8f}",
            "PX4_HOME_LON": f"{longitude_deg:.8f}",
            "PX4_HOME_ALT": f"{site.frame.altitude_amsl_m + site.ground.up_m(*launch):.2f}",
        }
        # With its default drag, SIH's quadrotor cannot pass 10 m/s.
        processes.append(px4_process(mission, name, px4_dir, work_dir, environment, {"SIH_KDV": DRAG_PER_S}))
    return processes


def agent_processes(link: str) -> list[Process]:
    """The one bridge between DDS and all the instances, if the link needs it."""
    return [Process("agent", (_find_agent(), "udp4", "-p", str(AGENT_PORT)), quiet=True)] if link == "dds" else []


def px4_process(
    mission: Mission,
    name: str,
    px4_dir: Path,
    work_dir: Path,
    environment: Mapping[str, str],
    parameters: Mapping[str, float],
) -> Process:
    """One instance, in a new folder under `work_dir`. `environment` and `parameters` choose and set its simulator."""
    for index, fault in enumerate(mission.simulation.faults):
        if fault.kind not in COMPANION_FAULTS:
            problem = f"only the built-in autopilot can inject {fault.kind.value}; remove it to fly on PX4"
            raise SettingError(f"simulation.faults[{index}].kind", problem)
    build, speed = find_build(px4_dir), mission.simulation.speed
    settings = {
        **mission_parameters(mission, name),
        **link_timeouts(speed),
        "MAV_SYS_ID": mission.system_id(name),
        "SIM_BAT_DRAIN": mission.flight.endurance_s,
        "SIM_BAT_MIN_PCT": 0.0,
        "SDLOG_BACKEND": 0,  # PX4's own log would take 16 MB a minute
        "IMU_GYRO_FFT_EN": 0,  # a costly search for vibration, of which a simulator has none
        "UXRCE_DDS_SYNCT": 0,  # a simulated clock drifts from the computer's, and synchronising them makes it jump
        "UXRCE_DDS_PTCFG": 1,  # DDS on this computer only
        **parameters,
    }
    folder = work_dir.resolve() / f"px4-{name}"
    (folder / "startup").mkdir(parents=True, exist_ok=True)
    # PX4's start-up overwrites some of what PX4_PARAM_ variables set, so a script of ours sets the parameters. PX4
    # finds it on PATH in place of its own, which ours then runs.
    lines = [f"param set {key} {value}" for key, value in settings.items()]
    (folder / "startup" / SCRIPT).write_text("\n".join([*lines, f". etc/init.d-posix/{SCRIPT}", ""]))
    (folder / "startup" / LINKS_SCRIPT).write_text(_links_script(mission, name))
    variables = {
        "PATH": f"startup{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        "PWD": "/proc/self/cwd",  # the same folder, without the spaces that would break PX4's start-up script
        "PX4_UXRCE_DDS_NS": namespace_of(mission, name),
        **({"PX4_SIM_SPEED_FACTOR": f"{speed:g}"} if speed != 1 else {}),
        **environment,
    }
    command = (str(build / "bin/px4"), "-i", str(mission.index(name)), "-d", "-w", str(folder), str(build / "etc"))
    return Process(f"{name}.px4", command, variables, folder, quiet=True)


def _links_script(mission: Mission, name: str) -> str:
    """PX4's own links, and one that sends the true state. PX4 starts that one only for SIH, and with more on it."""
    port = FIRST_TRUTH_SOURCE_PORT + mission.index(name)
    return (
        f"simulator=$PX4_SIMULATOR\nPX4_SIMULATOR=\n. etc/init.d-posix/{LINKS_SCRIPT}\nPX4_SIMULATOR=$simulator\n"
        f"mavlink start -x -u {port} -r 400000 -m custom -o {ports_of(mission, name).truth}\n"
        f"mavlink stream -r 10 -s HIL_STATE_QUATERNION -u {port}\n"
    )


def _find_agent() -> str:
    if path := shutil.which(AGENT):
        return path
    raise InputError(
        f"{AGENT} is not on PATH, and the dds link needs it; see https://docs.px4.io/main/en/middleware/uxrce_dds"
    )
