"""The px4_msgs link's own rules. The contract's tests cover the rest."""

import sys
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from support.model_bus import SERIAL_GPS, SIMULATED_GPS
from support.rigs import NAME, ModelRig, rig_mission

from uav_search.errors import InputError, SettingError
from uav_search.events.autopilot import (
    Arm,
    Charge,
    Identity,
    LinkProblems,
    Mode,
    Motion,
    Parameter,
    ReadParameters,
    SetMode,
    Status,
)
from uav_search.links.checked import Checked, checked_file, load_checked, save_checked
from uav_search.links.dds import topics
from uav_search.links.dds.link import DdsLink
from uav_search.links.dds.names import namespace_of, topic_name
from uav_search.links.registry import open_link
from uav_search.mission.simulation import Fault, FaultKind


@pytest.fixture
def rig():
    with closing(ModelRig(rig_mission(), "dds")) as rig:
        yield rig


def problem(rig):
    return " ".join(rig.latest(LinkProblems).problems)


def published_in(rig, duration_s):
    """How many signs of life, and how many setpoints."""
    rig.bus.published.clear()
    rig.run(duration_s)
    return len(rig.bus.published[topics.CONTROL_MODE]), len(rig.bus.published[topics.SETPOINT])


def test_setpoints_are_published_only_while_a_fresh_status_says_offboard(rig):
    alive, setpoints = published_in(rig.ready().aim(0, 0, 6), 1.0)
    assert alive >= 20 and setpoints == 0
    alive, setpoints = published_in(rig.airborne(), 1.0)
    assert alive == setpoints >= 20

    rig.bus.silent.add(topics.STATUS)
    assert published_in(rig.run(1.2), 1.0)[1] == 0
    rig.bus.silent.clear()
    assert published_in(rig, 1.0)[1] > 0

    rig.vehicle.request_mode(Mode.RETURN, by_companion=False)
    assert published_in(rig, 1.0)[1] == 0


def test_px4_stamps_what_we_send_and_commands_name_the_vehicle(rig):
    published = rig.airborne().bus.published
    assert not any("timestamp" in fields for messages in published.values() for fields in messages)
    assert {(fields["target_system"], fields["from_external"]) for fields in published[topics.COMMAND]} == {(2, True)}


@pytest.mark.parametrize(
    ("topic", "fields", "advice"),
    [
        (topics.FORMAT_RESPONSE, {"message_hash": 2}, "px4_msgs does not match the firmware"),
        (topics.FORMAT_RESPONSE, {"topic_name": b""}, "needs PX4 1.15 or later"),
        (topics.STATUS, {"system_id": 5}, "comes from system 5, not 2"),
    ],
)
def test_what_cannot_be_trusted_is_neither_reported_nor_commanded(rig, topic, fields, advice):
    rig.bus.overrides[topic] = fields
    rig.aim(0, 0, 5).run(6.0)
    rig.link.send(SetMode(Mode.OFFBOARD))
    rig.link.send(Arm())
    assert advice in problem(rig)
    assert rig.reports == rig.all(LinkProblems)
    assert list(rig.bus.published) == [topics.FORMAT_REQUEST]


def test_a_topic_that_the_firmware_lacks_is_no_mismatch(rig):
    rig.bus.overrides[topics.FORMAT_RESPONSE] = {"success": False, "message_hash": 0}
    assert rig.ready().status.ready_to_arm


@pytest.mark.parametrize("gps", [SERIAL_GPS, 0xAF0006, None])  # the second is a position fed in over MAVLink
def test_without_a_simulated_gps_it_is_an_aircraft(rig, gps):
    rig.bus.overrides[topics.GPS] = {"device_id": gps}
    rig.bus.silent = set() if gps else {topics.GPS}
    assert rig.ready().all(Identity) == [Identity(2)]


def test_a_second_publisher_forbids_arming_at_once(rig):
    rig.ready().bus.trouble = ["two publishers"]
    rig.link.send(Arm())
    assert not rig.run(1.0).vehicle.armed
    assert problem(rig) == "two publishers"
    assert not rig.latest(Identity).simulated


def test_px4_1_15_has_no_land_detector_topic(rig):
    rig.bus.silent.add(topics.LANDED)
    rig.airborne().link.send(SetMode(Mode.LAND))
    rig.until(lambda: not rig.status.armed)
    assert rig.all(Status)[0].landed and rig.status.landed


