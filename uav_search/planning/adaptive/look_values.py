"""What each planned look is worth, so that the negotiator can rest the sensor on the poor ones."""

from uav_search.planning.adaptive.peers import Peers
from uav_search.planning.adaptive.posterior import TargetPosterior, UnseenTargets

_KEEPING_TRACK = 2.0  # a look near a followed target also keeps it from being lost, the more so the sharper the belief


def look_values(belief: UnseenTargets, peers: Peers, cells: list[int], p_detect: float) -> list[float]:
    """Per look, its chance of a target that no peer will see, over the mean of that chance where the target is."""
    presence = belief.presence(cells[0])
    ordinary = float((presence**2).sum() / presence.sum())
    first = float(presence.flat[cells[0]])
    left = peers.discount(presence, p_detect).ravel()
    values = []
    for cell in cells:
        values.append(float(left[cell]) / ordinary)
        left[cell] *= 1 - p_detect
    if isinstance(belief, TargetPosterior) and belief.tracked > 0.5:
        # A peer one cell away may well see the same group.
        track = belief.track
        shared = float((track.weights - track.missed_by(peers.next_cells(), p_detect)) @ track.in_cell(cells[0]))
        values[0] = max(first - shared, 0) / ordinary * (1 + _KEEPING_TRACK * ordinary)
    return values
