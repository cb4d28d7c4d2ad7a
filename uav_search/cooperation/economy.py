"""What a look is worth and what it costs, both in units of an ordinary look."""

from collections import deque
from collections.abc import Sequence

from uav_search.cooperation.game import Payoffs, shared_job_payoffs
from uav_search.cooperation.peer import Peer
from uav_search.mission.mission import Mission

# A look that `contact` skips is lost for good, but one that `find` skips is only put off.
PRICE = {"contact": 0.5, "find": 3.0}
PATH_PRICE = PRICE["contact"]  # ground that a path skips is not flown over again either
EMPTY_BATTERY_SURCHARGE = 0.5
HIGHEST_BAR = 0.75  # however heavy the payload, an ordinary look is what the vehicle is flying for
MAX_RESTS_IN_A_ROW = 20  # a planner whose values are wrong can learn so only from looks
LOOKS_REMEMBERED = 300
CATCH_UP_SLOTS = 15


class Economy:
    def __init__(self, mission: Mission) -> None:
        game, table = mission.game, mission.game.table
        self.table = shared_job_payoffs(table.reward, table.sensing_cost, table.listening_cost, table.base)
        self.from_flight = game.payoffs == "flight"
        self.battery = 1.0
        # The energy of one look would fly the vehicle for this share of a slot, towards ordinary looks.
        self._flight_share = (game.payload_power_w + game.radio_power_w) / game.flight_power_w
        self.price = PRICE[mission.planner.objective]
        self._saving = game.saving
        self._p_miss = 1 - mission.sensor.p_detect
        self._worths: deque[float] = deque(maxlen=LOOKS_REMEMBERED)
        self._rests_owed = 0.0
        self._rests_in_a_row = 0

    @property
    def bar(self) -> float:
        """The worth at which a look just pays for its energy."""
        return min(HIGHEST_BAR, self.price * self._flight_share * (1 + EMPTY_BATTERY_SURCHARGE * (1 - self.battery)))

    @property
    def rests_when_covered(self) -> bool:
        """A second look at a cell that a peer is sensing is worth only what the peer may miss."""
        return self.from_flight and (bool(self._saving) or self._p_miss < self.bar)

    def payoffs(self, own_worth: float, other_worth: float) -> Payoffs:
        """Each vehicle that senses pays in full, and both gain its look.

        A look at the bar is worth its cost to the pair, who count it twice. So a look between one and two times the
        bar is good for the pair and bad for the one who takes it: a dilemma.
        """
        if not self.from_flight:
            return self.table
        bar = self.bar
        # A poorer look is rested, so the move is for the next one, which may begin within the round.
        own_worth, other_worth = (worth if worth > bar else 1.0 for worth in (own_worth, other_worth))
        cost = 2 * bar
        return Payoffs(own_worth + other_worth - cost, own_worth - cost, other_worth, 0.0)

    def rests(self, worth: float, was_sensing: bool, peers: Sequence[Peer]) -> bool:
        """Decide a slot's look. `peers` are those that are searching and have been heard lately."""
        if not self.from_flight:
            return False
        poor = worth < self.bar
        if self._saving:
            peers_on, size = sum(peer.sensing for peer in peers), len(peers) + 1
            self._worths.extend([worth, *(peer.worth for peer in peers)])
            owed = self._rests_owed + self._saving - (1 - (was_sensing + peers_on) / size)
            self._rests_owed = min(max(owed, -CATCH_UP_SLOTS), CATCH_UP_SLOTS)
            # One sensor stays on for anything worth seeing, if the others can save enough between them.
            is_last = not peers_on and self._saving * size <= len(peers)
            poor = poor or (not is_last and self._is_among_poorest(worth, self._saving))
        rest = poor and self._rests_in_a_row < MAX_RESTS_IN_A_ROW
        self._rests_in_a_row = self._rests_in_a_row + 1 if rest else 0
        return rest

    def _is_among_poorest(self, worth: float, saving: float) -> bool:
        """Among the fleet's recent looks. The share widens while the fleet is behind with its saving."""
        share = saving + self._rests_owed / CATCH_UP_SLOTS
        places = share * len(self._worths)
        if sum(other <= worth for other in self._worths) <= places:
            return True
        # Equal looks take turns, so a planner that values all alike gets a plain duty cycle.
        return self._rests_owed >= 0.5 and sum(other < worth for other in self._worths) < places
