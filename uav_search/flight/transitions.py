"""Every change of flight's phase. A trigger that is not listed for a phase changes nothing in it.

    CONNECTING -> WAITING -> STARTING -> CLIMBING -> SEARCHING -> RETURNING -> LANDING -> LANDED

HOLDING interrupts the three flying phases. RELEASED follows any phase in which the vehicle turns out to be someone
else's, and only the operator's `resume` leads from it back into the air. Nothing leads out of LANDED or FAILED.
"""

from enum import Enum, auto

from uav_search.events.vehicle import Phase


class Trigger(Enum):
    STANDS_READY = auto()  # disarmed on the ground, and has not flown
    START = auto()
    GIVE_UP = auto()  # on starting, in a run that nobody attends
    CLIMB = auto()
    SEARCH = auto()
    HOLD = auto()
    RETURN = auto()
    LAND = auto()
    TOUCHED_DOWN = auto()  # disarmed on the ground, after a flight
    RELEASE = auto()
    TAKE_BACK = auto()
    LINK_GONE = auto()


ON_GROUND = (Phase.CONNECTING, Phase.WAITING)
FLYING = (Phase.CLIMBING, Phase.SEARCHING, Phase.HOLDING, Phase.RETURNING)
FINAL = (Phase.LANDED, Phase.FAILED)
_UNDER_WAY = (Phase.STARTING, *FLYING, Phase.LANDING, Phase.RELEASED)

# Per trigger: the phases in which it counts, and the phase that follows.
TRANSITIONS: dict[Trigger, tuple[tuple[Phase, ...], Phase]] = {
    Trigger.STANDS_READY: ((Phase.CONNECTING, Phase.STARTING, Phase.RELEASED), Phase.WAITING),
    Trigger.START: (ON_GROUND, Phase.STARTING),
    Trigger.GIVE_UP: ((*ON_GROUND, Phase.STARTING), Phase.FAILED),
    Trigger.CLIMB: ((Phase.STARTING, Phase.HOLDING), Phase.CLIMBING),
    Trigger.SEARCH: ((Phase.CLIMBING, Phase.HOLDING), Phase.SEARCHING),
    Trigger.HOLD: (FLYING, Phase.HOLDING),
    Trigger.RETURN: ((Phase.STARTING, *FLYING), Phase.RETURNING),
    Trigger.LAND: (FLYING, Phase.LANDING),
    Trigger.TOUCHED_DOWN: ((*ON_GROUND, *_UNDER_WAY), Phase.LANDED),
    Trigger.RELEASE: ((*ON_GROUND, *_UNDER_WAY), Phase.RELEASED),
    Trigger.TAKE_BACK: ((Phase.RELEASED,), Phase.STARTING),
    Trigger.LINK_GONE: (_UNDER_WAY, Phase.FAILED),
}


def next_phase(phase: Phase, trigger: Trigger) -> Phase | None:
    before, after = TRANSITIONS[trigger]
    return after if phase in before else None
