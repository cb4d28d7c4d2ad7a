"""The real flight core over a real link, judged from the ground station's port.

The same tests fly the built-in autopilot's process and, when UAV_SEARCH_PX4_DIR names a build, genuine PX4.
"""

from contextlib import ExitStack

import pytest
from support.companion import Companion
from support.rigs import NAME, make_rig, rig_mission

from uav_search.events.vehicle import Command, Phase


@pytest.fixture
def fly(kind, tmp_path):
    with ExitStack() as stack:

        def fly(unattended=True, duration_s=600, **flight):
            mission = rig_mission(duration_s=duration_s, flight={"height_m": 5, **flight})
            return Companion(stack.enter_context(make_rig(kind, tmp_path, mission)), unattended)

        yield fly


def test_a_whole_mission(fly):
    companion = fly(duration_s=45).until(Phase.SEARCHING)
    ground, site, start = companion.ground, companion.site, len(companion.ground.track)
    search = companion.until(Phase.RETURNING).ground.track[start:]
    companion.until(Phase.LANDED).down()

    assert companion.modes_from("offboard")[:2] == ["offboard", "land"]
    assert "return" not in ground.modes
    assert companion.from_launch_m < 2
    assert ground.landed
    assert all(abs(position[2] - site.layers_m[NAME]) < 1.5 for _, position, _ in search)
    assert not any(site.breaches(position[:2]) for _, position, _ in ground.track)
    assert 6 < max(speed_mps for *_, speed_mps in ground.track) < 9.5
    # The southern row runs 120 m east and the grid only 60 m north, so swapped axes would miss it.
    assert {site.grid.cell_at(*position[:2]) for _, position, _ in search} >= {0, 1, 2, 3, 7}


def test_a_simulator_that_nobody_starts_stays_on_the_ground(fly):
    companion = fly(unattended=False).until(Phase.WAITING)
    companion.rig.ready().run(15.0)
    assert not companion.ground.ever_armed
    assert "offboard" not in companion.ground.modes
    companion.until(lambda: companion.flight.command(Command.START, companion.now)[0], 30)
    companion.until(lambda: companion.ground.position_m[2] > 3)


def test_the_ground_station_takes_over_until_the_operator_resumes(fly):
    companion = fly().cruising()
    companion.ground.set_mode("hold")
    companion.until(Phase.RELEASED, 5).run_real(2.5)
    assert companion.modes_from("hold") == ["hold"]
    assert companion.ground.speed_mps < 1

    companion.command(Command.RESUME)
    companion.until(Phase.SEARCHING).until(lambda: companion.ground.speed_mps > 4)
    assert companion.modes_from("hold") == ["hold", "offboard"]
    assert max(speed_mps for *_, speed_mps in companion.ground.track) < 9.5


def test_a_pilot_takes_over_and_lands(fly):
    companion = fly().cruising()
    companion.ground.sticks = True
    companion.rig.run(2.0).ground.set_mode("position")
    companion.until(Phase.RELEASED, 5).run_real(1.5)
    companion.ground.set_mode("land")
    companion.down()
    assert companion.modes_from("position")[:2] == ["position", "land"]
    assert companion.from_launch_m > 20


def test_a_gap_in_the_uplink_does_not_undo_the_failsafe(fly):
    companion = fly().cruising()
    companion.uplink = False
    companion.until(lambda: companion.ground.mode == "return").run_real(0.3)
    companion.uplink = True
    companion.until(lambda: companion.ground.landed)
    assert companion.modes_from("return") == ["return"]
    assert companion.from_launch_m < 2


def test_a_hung_flight_node_does_not_undo_the_failsafe(fly):
    companion = fly().cruising()
    companion.running = False
    companion.until(lambda: companion.ground.mode == "return")
    companion.running = True
    companion.until(Phase.RELEASED, 5).run_real(2.0)
    assert companion.modes_from("return")[:1] == ["return"]
    assert "offboard" not in companion.modes_from("return") or not companion.ground.armed


def test_a_flight_node_restarted_in_the_air_leaves_the_vehicle_alone(fly):
    companion = fly().cruising()
    companion.rig.link.close()
    companion.rig.connect()
    companion.start_flight()
    companion.until(Phase.RELEASED).until(lambda: companion.ground.landed)
    assert companion.modes_from("return") == ["return"]
    companion.down().run_real(1.5)
    assert not companion.ground.armed
    assert companion.from_launch_m < 2


def test_a_shutdown_leaves_the_vehicle_returning(fly):
    companion = fly().cruising()
    began_s = companion.now.monotonic_s
    companion.put_out(companion.flight.shutdown(companion.now))
    companion.until(lambda: companion.flight.finished)
    assert companion.now.monotonic_s - began_s < 2.5
    companion.running = False
    companion.run_real(1.3)
    assert companion.modes_from("return")[0] == "return"
    assert not companion.ground.failsafe  # it was commanded, not the lost stream's doing


def test_it_shows_why_the_autopilot_will_not_arm_and_waits(fly):
    companion = fly()
    companion.running = companion.ground.present = False
    companion.rig.ready().set_parameter("NAV_DLL_ACT", 2).set_parameter("COM_DL_LOSS_T", round(2 * companion.rig.speed))
    companion.until(lambda: not companion.ground.ready).rig.run(2.0)
    companion.rig.link.close()
    companion.rig.connect()
    companion.running = True
    companion.until(lambda: "no ground station" in companion.flight.reason, 60).run_real(1.5)
    assert not companion.ground.ever_armed  # our own heartbeat does not pass for a ground station's

    companion.ground.present = True
    companion.until(lambda: companion.ground.position_m[2] > 3)


def test_the_battery_brings_it_home_with_the_reserve(fly):
    companion = fly(endurance_s=130).until(Phase.LANDING)
    companion.until(lambda: companion.ground.landed)
    assert 20 <= companion.ground.last["SYS_STATUS"].battery_remaining < 50
    assert "return" not in companion.ground.modes
    assert companion.from_launch_m < 2


def test_the_fence_is_on_the_autopilot_before_take_off(fly, kind):
    if kind.endswith("dds"):
        pytest.skip("PX4 takes no fence over DDS")
    companion = fly(upload_fence=True)
    companion.until(lambda: companion.ground.armed).ground.mav.mission_request_list_send(2, 1, 1)
    companion.until(lambda: companion.ground.received("MISSION_COUNT"), 10)
    assert companion.ground.received("MISSION_COUNT")[0].count == len(companion.site.fence)
    companion.cruising().rig.run(10.0)
    assert companion.modes_from("offboard") == ["offboard"]
