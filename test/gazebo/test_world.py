"""The generated world, read back as Gazebo would read it. None of this needs Gazebo."""

import math
from xml.etree import ElementTree

import msgspec
import numpy as np
import pytest
from pyproj import Geod, Transformer

from uav_search.belief.footprint import Mount
from uav_search.events.sensing import Box, CameraFrame
from uav_search.events.vehicle import Pose
from uav_search.mission.mission import Mission
from uav_search.sim.gazebo.ground import Ground
from uav_search.sim.gazebo.processes import with_gazebo_camera
from uav_search.sim.gazebo.world import write_world

cv2 = pytest.importorskip("cv2")

TWISTED = {"west_m": -100, "south_m": -100, "spacing_m": 200, "heights_amsl_m": ["30 0 40", "0 25 10", "20 5 0"]}


def mission_of(**settings):
    return with_gazebo_camera(msgspec.convert(settings, Mission))


def world_of(mission, folder, names=None):
    return ElementTree.parse(write_world(mission, names or mission.names, folder)).find("world")


def numbers(element, path):
    return [float(word) for word in element.findtext(path).split()]


def receiver_reading(world, position_m):
    """Longitude, latitude and altitude, as Gazebo works them out: along the anchor's axes, from the Earth's centre."""
    anchor = [
        numbers(world, f"spherical_coordinates/{key}")[0] for key in ("longitude_deg", "latitude_deg", "elevation")
    ]
    to_centred = Transformer.from_crs("EPSG:4979", "EPSG:4978", always_xy=True)
    lon, lat = np.radians(anchor[:2])
    up = np.array([math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)])
    east = np.array([-math.sin(lon), math.cos(lon), 0])
    centred_m = to_centred.transform(*anchor) + np.array(position_m) @ [east, np.cross(up, east), up]
    return to_centred.transform(*centred_m, direction="INVERSE")


def rotation(roll, pitch, yaw):
    about_x, about_y, about_z = (cv2.Rodrigues(axis)[0] for axis in np.diag([roll, pitch, yaw]))
    return about_z @ about_y @ about_x


@pytest.mark.parametrize(("latitude_deg", "longitude_deg"), [(47.4, 8.5), (-16.8, 179.95), (69.6, -50.0)])
def test_vehicles_and_targets_stand_at_their_coordinates_20_km_from_the_anchor(tmp_path, latitude_deg, longitude_deg):
    anchor = {"latitude_deg": latitude_deg, "longitude_deg": longitude_deg, "ground_amsl_m": 2500}
    mission = mission_of(
        area={**anchor, "rows": 10, "cols": 10, "cell_size_m": 1500},
        vehicles=[{"name": "far", "launch": {"east_m": 15100, "north_m": 14000}}],
        simulation={"targets": {"world": "still", "start": {"east_m": 12000, "north_m": 14500}}},
    )
    world = world_of(mission, tmp_path)
    geod = Geod(ellps="WGS84")
    for model, (east_m, north_m), height_m in (("x500_far", (15100, 14000), 0.26), ("target_0", (12000, 14500), 0)):
        *place, altitude_m = receiver_reading(world, numbers(world, f"model[@name='{model}']/pose")[:3])
        bearing_deg, distance_m = math.degrees(math.atan2(east_m, north_m)), math.hypot(east_m, north_m)
        assert geod.inv(*place, *geod.fwd(longitude_deg, latitude_deg, bearing_deg, distance_m)[:2])[2] < 0.02
        assert altitude_m == pytest.approx(2500 + height_m, abs=0.02)


def test_places_lie_on_the_written_mesh_which_follows_the_terrain(tmp_path):
    site = mission_of(area={"ground_amsl_m": 0, "terrain": {**TWISTED, "spacing_m": 150}}).site
    ground = Ground(site)
    ground.write(tmp_path)
    lines = [line.split() for line in (tmp_path / "ground.obj").read_text().splitlines()]
    vertices = np.array([words[1:] for words in lines if words[0] == "v"], float)
    faces = np.array([[int(word.split("/")[0]) - 1 for word in words[1:]] for words in lines if words[0] == "f"])
    first, second, third = vertices[faces].swapaxes(0, 1)
    assert (np.cross(second - first, third - first)[:, 2] > 0).all(), "a face seen from behind is not drawn"
    sides = np.stack([second - first, third - first], axis=-1)
    for point in np.random.default_rng(1).uniform(-20, 180, (40, 2)):
        place = np.array(ground.place(*point))
        shares = np.linalg.solve(sides[:, :2], (place - first)[:, :2, None])[..., 0]
        under = np.argmax((shares >= 0).all(axis=1) & (shares.sum(axis=1) <= 1))
        assert place[2] == pytest.approx(first[under, 2] + sides[under, 2] @ shares[under], abs=0.005)
        assert place[2] == pytest.approx(site.ground.up_m(*point), abs=0.1)


