"""The page as one file that loads nothing from the network."""

import base64
import hashlib
import heapq
import html
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import msgspec
from scipy.special import stdtrit

from valuescope.events import Dimension
from valuescope.norms.curves import FLAT_RISK, LEAST_COMMENTS

ASSETS = Path(__file__).parent / "assets"
SCRIPTS = ("vendor/chart.umd.min", "dom", "timeline", "charts", "alerts", "draft", "community", "compare", "page")
FREEDOM = range(1, 41)
MOST_DETAIL = 40_000_000  # bytes


class Report:
    """Headlines with their detail. Past `MOST_DETAIL`, the smallest communities keep only the headline."""

    def __init__(self) -> None:
        self.headlines: list[dict[str, Any]] = []
        self._detailed: list[tuple[int, int]] = []
        self._size = 0

    def add(self, headline: dict[str, Any], detail: dict[str, Any]) -> None:
        encoded = msgspec.json.encode(detail)
        heapq.heappush(self._detailed, (headline["comments"], len(self.headlines)))
        self.headlines.append(headline | {"detail": msgspec.Raw(encoded)})
        self._size += len(encoded)
        while self._size > MOST_DETAIL:
            self._size -= len(self.headlines[heapq.heappop(self._detailed)[1]].pop("detail"))


def data(dimensions: Sequence[Dimension], headlines: list[dict[str, Any]], bundle: str, **flags: Any) -> bytes:
    """The page's JSON. A headline holds its `detail`, unless the page is `live` and fetches that.

    `simulated` marks the data as such, and `playing` makes a live page refresh more often.
    """
    tests = 2 * len(dimensions) + 1  # round a date: each scale's writing and reward, and agreement
    return msgspec.json.encode(
        {
            "dimensions": dimensions,
            "communities": sorted(headlines, key=lambda each: (-each["comments"], each["name"])),
            "bundle": bundle,
            "least": LEAST_COMMENTS,
            "t": stdtrit(FREEDOM, 0.975).round(3).tolist(),
            "t_of_many": stdtrit(FREEDOM, 1 - FLAT_RISK / tests / 2).round(3).tolist(),
            **flags,
        }
    )


def render(json: bytes) -> bytes:
    before, after = _shell()
    return before + json.replace(b"<", b"\\u003c") + after  # so that no text can close the script element


@cache
def _shell() -> list[bytes]:
    script = "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        runbook=_runbook(),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data="\0",
    )
    return page.encode().split(b"\0")


def _runbook() -> str:
    """The runbook has only second-level headings and paragraphs of plain text."""
    blocks = _asset("runbook.md").strip().split("\n\n")[1:]
    return "".join(
        f'<h3 id="runbook-{block[3:]}">{block[3:]}</h3>' if block.startswith("## ") else f"<p>{html.escape(block)}</p>"
        for block in blocks
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")
