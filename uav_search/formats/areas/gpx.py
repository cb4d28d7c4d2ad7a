"""GPX, as ground teams' receivers take and record it. A track or route that comes back to its start is an outline."""

from lxml import etree

from uav_search.formats.areas.features import MapFile


def read_gpx(root: etree._Element, found: MapFile) -> None:
    for track in root.iterfind("{*}trk"):
        parts = [_positions(part, "trkpt") for part in track.iterfind("{*}trkseg")]
        found.add_feature(track.findtext("{*}name"), [], parts, [])
    for route in root.iterfind("{*}rte"):
        found.add_feature(route.findtext("{*}name"), [], [_positions(route, "rtept")], [])
    for waypoint in root.iterfind("{*}wpt"):
        found.add_feature(waypoint.findtext("{*}name"), [], [], [(waypoint.get("lon"), waypoint.get("lat"))])


def _positions(parent: etree._Element, tag: str) -> list[tuple[str, str]]:
    """Without those that were logged with no fix."""
    positions = ((point.get("lon", ""), point.get("lat", "")) for point in parent.iterfind("{*}" + tag))
    return [position for position in positions if all(map(str.strip, position))]
