"""Draws the planned mission as a map, with no map tiles and no network."""

import io
import textwrap
import warnings
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LightSource, LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import ScaledTranslation
from shapely import GeometryCollection, MultiPoint, Polygon
from shapely.geometry.base import BaseGeometry

from uav_search.belief.belief import Belief
from uav_search.belief.lattice import cell_lattice
from uav_search.belief.lost_person import RING_SHARES
from uav_search.belief.scenarios import PARTICLES
from uav_search.geo.rings import Point
from uav_search.geo.shapes import cells_shape, rings_of
from uav_search.mission.cover import read_canopy
from uav_search.mission.mission import Mission
from uav_search.mission.site import Site
from uav_search.preparation.draft import Draft
from uav_search.preparation.prospects import search_s
from uav_search.preparation.route import Route
from uav_search.preparation.summary import heights_text

# Okabe and Ito's colours, which stay apart with colour blindness.
BLUE, SKY, RED, ORANGE, GREEN, PURPLE, INK = "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#8b3a8f", "#222222"
CONTOUR = "#6b5233"
PRIOR_COLOURS = LinearSegmentedColormap.from_list("prior", ["#eaf4fb", SKY, BLUE])
HALO = [withStroke(linewidth=2.5, foreground="white")]
MAX_RULED_CELLS = 120  # along a side; finer lines would hide the map
MAX_LABELLED_ZONES = 20
DRAWN_PARTICLES = 500
LANDMARK_STYLES = {
    "trail": (CONTOUR, "--"),
    "road": (INK, "-"),
    "stream": (BLUE, "-."),
    "water": (BLUE, "-"),
    "cliff": (RED, "-"),
    "line": (INK, ":"),
}


def draw_preview(draft: Draft, routes: list[Route]) -> bytes:
    """A PNG."""
    site = draft.mission.site
    subject = draft.mission.prior.subject
    clues = MultiPoint(
        [(clue.east_m, clue.north_m) for clue in site.clues] + ([site.locate(subject.place)] if subject else [])
    )
    west_m, south_m, east_m, north_m = GeometryCollection([Polygon(site.fence), draft.chart.area, clues]).bounds
    rim_m = 0.05 * max(east_m - west_m, north_m - south_m)
    aspect = (north_m - south_m + 2 * rim_m) / (east_m - west_m + 2 * rim_m)
    # Names are the user's text: `$` is not mathematics, and a glyph that the font lacks is no cause for alarm.
    with (
        matplotlib.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(10, 1.7 + float(np.clip(8.2 * aspect, 3, 10))), dpi=150)
        axes = figure.add_subplot(aspect="equal", facecolor="#f6f5f1")
        _draw_terrain(axes, site)
        legend = _draw_cells(axes, draft) + _draw_limits(axes, draft)
        for route, colour in zip(routes, cycle((ORANGE, GREEN, PURPLE, RED))):
            east, north, _ = np.array(route.waypoints).T
            label = f"route of {route.vehicle}" + f", battery {route.battery}" * (route.battery > 1)
            legend += axes.plot(east, north, color=colour, lw=1.3, label=label, zorder=5)
        legend += _draw_landmarks(axes, site) + _draw_places(axes, site) + _draw_target(axes, draft.mission)
        axes.set(xlim=(west_m - rim_m, east_m + rim_m), ylim=(south_m - rim_m, north_m + rim_m))
        axes.set(
            xlabel=f"metres east of {site.frame.latitude_deg:.5f}, {site.frame.longitude_deg:.5f}",
            ylabel="metres north",
        )
        axes.set_title(_title(draft), loc="left", fontsize=11)
        # Anchored to the axes, whose place depends on the area's shape.
        below = axes.transAxes + ScaledTranslation(0, -0.5, figure.dpi_scale_trans)
        axes.legend(
            handles=legend, loc="upper center", ncol=4, frameon=False, bbox_to_anchor=(0.5, 0), bbox_transform=below
        )
        picture = io.BytesIO()
        figure.savefig(picture, format="png", bbox_inches="tight", pad_inches=0.15)
    return picture.getvalue()


def _title(draft: Draft) -> str:
    area_m2 = draft.chart.area.area
    size = f"{area_m2 / 1e6:,.1f} km²" if area_m2 >= 1e6 else f"{area_m2 / 1e4:.3g} ha"
    return (
        f"{textwrap.shorten(draft.mission.name, 80)}\n{size}  ·  {draft.cells.open.sum():,} cells of "
        f"{draft.cells.size_m:g} m  ·  {heights_text(*draft.heights_above_ground_m)}"
    )


