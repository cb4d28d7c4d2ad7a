import pytest
from support.flying import make_mission

from uav_search.errors import InputError
from uav_search.sim.px4 import px4_processes, require_px4


@pytest.fixture
def px4_dir(tmp_path):
    """The two files by which a build is recognised. The flight tests run the real thing."""
    for file in ("bin/px4", "etc/init.d-posix/rcS"):
        path = tmp_path / "PX4/build/px4_sitl_default" / file
        path.parent.mkdir(parents=True)
        path.touch(0o755)
    return tmp_path / "PX4"


def test_each_vehicle_gets_its_own_instance_place_and_settings(px4_dir, tmp_path):
    vehicles = [
        {"name": "a"},
        {"name": "b", "system_id": 9, "launch": {"latitude_deg": 47.3975, "longitude_deg": 8.547}},
    ]
    mission = make_mission(vehicles, flight={"endurance_s": 900}, simulation={"speed": 2})
    first, second = px4_processes(mission, mission.names, px4_dir, tmp_path, "mavlink")
    assert first.folder != second.folder
    assert second.command[1:3] == ("-i", "1")
    place = [float(second.environment[f"PX4_HOME_{name}"]) for name in ("LAT", "LON", "ALT")]
    assert place == pytest.approx([47.3975, 8.547, 489.4], abs=1e-7)
    script = (second.folder / "startup/px4-rc.simulator").read_text()
    for setting in ("MAV_SYS_ID 9", "RTL_RETURN_ALT 17", "SIM_BAT_DRAIN 900", "COM_OF_LOSS_T 2"):
        assert f"param set {setting}" in script


def test_a_missing_build_names_the_fix(px4_dir, tmp_path):
    require_px4(px4_dir / "build/px4_sitl_default", "mavlink")
    with pytest.raises(InputError, match="run `make px4_sitl`"):
        require_px4(tmp_path, "mavlink")


def test_dds_needs_the_agent(px4_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="MicroXRCEAgent is not on PATH"):
        require_px4(px4_dir, "dds")
    (tmp_path / "MicroXRCEAgent").touch(0o755)
    assert [process.name for process in px4_processes(make_mission(), ["uav1"], px4_dir, tmp_path, "dds")] == [
        "agent",
        "uav1.px4",
    ]


def test_a_fault_that_px4_cannot_inject_is_not_ignored(px4_dir, tmp_path):
    mission = make_mission(simulation={"faults": [{"kind": "kill-node", "at_s": 1}, {"kind": "failsafe", "at_s": 2}]})
    with pytest.raises(InputError, match=r"faults\[1\].kind: only the built-in autopilot can inject failsafe"):
        px4_processes(mission, ["uav1"], px4_dir, tmp_path, "mavlink")


def test_a_gimbal_that_px4s_physics_lacks_is_refused_at_once(px4_dir, tmp_path):
    with pytest.raises(InputError, match=r"sensor\.camera\.gimbal: PX4's own physics has none"):
        px4_processes(make_mission(sensor={"camera": {"gimbal": {}}}), ["uav1"], px4_dir, tmp_path, "mavlink")
