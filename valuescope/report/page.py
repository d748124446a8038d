"""The page as one file that loads nothing from the network."""

import base64
import hashlib
import html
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
    script = "\n".join(_asset(name) for name in ("vendor/chart.umd.min.js", "charts.js", "alerts.js", "page.js"))
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        runbook=_runbook(),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.decode().replace("<", "\\u003c"),  # so that no name can close the script element
    )
    return page.encode()


def _runbook() -> str:
    """The runbook has only second-level headings and paragraphs of plain text."""
    blocks = _asset("runbook.md").strip().split("\n\n")[1:]
    return "".join(
        f'<h4 id="runbook-{block[3:]}">{block[3:]}</h4>' if block.startswith("## ") else f"<p>{html.escape(block)}</p>"
        for block in blocks
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")
