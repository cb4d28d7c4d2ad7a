"""What is checked before a flight in Gazebo, and what would be started."""

import msgspec
import pytest
from support.commands import uav_search

from uav_search.errors import SettingError
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.mission.mission import Mission
from uav_search.nodes.graph import describe_graph
from uav_search.sim.gazebo.processes import with_gazebo_camera

pytest.importorskip("cv2")

BUILD = "px4/build/px4_sitl_default"
BINDINGS = {
    "transport13": "Node = SubscribeOptions = None",
    "msgs10/boolean_pb2": "Boolean = None",
    "msgs10/clock_pb2": "Clock = None",
    "msgs10/double_pb2": "Double = None",
    "msgs10/imu_pb2": "IMU = None",
    "msgs10/image_pb2": "Image = L_INT16 = None",
    "msgs10/pose_v_pb2": "Pose_V = None",
}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The files that show that Gazebo and PX4 are there. None of them is ever run."""
    files = dict.fromkeys(["bin/gz", "px4/Tools/simulation/gz/models/x500/model.sdf", "python/gz/__init__.py"], "")
    files |= {f"{BUILD}/{name}": "" for name in ("bin/px4", "bin/px4-gz_bridge", "etc/init.d-posix/rcS")}
    files |= {f"python/gz/{name}.py": text for name, text in BINDINGS.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "python"), prepend=":")
    return tmp_path


@pytest.mark.parametrize(
    ("missing", "advice"),
    [
        ("bin/gz", "install Gazebo Harmonic"),
        ("python/gz/transport13.py", "install python3-gz-transport13"),
        (f"{BUILD}/bin/px4-gz_bridge", "built without Gazebo"),
        ("px4/Tools/simulation/gz/models/x500/model.sdf", "git submodule update"),
    ],
)
def test_what_is_missing_is_one_line_before_anything_starts(installed, missing, advice):
    (installed / missing).unlink()
    result = uav_search("run", "--autopilot", "gazebo", "--px4-dir", installed / "px4", "--out", installed / "out")
    (line,) = result.stderr.splitlines()
    assert advice in line
    assert result.returncode == 2
    assert not (installed / "out").exists()


def test_the_graph_keeps_gazebo_to_itself_and_stops_it_last(installed):
    run = Run(vehicles=("uav1", "uav2"), autopilot="gazebo", started_unix_s=0.0)
    graph = describe_graph(with_gazebo_camera(Mission()), RunFolder(installed), run, installed / "px4", None, False)
    assert graph.environment["GZ_IP"] == "127.0.0.1"
    assert graph.environment["GZ_PARTITION"]
    bridge, server = graph.stages[-1]
    assert "gazebo" in bridge.command
    assert {"-s", "--headless-rendering"} < set(server.command)
    world = (installed / "logs/gazebo/world.sdf").read_text()
    for name in run.vehicles:
        (px4,) = (process for process in graph.processes if process.name == f"{name}.px4")
        assert f'<model name="{px4.environment["PX4_GZ_MODEL_NAME"]}">' in world
        startup = (px4.folder / "startup/px4-rc.simulator").read_text().splitlines()
        assert {"param set NAV_DLL_ACT 0", "param set SENS_EN_MAGSIM 1"} < set(startup)
    assert "Magnetometer" not in world, "there would be two compasses"


def test_the_camera_is_the_missions_but_fixed_to_the_airframe():
    assert with_gazebo_camera(Mission()).sensor.camera.detector == "colour"
    mission = msgspec.convert({"sensor": {"camera": {"stabilised": True, "width_px": 320}}}, Mission)
    camera = with_gazebo_camera(mission).sensor.camera
    assert (camera.stabilised, camera.width_px) == (False, 320)


def test_two_cameras_cannot_share_a_topic():
    settings = {"sensor": {"camera": {"image_topic": "/image_raw"}}}
    with pytest.raises(SettingError, match="remove the leading"):
        with_gazebo_camera(msgspec.convert(settings, Mission))
    alone = msgspec.convert({**settings, "vehicles": [{"name": "uav1"}]}, Mission)
    assert with_gazebo_camera(alone).sensor.camera.image_topic == "/image_raw"
