"""PX4's DDS topics, filled from a simulated vehicle, for machines that have no px4_msgs."""

import math
from collections import defaultdict
from types import SimpleNamespace as Message

from uav_search.events.autopilot import Mode, PointGimbal, Setpoint
from uav_search.links.dds import topics
from uav_search.links.local_frame import attitude_from_euler
from uav_search.links.px4 import MAIN_AND_SUB_MODES, NAV_STATES

SIMULATED_GPS, SERIAL_GPS = 0xAF0004, 0xA20005


class ModelBus:
    def __init__(self, server):
        self._server = server
        self._queues = defaultdict(list)
        self._status = (None, -math.inf)
        self.published = defaultdict(list)
        self.silent = set()  # topics that give nothing
        self.overrides = defaultdict(dict)  # fields to change, by topic
        self.trouble = []

    def name(self, topic):
        return f"/fmu/{topic.path}"

    def layout_hash(self, topic):
        return 1

    def problems(self, monotonic_s):
        return self.trouble

    def close(self):
        pass

    def take(self, topic, monotonic_s):
        messages = self._queues.pop(topic, []) + self._current(topic)
        return [] if topic in self.silent else [Message(**fields | self.overrides[topic]) for fields in messages]

    def publish(self, topic, **fields):
        self.published[topic].append(fields)
        vehicle, frame = self._server.vehicle, self._server.frame
        if topic is topics.FORMAT_REQUEST:
            answer = {"topic_name": fields["topic_name"], "success": True, "message_hash": 1}
            self._queues[topics.FORMAT_RESPONSE].append(answer)
        elif topic is topics.CONTROL_MODE:
            if vehicle.mode is not Mode.OFFBOARD or not self.published[topics.SETPOINT]:
                vehicle.offer_setpoint(Setpoint(vehicle.estimate_m, (0.0, 0.0, 0.0)))
            vehicle.commander.setpoint_s = vehicle.commander.time_s
        elif topic is topics.SETPOINT:
            vectors = [frame.vector_to_map(fields[name]) for name in ("velocity", "acceleration")]
            yaw_rad = None if math.isnan(fields["yaw"]) else frame.mirror_yaw(fields["yaw"])
            vehicle.offer_setpoint(Setpoint(frame.position_to_map(fields["position"]), *vectors, yaw_rad))
        elif fields["command"] in (1000, 1001):
            if fields["command"] == 1001:
                vehicle.gimbal.steerer = int(fields["param1"]), int(fields["param2"])
            request = PointGimbal(math.radians(fields["param1"]), -math.radians(fields["param2"]))
            obeyed = fields["command"] == 1001 or vehicle.gimbal.point(request, (vehicle.system_id, 191))
            answer = {"command": fields["command"], "result": 0 if obeyed else 2, "target_component": 191}
            self._queues[topics.ACKNOWLEDGEMENT].append(answer)
        elif fields["target_system"] == vehicle.system_id:
            if fields["command"] == 400:
                problem = vehicle.commander.arm()
            else:
                (mode,) = [m for m, pair in MAIN_AND_SUB_MODES.items() if pair == (fields["param2"], fields["param3"])]
                problem = vehicle.request_mode(mode, by_companion=True)
            answer = {"command": fields["command"], "result": int(bool(problem)), "target_component": 191}
            self._queues[topics.ACKNOWLEDGEMENT].append(answer)

    def _current(self, topic):
        vehicle, frame = self._server.vehicle, self._server.frame
        commander = vehicle.commander
        if topic is topics.STATUS:
            status = {
                "system_id": vehicle.system_id,
                "arming_state": 1 + vehicle.armed,
                "nav_state": NAV_STATES[vehicle.mode],
                "failsafe": commander.failsafe,
                "pre_flight_checks_pass": commander.arming_problem() is None,
                "gcs_connection_lost": not commander.ground_station_connected,
                "takeoff_time": int(not vehicle.landed),
            }
            if status == self._status[0] and vehicle.time_s - self._status[1] < 0.5:
                return []
            self._status = status, vehicle.time_s
            return [status]
        if topic is topics.POSITION:
            local = *frame.position_to_ned(vehicle.estimate_m), *frame.vector_to_ned(vehicle.airframe.velocity_mps)
            fields = dict(zip(("x", "y", "z", "vx", "vy", "vz"), local, strict=True))
            fields |= zip(("ref_lat", "ref_lon", "ref_alt"), frame.origin, strict=True)
            fields |= dict.fromkeys(("xy_global", "z_global"), commander.time_s > 1)
            fields |= dict.fromkeys(("xy_valid", "z_valid", "v_xy_valid"), commander.position_valid)
            fields |= dict.fromkeys(("z_reset_counter", "heading_reset_counter", "ref_timestamp"), 0)
            return [fields | {"xy_reset_counter": vehicle.resets, "timestamp": commander.time_s * 1e6}]
        if topic is topics.GIMBAL and vehicle.gimbal and (angles := vehicle.gimbal.report):
            attitude = attitude_from_euler(0.0, angles.pitch_rad, -angles.yaw_rad)
            return [{"timestamp": commander.time_s * 1e6, "q": attitude, "device_flags": 44, "failure_flags": 0}]
        if topic is topics.FLAGS:
            flags = dict.fromkeys(("attitude", "local_altitude", "local_position", "global_position", "home_position"))
            fields = {f"{name}_invalid": False for name in flags}
            fields |= {"manual_control_signal_lost": not commander.sticks, "auto_mission_missing": True}
            fields |= {"battery_warning": 0}
            lost = commander.time_s - commander.setpoint_s > vehicle.parameters["COM_OF_LOSS_T"]
            fields |= {"offboard_control_signal_lost": lost, "mode_req_offboard_signal": 1 << 14}
            masks = {"manual_control": 0b101, "mission": 1 << 3, "prevent_arming": 1 << 5 | 1 << 18}
            return [fields | {f"mode_req_{name}": mask for name, mask in masks.items()}]
        fields = {
            topics.ATTITUDE: {"q": frame.orientation_to_ned(vehicle.airframe.orientation)},
            topics.LANDED: {"landed": vehicle.landed},
            topics.BATTERY: {"connected": True, "remaining": vehicle.battery, "voltage_v": vehicle.voltage_v},
            topics.GPS: {"device_id": SIMULATED_GPS},
        }.get(topic)
        return [fields] if fields else []
