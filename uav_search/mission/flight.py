"""Settings for how the vehicles fly."""

from typing import Annotated

from msgspec import Meta

from uav_search.mission.base import Chance, Positive, Settings


class FlightSettings(Settings, frozen=True, kw_only=True):
    height_m: Annotated[float, Meta(ge=3, le=500)] = 30.0  # the lowest layer
    max_height_m: Positive = 120.0  # above the ground
    layer_spacing_m: Positive = 7.0  # from each vehicle's layer to the next one's
    separation_m: Positive = 4.0  # the least distance between two vehicles
    speed_mps: Annotated[float, Meta(ge=0.5, le=20)] = 8.0  # over the ground
    acceleration_mps2: Annotated[float, Meta(ge=0.5, le=8)] = 3.0
    climb_mps: Annotated[float, Meta(ge=0.3, le=8)] = 2.5
    descent_mps: Annotated[float, Meta(ge=0.3, le=5)] = 1.4  # over terrain; the autopilot lands at its own rate
    endurance_s: Positive = 1500.0  # on a full battery; a faster drain measured in flight takes its place
    battery_reserve: Chance = 0.2  # the share of a full charge to land with
    headwind_mps: Annotated[float, Meta(ge=0, le=30)] = 5.0  # allowed for on the way home if the autopilot reports none
    top_airspeed_mps: Annotated[float, Meta(ge=1, le=50)] = 14.0  # the airframe's; it decides what a headwind costs
    upload_fence: bool = False  # replace the autopilot's geofence with the mission's before starting
    # The operator's word that the failsafe settings are made, for a link that cannot read them. Preflight gives it.
    failsafes_confirmed: Annotated[str, Meta(max_length=20)] = ""
