import math
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings, GimbalSettings, SensorSettings
from uav_search.sim.gazebo.gimbal import Firmware
from uav_search.sim.gazebo.world import write_world

TILT, TURN = st.floats(-0.6, 0.6), st.floats(-math.pi, math.pi)


@given(TURN, TILT, TILT, st.floats(-math.pi / 2, 0), TURN)
def test_the_joints_hold_the_aim_in_any_attitude_and_px4_is_told_that_aim(heading, nose_down, bank, pitch, yaw):
    mount, firmware = Rotation.from_euler("ZYX", [heading, nose_down, bank]), Firmware(GimbalSettings())
    firmware.wanted_rad.update(pitch=pitch, yaw=yaw)
    joints = firmware.joints_rad(10.0, tuple(mount.as_quat()))
    camera = mount * Rotation.from_euler("ZXY", [joints["yaw"], joints["roll"], joints["pitch"]])
    assert (camera.inv() * Rotation.from_euler("ZY", [heading - yaw, -pitch])).magnitude() < 1e-6
    # PX4's bridge turns east-north-up into north-east-down, and forward-left-up into forward-right-down.
    reported = Rotation.from_quat([1, 1, 0, 0]) * Rotation.from_quat(firmware.report(tuple(camera.as_quat())))
    assert (
        (reported * Rotation.from_quat([1, 0, 0, 0])).inv() * Rotation.from_euler("ZY", [yaw, pitch])
    ).magnitude() < 1e-6


def test_a_slew_keeps_to_the_missions_rate_and_the_yaw_joint_takes_the_short_way():
    firmware, level = Firmware(GimbalSettings(max_rate_dps=90)), (0.0, 0.0, 0.0, 1.0)
    yaws_deg = []
    for second, wanted_deg in enumerate([170, 170, -170], start=1):
        firmware.wanted_rad["yaw"] = math.radians(wanted_deg)
        yaws_deg.append(np.degrees(firmware.joints_rad(second, level)["yaw"]))
    assert yaws_deg == pytest.approx([-90, -170, -190])


def test_the_camera_hangs_from_the_airframe_by_three_driven_joints(tmp_path):
    mission = Mission(sensor=SensorSettings(camera=CameraSettings(gimbal=GimbalSettings())))
    model = ElementTree.parse(write_world(mission, ["uav1"], tmp_path)).find(".//model[@name='x500_uav1']")
    joints = {joint.findtext("child"): joint for joint in model.iter("joint")}
    link, axes = model.find("link/sensor[@type='camera']/..").get("name"), []
    while link != "base_link":
        axes.insert(0, joints[link].findtext("axis/xyz"))
        link = joints[link].findtext("parent")
    assert axes == [None, "0 0 1", "1 0 0", "0 1 0"]
    assert {name.text for name in model.iter("joint_name")} == {"yaw_joint", "roll_joint", "pitch_joint"}