def _draw_terrain(axes: Axes, site: Site) -> None:
    if (survey := site.survey) is None:
        return
    heights_m = np.ma.masked_invalid(survey.posts_up_m + site.frame.altitude_amsl_m)
    east_m, north_m = survey.posts_m
    # The light source takes the first row to be north.
    shade = LightSource().hillshade(survey.without_gaps().posts_up_m[::-1], dx=survey.spacing_m, dy=survey.spacing_m)
    extent = east_m[0], east_m[-1], north_m[0], north_m[-1]
    axes.imshow(shade, cmap="gray", extent=extent, alpha=0.18, interpolation="bilinear")
    if np.ptp(heights_m) >= 1:
        contours = axes.contour(east_m, north_m, heights_m, levels=12, colors=CONTOUR, linewidths=0.6, zorder=3)
        axes.clabel(contours, fmt="%g m", fontsize=7)


def _draw_cells(axes: Axes, draft: Draft) -> list[Artist]:
    cells, prior = draft.cells, draft.mission.site.prior
    rows, cols = cells.open.shape
    width_m, height_m = cols * cells.size_m, rows * cells.size_m
    searched = _patch(cells_shape(cells.searched, cells.size_m), fc=SKY, ec="none", alpha=0.45 if prior is None else 0)
    axes.add_patch(searched)
    legend: list[Artist] = [Patch(fc=SKY, alpha=0.45, label="searched cells")]
    if prior is not None:
        relative = np.ma.masked_where(~cells.searched, prior * cells.searched.sum())
        extent = 0, width_m, 0, height_m
        # A lost person's prior is so peaked that an even scale would show only the planning point.
        is_peaked = draft.mission.prior.subject and np.ptp(relative)
        scale = (
            LogNorm(max(float(np.quantile(relative.compressed(), 0.1)), 0.01), clip=True)
            if is_peaked
            else Normalize(vmin=0)
        )
        image = axes.imshow(relative, PRIOR_COLOURS, scale, origin="lower", extent=extent, alpha=0.8)
        image.set_interpolation("nearest")
        bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.02, 0.05, 0.02, 0.6)), format="%g")
        bar.set_label("prior, times the average")
        bar.minorticks_off()
    if cells.transit.any():
        transit = _patch(cells_shape(cells.transit, cells.size_m), fc="#bbbbbb", ec="none", label="cells on the way")
        legend.append(axes.add_patch(transit))
    if max(rows, cols) <= MAX_RULED_CELLS:
        upright = [[(at_m, 0), (at_m, height_m)] for at_m in np.arange(cols + 1) * cells.size_m]
        level = [[(0, at_m), (width_m, at_m)] for at_m in np.arange(rows + 1) * cells.size_m]
        rules = LineCollection(upright + level, colors="white", linewidths=0.7)
        axes.add_collection(rules).set_clip_path(searched)
    return legend


def _draw_limits(axes: Axes, draft: Draft) -> list[Artist]:
    site = draft.mission.site
    legend: list[Artist] = [
        axes.add_patch(_patch(draft.chart.area, fc="none", ec=BLUE, lw=1.6, label="area", zorder=4)),
        axes.add_patch(_patch(Polygon(site.fence), fc="none", ec=INK, lw=1.2, ls="--", label="fence", zorder=4)),
    ]
    zones = [Polygon(ring) for ring in site.no_fly]
    patches = [_patch(zone, fc=RED + "30", ec=RED, hatch="///", label="no-fly", zorder=4) for zone in zones]
    for patch, zone, settings in zip(patches, zones, site.area.no_fly, strict=True):
        axes.add_patch(patch)
        shown = zone.intersection(Polygon(site.fence).envelope)
        if len(zones) <= MAX_LABELLED_ZONES and shown:
            _label(axes, shown.representative_point().coords[0], settings.name, RED, rise=0)
    return legend + patches[:1]


