"""How the search stands over all its sorties, read from the belief for the pages."""

from msgspec import Struct

from uav_search.belief.belief import Belief
from uav_search.belief.results import NextPlace, next_places, segment_results
from uav_search.console.heat import HeatMap, HeatPacker
from uav_search.geo.coordinates import grid_reference
from uav_search.geo.rings import Interior
from uav_search.mission.mission import Mission


class Totals(Struct):
    looked_at: float = 0.0
    remaining: float = 1.0
    outside: float = 0.0


class SegmentRow(Struct):
    index: int | None  # in the mission's segments; None for the whole area
    name: str
    hectares: float
    start_probability: float
    pod: float
    remaining: float
    middle: tuple[float, float]


class Place(Struct):
    letter: str
    point: tuple[float, float]
    side_m: float
    chance: float
    reference: str
    wgs84: tuple[float, float]
    segment: str


class Advice(Struct):
    places: list[Place]
    segments: list[SegmentRow]  # the one with the most left comes first


class Assessment(Struct):
    totals: Totals
    heat: dict[str, HeatMap]
    advice: Advice | None


def assess(belief: Belief, mission: Mission, time_s: float, max_pixels: int, advise: bool = True) -> Assessment:
    packer = HeatPacker(belief.area, belief.lattice.pixel_m, mission.area.cell_size_m, max_pixels)
    shares = belief.shares(time_s)
    totals = Totals(*(round(share, 4) for share in (belief.looked_at(), shares.remaining, shares.outside)))
    heat = {"remaining": packer.probability(belief.unseen(time_s)), "searched": packer.detection(belief.pod())}
    return Assessment(totals, heat, _advice(belief, mission, time_s) if advise else None)


def _advice(belief: Belief, mission: Mission, time_s: float) -> Advice:
    rows = [
        SegmentRow(
            index if mission.area.segments else None,
            result.name,
            round(result.area_m2 / 1e4, 1),
            round(result.start_probability, 4),
            round(result.pod, 4),
            round(result.remaining, 4),
            result.middle_m,
        )
        for index, result in enumerate(segment_results(belief, mission, time_s))
    ]
    # Where segments overlap, the smaller says more.
    smallest_first = sorted(zip(rows, mission.area.segments, strict=False), key=lambda pair: pair[0].hectares)
    outlines = [(segment.name, Interior(segment.rings(mission.site.frame))) for _, segment in smallest_first]

    def place(letter: str, best: NextPlace) -> Place:
        point = round(best.east_m, 1), round(best.north_m, 1)
        latitude_deg, longitude_deg = mission.site.frame.to_wgs84(*point)
        reference = grid_reference(latitude_deg, longitude_deg, mission.coordinates)
        segment = next((name for name, outline in outlines if outline.contains(point)), "")
        position = round(latitude_deg, 6), round(longitude_deg, 6)
        return Place(letter, point, round(best.side_m), round(best.chance, 4), reference, position, segment)

    places = list(map(place, "ABCDE", next_places(belief, mission, time_s)))
    return Advice(places, sorted(rows, key=lambda row: -row.remaining))
