"""Assembles a page as one HTML document that needs no other file."""

import base64
import hashlib
from datetime import datetime, timezone
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup
from xstatic.pkg import leaflet

from uav_search.console.heat import chance
from uav_search.console.outcome import duration, percent, plural

_SHARED_SCRIPTS = ("dom.js", "scene.js", "heat.js", "ground.js", "map.js", "panels.js")


def live_page(tile_origin: str = "") -> str:
    return _page(
        "live",
        ("connection.js", "commands.js", "clue.js", "advice.js", "live.js"),
        f"'self' {tile_origin}",
        "'self'",
        {},
    )


def report_page(content: dict[str, Any]) -> str:
    return _page("report", ("replay.js",), "", "'none'", content)


def _page(kind: str, scripts: tuple[str, ...], images_from: str, data_from: str, content: dict[str, Any]) -> str:
    library = Path(leaflet.BASE_DIR)
    style = "\n".join(
        [(library / "leaflet.css").read_text("utf-8"), *map(_static, ("page.css", "map.css", f"{kind}.css"))]
    )
    library_script = (library / "leaflet.js").read_text("utf-8").partition("//# sourceMappingURL")[0]
    own_script = "\n".join(map(_static, (*_SHARED_SCRIPTS, *scripts)))
    # The browser runs these scripts and no others, and fetches from nowhere else.
    policy = (
        f"default-src 'none'; script-src {_digest(library_script)} {_digest(own_script)}; style-src {_digest(style)}; "
        f"img-src data: {images_from}; connect-src {data_from}; base-uri 'none'; form-action 'none'"
    )
    templates = Environment(
        loader=FunctionLoader(_static), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(percent=percent, chance=chance, plural=plural, duration=duration, utc=_utc)
    code = {"style": Markup(style), "scripts": [Markup(library_script), Markup(own_script)]}
    return templates.get_template(f"{kind}.html").render(content, policy=policy, **code)


def _utc(unix_s: float) -> datetime:
    # A wild clock must not cost the debrief.
    return datetime.fromtimestamp(int(min(max(0.0, unix_s), 2.0**37)), timezone.utc)


def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