def _draw_landmarks(axes: Axes, site: Site) -> list[Artist]:
    legend: list[Artist] = []
    for kind, (colour, dashes) in LANDMARK_STYLES.items():
        if lines := [each.on_map(site.frame) for each in site.area.landmarks if each.kind == kind]:
            drawn = LineCollection(lines, colors=colour, linestyles=dashes, linewidths=1.1, label=kind, zorder=4)
            legend.append(axes.add_collection(drawn))
    if (cover := site.area.cover) and min((canopy := read_canopy(cover.canopy_tenths)).shape) > 1:
        east_m, north_m = (
            edge_m + (np.arange(count) + 0.5) * cover.spacing_m
            for edge_m, count in zip((cover.west_m, cover.south_m), canopy.shape[::-1], strict=True)
        )
        axes.contourf(east_m, north_m, canopy, [0.25, 1], colors=GREEN, alpha=0.2, zorder=2)
        legend.append(Patch(fc=GREEN, alpha=0.2, label="cover"))
    return legend


def _draw_target(axes: Axes, mission: Mission) -> list[Artist]:
    """A lost person's rings, or where something adrift may be at the start and after each of two batteries."""
    legend: list[Artist] = []
    if subject := mission.prior.subject:
        at = mission.site.locate(subject.place)
        legend += axes.plot(*at, "*", color=PURPLE, mec="white", ms=16, label="planning point", zorder=6)
        # The outer rings are mostly beyond the area, so they get a map of their own.
        overview = axes.inset_axes((1.02, 0.76, 0.24, 0.24), aspect="equal", xticks=[], yticks=[], zorder=8)
        overview.add_patch(_patch(Polygon(mission.site.fence), fc=SKY, ec="none"))
        for share, ring_m in zip(RING_SHARES, subject.rings_m, strict=True):
            for each in (axes, overview):
                each.add_patch(Circle(at, ring_m, fc="none", ec=PURPLE, lw=1, zorder=6))
            _label(axes, (at[0] + 0.71 * ring_m, at[1] - 0.71 * ring_m), f"{share:.0%}", PURPLE, rise=0)
        overview.autoscale_view()
        overview.set_xlabel(f"25 to 95% rings, to {subject.rings_m[-1] / 1000:.1f} km", fontsize=7, path_effects=HALO)
    if any(known.drifts for known in mission.prior.last_known):
        belief = Belief(mission, 0.0)
        for batteries, colour in enumerate((PURPLE, ORANGE, RED)):
            time_s = batteries * search_s(mission)
            places_m = belief.particles(time_s, cell_lattice(mission.site.grid)).positions_m
            east_m, north_m = places_m[-PARTICLES:][:: PARTICLES // DRAWN_PARTICLES].T
            label = f"target after {time_s / 60:.0f} min" if batteries else "target at the start"
            legend += axes.plot(east_m, north_m, ".", color=colour, ms=2, label=label, zorder=5)
    return legend


def _draw_places(axes: Axes, site: Site) -> list[Artist]:
    east_m, north_m = np.array(list(site.launch_points.values())).T
    legend: list[Artist] = [*axes.plot(east_m, north_m, "^", color=GREEN, mec="white", ms=10, label="launch", zorder=6)]
    # Launch points a few steps apart would print their names on top of each other.
    span_m = np.ptp(np.array(site.fence), axis=0).max()
    groups: dict[Point, list[str]] = {}
    for name, point in site.launch_points.items():
        near = next((other for other in groups if np.hypot(*np.subtract(other, point)) < span_m / 15), point)
        groups.setdefault(near, []).append(name)
    for point, names in groups.items():
        _label(axes, point, ", ".join(names), GREEN, rise=-14)
    for clue in site.clues:
        at = clue.east_m, clue.north_m
        axes.add_patch(Circle(at, clue.radius_m, fc="none", ec=PURPLE, ls=":", lw=1.5, zorder=6))
        legend += axes.plot(*at, "*", color=PURPLE, mec="white", ms=16, label="last known position", zorder=6)
    return legend


def _label(axes: Axes, point: Point, text: str, colour: str, rise: float) -> None:
    style = {"color": colour, "weight": "bold", "ha": "center", "va": "center", "path_effects": HALO, "zorder": 7}
    axes.annotate(text[:40], point, (0, rise), textcoords="offset points", **style)  # type: ignore[arg-type]


def _patch(shape: BaseGeometry, **style: object) -> PathPatch:
    paths = [Path([*ring, ring[0]], closed=True) for ring in rings_of(shape)]
    return PathPatch(Path.make_compound_path(*paths), **style)
