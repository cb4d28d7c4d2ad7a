"""KML's placemarks, from every folder. Links, styles and entities are never followed."""

from lxml import etree

from uav_search.errors import InputError
from uav_search.formats.areas.features import NAME_FIELDS, UNNAMED, MapFile, clean_name
from uav_search.formats.xml import kml_positions


def read_kml(root: etree._Element, found: MapFile) -> None:
    for placemark in root.iter("{*}Placemark"):
        if next(placemark.iterancestors("{*}Placemark"), None) is not None:
            raise InputError(f"line {placemark.sourceline}: a placemark is inside another; export the area again")
        polygons = [_rings(polygon) for polygon in placemark.iter("{*}Polygon")]
        loose = [ring for ring in placemark.iter("{*}LinearRing") if "Boundary" not in ring.getparent().tag]
        lines = [_positions(line) for line in placemark.iter("{*}LineString")]
        for track in placemark.iter("{*}Track"):
            lines.append([place.text.split() for place in track.iterfind("{*}coord") if (place.text or "").strip()])
        points = [point for marker in placemark.iter("{*}Point") for point in _positions(marker)]
        found.add_feature(_name(placemark), polygons + [[_positions(ring)] for ring in loose], lines, points)
    if not (found.regions or found.lines) and root.find(".//{*}NetworkLink") is not None:
        raise InputError("only links to its shapes, and links are not followed; save the polygon itself as KML")
    for tag, noun in (("NetworkLink", "link"), ("GroundOverlay", "picture")):
        found.passed_over += [f"the {noun} {_name(each) or UNNAMED!r}" for each in root.iter("{*}" + tag)]


def _name(placemark: etree._Element) -> str:
    """GIS tools often leave the name in the placemark's data fields."""
    fields = {data.get("name", "").lower(): data for data in placemark.iter("{*}SimpleData", "{*}Data")}
    in_fields = (fields[key].findtext("{*}value", fields[key].text) for key in NAME_FIELDS if key in fields)
    return clean_name(placemark.findtext("{*}name")) or next(filter(None, map(clean_name, in_fields)), "")


def _rings(polygon: etree._Element) -> list[list[list[str]]]:
    outlines = polygon.findall("{*}outerBoundaryIs/{*}LinearRing")
    if len(outlines) != 1:
        raise InputError(f"line {polygon.sourceline}: a polygon needs exactly one outer boundary; export it again")
    return [_positions(ring) for ring in outlines + polygon.findall("{*}innerBoundaryIs/{*}LinearRing")]


def _positions(geometry: etree._Element) -> list[list[str]]:
    positions = kml_positions(geometry.findtext("{*}coordinates"))
    if any(len(position) > 3 for position in positions):
        raise InputError(
            f"line {geometry.sourceline}: write each position as longitude,latitude or longitude,latitude,altitude, "
            "with decimal points, and put a space between positions"
        )
    return positions