def test_a_pad_is_clear_of_the_slope_and_under_the_feet(tmp_path):
    mission = mission_of(area={"ground_amsl_m": 0, "terrain": TWISTED})
    world, ground = world_of(mission, tmp_path, ["uav2"]), Ground(mission.site)
    assert world.find("model[@name='x500_uav1']") is None
    pad = world.find("model[@name='pad_uav2']")
    top_m = numbers(pad, "pose")[2] + numbers(pad, "link/collision/geometry/box/size")[2] / 2
    around = np.random.default_rng(1).uniform(-1.5, 1.5, (200, 2)) + mission.site.launch_points["uav2"]
    assert 0 < top_m - max(ground.place(*point)[2] for point in around) < 0.1
    assert numbers(world, "model[@name='x500_uav2']/pose")[2] - top_m == pytest.approx(0.24)


@pytest.mark.parametrize(
    "mounting", [{}, {"tilt_deg": 25, "yaw_deg": -70, "roll_deg": 15, "offset_m": [0.5, -0.3, 0.2], "width_px": 800}]
)
def test_perception_places_a_point_where_gazebos_camera_saw_it(tmp_path, mounting):
    from uav_search.perception.camera.lens import nominal_intrinsics
    from uav_search.perception.camera.projection import Projector

    mission = mission_of(sensor={"camera": {"horizontal_fov_deg": 70, **mounting}})
    link = world_of(mission, tmp_path).find("model[@name='x500_uav1']/link")
    mount, sensor = numbers(link, "pose"), numbers(link, "sensor/pose")
    (width,), (height,) = (numbers(link, f"sensor/camera/image/{side}") for side in ("width", "height"))
    focal_px = width / 2 / math.tan(numbers(link, "sensor/camera/horizontal_fov")[0] / 2)
    lens_m = np.add((50, 60, 30), mount[:3])
    ahead, left, up = (np.array([57, 52, 0]) - lens_m) @ rotation(*mount[3:]) @ rotation(*sensor[3:])
    box = Box((width - 1) / 2 - focal_px * left / ahead, (height - 1) / 2 - focal_px * up / ahead, 10, 10, 1)

    camera = mission.sensor.camera
    place_m, orientation = Mount(camera).place((50, 60, 30), (0, 0, 0, 1))
    pose = Pose(0.0, place_m, (0, 0, 0), orientation)
    intrinsics = nominal_intrinsics(camera, camera.width_px, camera.height_px)
    (seen,) = Projector(mission, camera).locate(CameraFrame(0.0, intrinsics, (box,)), pose)
    assert (seen.east_m, seen.north_m) == pytest.approx((57, 52), abs=0.01)


def test_the_ground_has_detail_and_nothing_that_the_colour_detector_takes_for_a_target(tmp_path):
    from uav_search.perception.camera.colour import detect_odd_colours

    world = world_of(mission_of(), tmp_path)
    image = cv2.imread(str(tmp_path / world.findtext(".//albedo_map")))
    assert image.std(axis=(0, 1)).min() > 5
    assert all(box.confidence < 0.5 for box in detect_odd_colours(image, 10))
    red, green, blue, _ = numbers(world, "model[@name='target_0']/link/visual[@name='jacket']/material/diffuse")
    cv2.circle(image, (100, 200), 5, (255 * blue, 255 * green, 255 * red), cv2.FILLED)
    [box] = [box for box in detect_odd_colours(image, 10) if box.confidence >= 0.5]
    assert (box.x_px, box.y_px) == pytest.approx((100, 200), abs=1)


def test_the_world_holds_no_free_text_and_nothing_to_download(tmp_path):
    vehicles = [{"name": "ground_1"}, {"name": "target_0"}]
    world = world_of(mission_of(name="Rønne <%= 6 * 7 %> </world> & co", vehicles=vehicles), tmp_path)
    assert "6 * 7" not in (tmp_path / "world.sdf").read_text()
    assert {uri.text for uri in world.iter("uri")} == {"ground.obj", "model://x500"}
    names = [model.get("name") for model in world.iter("model")]
    assert len(set(names)) == len(names) == 1 + 2 * 2 + 4


def test_speed_and_wind_are_the_missions(tmp_path):
    world = world_of(mission_of(simulation={"speed": 0.25, "wind_east_mps": 3, "wind_north_mps": -2}), tmp_path)
    assert numbers(world, "physics/real_time_factor") == [0.25]
    assert numbers(world, "wind/linear_velocity") == [3, -2, 0]
