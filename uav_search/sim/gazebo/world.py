"""The mission as an SDF world: ground, launch pads, targets, and PX4's x500 with the mission's camera.

Gazebo runs a world file through Ruby's templates before it parses it. So of all that users write, only numbers and
the vehicles' names, which are letters, digits and underscores, go into it.
"""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings
from uav_search.sim.gazebo.gimbal import gimbal_sdf
from uav_search.sim.gazebo.ground import MESH_FILE, TEXTURE_FILE, Ground
from uav_search.sim.targets import Targets

WORLD = "search"
FRAMES_PER_S = 5
PHYSICS_STEP_S = 0.004  # the x500's inertial sensor runs at 250 Hz
PAD_M = 3.0
LEGS_M = 0.24  # from the x500's feet to its autopilot
AIRFRAME_M = 0.5  # nothing of the x500 is further than this from its autopilot
AIR_K, BODY_K = 288.15, 305.0

# There is no Magnetometer: PX4 simulates the compass (see `processes`).
_SYSTEMS = {
    "physics": "Physics",
    "user-commands": "UserCommands",
    "scene-broadcaster": "SceneBroadcaster",
    "imu": "Imu",
    "air-pressure": "AirPressure",
    "navsat": "NavSat",
    "sensors": "Sensors",
}


def vehicle_model(name: str) -> str:
    return f"x500_{name}"


def target_model(index: int) -> str:
    return f"target_{index}"


def image_topic(name: str) -> str:
    return f"/model/{vehicle_model(name)}/image"


def write_world(mission: Mission, names: Sequence[str], folder: Path) -> Path:
    """Returns the world file. What it refers to is beside it, apart from PX4's x500."""
    camera, frame, simulation = mission.sensor.camera, mission.site.frame, mission.simulation
    assert camera is not None
    ground = Ground(mission.site)
    ground.write(folder)
    systems = [_system(file, name) for file, name in _SYSTEMS.items()]
    vehicles = [_vehicle(name, mission.site.launch_points[name], camera, ground) for name in names]
    places = [ground.place(*position_m) for position_m in Targets(mission).positions_m(0.0)]
    targets = [_target(index, place, camera) for index, place in enumerate(places)]
    mesh = f"<geometry><mesh><uri>{MESH_FILE}</uri></mesh></geometry>"
    file = folder / "world.sdf"
    file.write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
<sdf version="1.9">
<world name="{WORLD}">
  <physics name="lockstep" type="dart">
    <max_step_size>{PHYSICS_STEP_S}</max_step_size>
    <real_time_factor>{simulation.speed}</real_time_factor>
  </physics>
  {"".join(systems)}
  <spherical_coordinates>
    <surface_model>EARTH_WGS84</surface_model>
    <world_frame_orientation>ENU</world_frame_orientation>
    <latitude_deg>{frame.latitude_deg:.9f}</latitude_deg>
    <longitude_deg>{frame.longitude_deg:.9f}</longitude_deg>
    <elevation>{frame.altitude_amsl_m:.3f}</elevation>
  </spherical_coordinates>
  <atmosphere type="adiabatic"><temperature>{AIR_K}</temperature></atmosphere>
  <wind><linear_velocity>{_numbers(simulation.wind_east_mps, simulation.wind_north_mps, 0)}</linear_velocity></wind>
  <scene>
    <ambient>0.5 0.5 0.5 1</ambient>
    <background>0.7 0.75 0.8 1</background>
    <shadows>false</shadows>
    <grid>false</grid>
  </scene>
  <light name="sun" type="directional">
    <direction>0.3 0.4 -0.87</direction>
    <diffuse>0.8 0.8 0.8 1</diffuse>
    <specular>0 0 0 1</specular>
  </light>
  <model name="ground">
    <static>true</static>
    <link name="link">
      <collision name="collision">{mesh}</collision>
      <visual name="visual">
        {mesh}
        <material>
          <diffuse>1 1 1 1</diffuse>
          <pbr><metal><albedo_map>{TEXTURE_FILE}</albedo_map><metalness>0</metalness><roughness>1</roughness></metal></pbr>
        </material>
      </visual>
    </link>
  </model>{"".join(vehicles + targets)}
