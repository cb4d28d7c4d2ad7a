"""Small map files, drawn in metres about a point, and a way to run `uav-search plan` on them."""

import contextlib
import io
import json
import math

import numpy as np
from pyproj import Geod, Transformer

from uav_search.cli import main

GEOD = Geod(ellps="WGS84")
ORIGIN = (46.63, 10.55)


def lon_lat(point, origin=ORIGIN):
    """By a geodesic from the origin, so that the tests do not lean on the product's map frame."""
    bearing_deg = math.degrees(math.atan2(*point))
    return list(GEOD.fwd(origin[1], origin[0], bearing_deg, math.hypot(*point))[:2])


def metres(latitude_deg, longitude_deg, origin=ORIGIN):
    bearing_deg, _, distance_m = GEOD.inv(origin[1], origin[0], longitude_deg, latitude_deg)
    return distance_m * math.sin(math.radians(bearing_deg)), distance_m * math.cos(math.radians(bearing_deg))


def typed(point, origin=ORIGIN):
    return "{1:.8f},{0:.8f}".format(*lon_lat(point, origin))


def box(west, south, east, north):
    return [(west, south), (east, south), (east, north), (west, north)]


def star(rng, centre, radius, corners, dip=0.4):
    """A random polygon that cannot cross itself."""
    angles = (np.arange(corners) + rng.uniform(0, 0.8, corners)) * math.tau / corners
    radii = radius * rng.uniform(dip, 1, corners)
    return [(centre[0] + r * math.cos(a), centre[1] + r * math.sin(a)) for a, r in zip(angles, radii, strict=True)]


def polygon(name, *rings, origin=ORIGIN):
    coordinates = [[lon_lat(point, origin) for point in [*ring, ring[0]]] for ring in rings]
    return feature(name, "Polygon", coordinates)


def marker(name, point):
    return feature(name, "Point", lon_lat(point))


def feature(name, kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"title": name, **properties}, "geometry": geometry}


def write_geojson(path, *features, **members):
    document = {"type": "FeatureCollection", "features": features, **members}
    path.write_text(json.dumps(document, ensure_ascii=False, indent=1), encoding="utf-8")
    return path


def write_geotiff(path, value_at, *, pixel_m=10.0, half_m=600.0, origin=ORIGIN, crs="EPSG:32632", **profile):
    """A square about the origin whose pixels hold `value_at(east, north)`."""
    import rasterio

    to_crs = Transformer.from_crs(4326, crs, always_xy=True)
    x, y = to_crs.transform(origin[1], origin[0])
    count = round(2 * half_m / pixel_m)
    step = pixel_m / (111_000 if crs == "EPSG:4326" else 1)
    offsets = (np.arange(count) + 0.5 - count / 2) * step
    longitudes, latitudes = to_crs.transform(*np.meshgrid(x + offsets, y - offsets), direction="INVERSE")
    bearings, _, distances = GEOD.inv(*np.broadcast_arrays(origin[1], origin[0], longitudes, latitudes))
    east, north = distances * np.sin(np.radians(bearings)), distances * np.cos(np.radians(bearings))
    transform = rasterio.Affine(step, 0, x - count / 2 * step, 0, -step, y + count / 2 * step)
    units, scale = profile.pop("units", None), profile.pop("scale", 1.0)
    profile = {"dtype": "float32", "count": 1, **profile}
    with rasterio.open(path, "w", "GTiff", count, count, crs=crs, transform=transform, **profile) as file:
        file.write(np.broadcast_to(value_at(east, north), east.shape).astype(profile["dtype"]), 1)
        file.scales = (scale,) * profile["count"]
        if units:
            file.units = (units,)
    return path


def run_command(*words):
    """The exit status, standard output and standard error."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        try:
            status = main([str(word) for word in words])
        except SystemExit as refusal:
            status = refusal.code
    return status, out.getvalue(), err.getvalue()


def plan(area, *options):
    status, out, err = run_command("plan", "--area", area, "--json", *options)
    assert status == 0, err
    return json.loads(out)


def refusal(area, *options):
    status, _, err = run_command("plan", "--area", area, "--json", *options)
    assert status == 2
    return err


def planned(area, *options):
    """The mission, through its file but without the time that drawing the preview takes."""
    import argparse

    from uav_search.cli.plan import add_arguments
    from uav_search.formats.areas import read_maps
    from uav_search.formats.mission_file import dump_mission, load_mission
    from uav_search.preparation.draft import draft_mission
    from uav_search.preparation.options import build_request

    parser = argparse.ArgumentParser()
    add_arguments(parser)
    arguments = parser.parse_args([str(word) for word in ("--area", area, *options)])
    text = dump_mission(draft_mission(build_request(arguments, read_maps(arguments.area))).mission)
    area.with_suffix(".yaml").write_text(text, encoding="utf-8")
    return load_mission(area.with_suffix(".yaml"))


def drawn(site, point, origin=ORIGIN):
    """A point of a mission's map frame, in the metres that the test drew in."""
    return metres(*site.frame.to_wgs84(*point), origin)


def mapped(site, point, origin=ORIGIN):
    return site.frame.to_map(*lon_lat(point, origin)[::-1])