def test_no_battery_is_not_an_empty_battery(rig):
    rig.bus.overrides[topics.BATTERY] = {"remaining": -1.0}
    assert not rig.ready().all(Charge)


@pytest.mark.parametrize("stamp_us", [1.7e15, 0])
def test_setting_a_clock_does_not_move_autopilot_time(rig, stamp_us):
    before_s = rig.ready().motion.autopilot_s
    rig.bus.overrides[topics.POSITION] = {"timestamp": stamp_us}
    rig.step()
    assert rig.motion.autopilot_s == pytest.approx(before_s + 0.05)


def test_resets_and_reboots_are_counted(rig):
    rig.ready().vehicle.inject(Fault(kind=FaultKind.ESTIMATOR_RESET, at_s=0))
    assert rig.run(5.0).motion.resets == 1
    before_s = rig.motion.autopilot_s
    rig.vehicle.inject(Fault(kind=FaultKind.AUTOPILOT_REBOOT, at_s=0, duration_s=0))
    assert rig.run(2.0).latest(Motion).resets == 2
    assert rig.motion.autopilot_s < before_s - 1


@pytest.mark.parametrize(
    ("namespace", "version", "name"),
    [("", 0, "/fmu/out/vehicle_status"), ("px4_1", 1, "/px4_1/fmu/out/vehicle_status_v1")],
)
def test_topic_names(namespace, version, name):
    assert topic_name(namespace, "out/vehicle_status", version) == name


def with_namespaces(*namespaces):
    return rig_mission(vehicles=[{"name": f"uav{n}", "dds_namespace": ns} for n, ns in enumerate(namespaces, 1)])


def test_namespaces_are_sitls_unless_given():
    mission = with_namespaces(None, None, "/fleet/red/")
    assert [namespace_of(mission, name) for name in mission.names] == ["", "px4_1", "fleet/red"]


@pytest.mark.parametrize(("second", "advice"), [("/", "used twice"), ("my drone", "not a ROS namespace")])
def test_bad_namespaces_are_refused(second, advice):
    with pytest.raises(SettingError, match=rf"vehicles\[1\].dds_namespace: .*{advice}"):
        namespace_of(with_namespaces(None, second), "uav1")


@pytest.mark.parametrize(("module", "advice"), [(None, "is not installed"), (SimpleNamespace(), "lacks VehicleStatus")])
def test_missing_px4_msgs_is_named(monkeypatch, module, advice):
    monkeypatch.setitem(sys.modules, "px4_msgs.msg", module)
    with pytest.raises(InputError, match=f"px4_msgs {advice}"):
        open_link("dds", rig_mission(), NAME, "")


def test_a_second_battery_that_runs_low_is_not_hidden_by_the_first(rig):
    assert rig.ready().latest(Charge).remaining > 0.9
    rig.bus.overrides[topics.FLAGS] = {"battery_warning": 1}
    assert rig.run(1.5).latest(Charge).remaining == 0.15


@pytest.mark.parametrize(
    ("simulated", "gps", "given"), [(False, SERIAL_GPS, 1), (True, SERIAL_GPS, 0), (True, SIMULATED_GPS, 1)]
)
def test_parameters_come_from_a_check_but_never_a_simulators_for_an_aircraft(rig, simulated, gps, given):
    checked = Checked(unix_s=0.0, simulated=simulated, values={"RTL_TYPE": 0})
    rig.bus.overrides[topics.GPS] = {"device_id": gps}
    rig.link = DdsLink(rig.bus, rig.mission.site.frame, rig.vehicle.system_id, checked=checked)
    rig.ready().link.send(ReadParameters(("RTL_TYPE", "GF_ACTION")))
    assert rig.run(0.1).all(Parameter) == [Parameter("RTL_TYPE", 0)] * given


def test_a_check_lapses_after_a_day_and_a_damaged_one_counts_as_none(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    mission = rig_mission()
    for age_h, kept in ((23, True), (25, False)):
        save_checked(mission, NAME, Checked(unix_s=time.time() - 3600 * age_h, simulated=False, values={}))
        assert (load_checked(mission, NAME) is not None) == kept
    checked_file(mission, NAME).write_text('{"version": 1')
    assert load_checked(mission, NAME) is None