</world>
</sdf>
""")
    return file


def _vehicle(name: str, launch_m: tuple[float, float], camera: CameraSettings, ground: Ground) -> str:
    """It stands on a level pad, because PX4 does not arm on a steep slope."""
    x_m, y_m, _ = ground.place(*launch_m)
    outline = product(*((middle_m - PAD_M / 2, middle_m, middle_m + PAD_M / 2) for middle_m in launch_m))
    top_m = max(ground.place(*point)[2] for point in outline) + 0.02
    block = f"<geometry><box><size>{_numbers(PAD_M, PAD_M, PAD_M)}</size></box></geometry>"
    return f"""
  <model name="pad_{name}">
    <static>true</static>
    <pose>{_numbers(x_m, y_m, top_m - PAD_M / 2, 0, 0, 0)}</pose>
    <link name="link">
      <collision name="collision">{block}</collision>
      <visual name="visual">{block}{_paint(0.4, 0.4, 0.4)}</visual>
    </link>
  </model>
  <model name="{vehicle_model(name)}">
    <pose>{_numbers(x_m, y_m, top_m + LEGS_M, 0, 0, 0)}</pose>
    <include merge="true"><uri>model://x500</uri><pose>0 0 0 0 0 0</pose></include>{_mounted(name, camera)}
  </model>"""


def _mounted(name: str, camera: CameraSettings) -> str:
    if camera.gimbal:
        return gimbal_sdf(vehicle_model(name), _numbers(*camera.offset_m), _camera(name, camera, 0, 0))
    return f"""
    <link name="camera_link">
      <pose relative_to="base_link">{_numbers(*camera.offset_m, 0, 0, math.radians(camera.yaw_deg))}</pose>
      <inertial><mass>0.001</mass><inertia><ixx>1e-6</ixx><iyy>1e-6</iyy><izz>1e-6</izz></inertia></inertial>
      {_camera(name, camera, camera.roll_deg, 90 - camera.tilt_deg)}
    </link>
    <joint name="camera_joint" type="fixed"><parent>base_link</parent><child>camera_link</child></joint>"""


def _camera(name: str, camera: CameraSettings, roll_deg: float, down_deg: float) -> str:
    """Gazebo's cameras look along x, with z at the top of the image."""
    thermal = camera.detector == "thermal"
    return f"""<sensor name="camera" type="{"thermal" if thermal else "camera"}">
        <pose>{_numbers(0, 0, 0, math.radians(roll_deg), math.radians(down_deg), 0)}</pose>
        <topic>{image_topic(name)}</topic>
        <update_rate>{FRAMES_PER_S}</update_rate>
        <camera>
          <horizontal_fov>{_numbers(math.radians(camera.horizontal_fov_deg))}</horizontal_fov>
          <image>
            <width>{camera.width_px}</width>
            <height>{camera.height_px}</height>
            <format>{"L16" if thermal else "R8G8B8"}</format>
            <anti_aliasing>1</anti_aliasing>
          </image>
          <clip><near>{_numbers(AIRFRAME_M + math.hypot(*camera.offset_m))}</near><far>3000</far></clip>
        </camera>
      </sensor>"""


def _target(index: int, place_m: Sequence[float], camera: CameraSettings) -> str:
    """A standing figure in an orange jacket, as wide as the detector is told to expect."""
    warmth = _system("thermal", "Thermal", f"<temperature>{BODY_K}</temperature>")
    parts = {  # bottom, top, radius, colour
        "legs": (0.0, 0.8, camera.target_size_m / 4, (0.1, 0.1, 0.12)),
        "jacket": (0.8, 1.5, camera.target_size_m / 2, (1.0, 0.1, 0.0)),
        "head": (1.5, 1.75, min(0.1, camera.target_size_m / 6), (0.25, 0.2, 0.15)),
    }
    visuals = [
        f"""
      <visual name="{part}">
        <pose>{_numbers(0, 0, (bottom_m + top_m) / 2, 0, 0, 0)}</pose>
        <geometry><cylinder><radius>{radius_m:g}</radius><length>{top_m - bottom_m:g}</length></cylinder></geometry>
        {_paint(*colour)}{warmth if camera.detector == "thermal" else ""}
      </visual>"""
        for part, (bottom_m, top_m, radius_m, colour) in parts.items()
    ]
    return f"""
  <model name="{target_model(index)}">
    <static>true</static>
    <pose>{_numbers(*place_m, 0, 0, 0)}</pose>
    <link name="link">{"".join(visuals)}
    </link>
  </model>"""


def _system(file: str, name: str, settings: str = "") -> str:
    return f'\n  <plugin filename="gz-sim-{file}-system" name="gz::sim::systems::{name}">{settings}</plugin>'


def _paint(*rgb: float) -> str:
    return f"<material><ambient>{_numbers(*rgb, 1)}</ambient><diffuse>{_numbers(*rgb, 1)}</diffuse></material>"


def _numbers(*values: float) -> str:
    return " ".join(f"{value:.10g}" for value in values)
