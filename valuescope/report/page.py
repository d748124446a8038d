"""The page as one file that loads nothing from the network."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

import msgspec

from valuescope.events import Dimension

ASSETS = Path(__file__).parent / "assets"


def data(dimensions: Sequence[Dimension], views: list[dict[str, Any]], bundle: str, **flags: Any) -> bytes:
    """The page's JSON. Flags: `simulated` marks the data as such; with `playing` the page polls `data.json`."""
    views = sorted(views, key=lambda view: -view["counts"].get("scored", 0))
    return msgspec.json.encode({"dimensions": dimensions, "communities": views, "bundle": bundle, **flags})


def render(json: bytes) -> bytes:
    script = "\n".join(_asset(name) for name in ("vendor/chart.umd.min.js", "charts.js", "page.js"))
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.decode().replace("<", "\\u003c"),  # so that no name can close the script element
    )
    return page.encode()


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")
