"""What a flight in Gazebo needs, and the Gazebo server and PX4 instances as processes to start."""

import os
import shutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from uav_search.errors import InputError, SettingError
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings
from uav_search.processes import Process
from uav_search.sim.gazebo.world import WORLD, vehicle_model, write_world
from uav_search.sim.px4 import agent_processes, find_build, px4_process

INSTALL_GUIDE = "https://gazebosim.org/docs/harmonic/install"
MODELS = Path("Tools/simulation/gz/models")

_PARAMETERS = {
    "NAV_DLL_ACT": 0,  # the x500's airframe file would have it refuse to arm without a ground station
    # PX4's own compass. Harmonic's reaches PX4 with the declination mirrored, which turns the heading by twice that.
    "SENS_EN_MAGSIM": 1,
}


def with_gazebo_camera(mission: Mission) -> Mission:
    """The mission as Gazebo flies it: always with a camera, which is on a steered gimbal or fixed."""
    camera = replace(mission.sensor.camera or CameraSettings(), stabilised=False)
    for key in ("image_topic", "info_topic"):
        if getattr(camera, key).startswith("/") and len(mission.vehicles) > 1:
            problem = 'every vehicle\'s camera would publish on it; remove the leading "/" to give each its own'
            raise SettingError(f"sensor.camera.{key}", problem)
    return replace(mission, sensor=replace(mission.sensor, camera=camera))


def require_gazebo(px4_dir: Path) -> None:
    """Raise `InputError` unless Gazebo, its Python bindings and PX4's side of it are all there."""
    if not shutil.which("gz"):
        raise InputError(f"gz is not on PATH; install Gazebo Harmonic, as in {INSTALL_GUIDE}")
    try:
        import_module("uav_search.sim.gazebo.transport")
    except Exception as error:  # a protobuf that does not match the bindings raises all sorts
        raise InputError(
            f"Gazebo Harmonic's Python bindings do not load ({str(error).partition(chr(10))[0]}); install "
            "python3-gz-transport13 and python3-gz-msgs10, and let this Python see them"
        ) from error
    import_module("cv2")
    if not (find_build(px4_dir) / "bin/px4-gz_bridge").exists():
        raise InputError(f"the PX4 in {px4_dir} was built without Gazebo; run `make distclean px4_sitl` there")
    _find_models(px4_dir)


def gazebo_environment() -> dict[str, str]:
    """Keeps Gazebo's traffic on this machine, and apart from any other Gazebo on it."""
    return {"GZ_IP": "127.0.0.1", "GZ_RELAY": "", "GZ_PARTITION": f"uav_search_{os.getpid()}"}


def server_process(mission: Mission, names: Sequence[str], px4_dir: Path, work_dir: Path) -> Process:
    folder = work_dir.resolve() / "gazebo"
    folder.mkdir()
    command = ("gz", "sim", "-s", "-r", "--headless-rendering", str(write_world(mission, names, folder)))
    return Process("gz", command, {"GZ_SIM_RESOURCE_PATH": str(_find_models(px4_dir))}, folder, quiet=True)


def x500_processes(mission: Mission, names: Sequence[str], px4_dir: Path, work_dir: Path, link: str) -> list[Process]:
    """PX4 instances, each of which waits for the world and then takes charge of its vehicle's model."""
    shared = {"PX4_SIM_MODEL": "gz_x500", "PX4_GZ_STANDALONE": "1", "PX4_GZ_WORLD": WORLD}
    # Left over in the user's shell, these would move the world.
    shared |= dict.fromkeys(("PX4_HOME_LAT", "PX4_HOME_LON", "PX4_HOME_ALT"), "")
    camera = mission.sensor.camera
    parameters = _PARAMETERS | ({"MNT_MODE_IN": 4} if camera and camera.gimbal else {})  # MAVLink's protocol v2
    return agent_processes(link) + [
        px4_process(mission, name, px4_dir, work_dir, {**shared, "PX4_GZ_MODEL_NAME": vehicle_model(name)}, parameters)
        for name in names
    ]


def _find_models(px4_dir: Path) -> Path:
    source = find_build(px4_dir).parents[1]
    if not (source / MODELS / "x500/model.sdf").is_file():
        raise InputError(f"there is no x500 in {source / MODELS}; run `git submodule update --init` in {source}")
    return source / MODELS
