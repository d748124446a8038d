"""What the page shows of one community, as plain data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from valuescope.events import Dimension
from valuescope.norms import words
from valuescope.norms.alerts import message
from valuescope.norms.community import Community
from valuescope.norms.sums import BINS
from valuescope.norms.windows import ALL, PREDICTED, VOTED

PERIODS = (ALL, "28d", "week", "day")
TREND_POINTS = 400
WEEKLY_FROM = 21  # days of history, below which trends are daily
_PER_BIN = ("count", "share", "ni", "ni_low", "ni_high", "cr", "cr_low", "cr_high")
_PER_CURVE = ("comments", "by_thread", "normness", "pmr", "pmr_low", "pmr_high", "prd", "prd_low", "prd_high")


def community_view(
    community: Community, latest: pl.DataFrame, history: pl.DataFrame | None, counts: Mapping[str, int], page: str
) -> dict[str, Any]:
    """`latest` tabulates the windows as they stand, and `history` the day and week windows in time order."""
    name, dimensions = community.name, community.dimensions
    watched = latest.filter("watch", window="28d").select("level", "dimension", "ni")
    return {
        "name": name,
        "label": words.label(name),
        "counts": dict(sorted(counts.items())),
        "periods": {span: _period(name, dimensions, latest.filter(window=span)) for span in PERIODS},
        "trend": None if history is None else _trend(history, len(dimensions)),
        "alerts": [message.record(incident, page) for incident in community.watch.incidents],
        "learning": words.learning(community.watch.days_to_learn),
        "watch_list": [
            f"{level.capitalize()} comments ({dimension}) are {'rewarded' if ni > 0 else 'punished'}."
            for level, dimension, ni in watched.rows()
        ],
        "notes": list(community.notes),
    }


def _period(name: str, dimensions: Sequence[Dimension], table: pl.DataFrame) -> dict[str, Any]:
    period: dict[str, Any] = {PREDICTED: [], VOTED: []}
    for series in (PREDICTED, VOTED):
        rows = table.filter(series=series).with_columns(pl.col(pl.Float64).round(4)).to_dict(as_series=False)
        for at in range(0, len(rows["bin"]), BINS):
            bins = {key: rows[key][at : at + BINS] for key in _PER_BIN}
            period[series].append(bins | {key: rows[key][at] for key in _PER_CURVE})
            period[f"{series}_span"] = [int(rows[edge][0].timestamp()) for edge in ("start", "end")]
    preferences = []
    for dimension, curve in zip(dimensions, period[VOTED], strict=False):
        curve["measurable"] = sum(value is not None for value in curve["ni"]) > 1
        if curve["pmr"] is not None:
            preferences.append(words.favoured(dimension, curve["ni"]))
            curve["favours"] = preferences[-1][1]
    measurable = any(curve["measurable"] for curve in period[VOTED])
    return period | {"sentence": words.rewards(name, preferences, measurable)}


def _trend(history: pl.DataFrame, dimensions: int) -> dict[str, Any]:
    measured = history.filter(pl.col("normness").is_not_null(), window="day", series=PREDICTED)["end"].n_unique()
    span = "day" if 1 < measured < WEEKLY_FROM else "week"

    def lines(series: str, **columns: tuple[str, int]) -> dict[str, list]:
        rows = history.filter(window=span, series=series)
        size = dimensions * BINS
        windows = len(rows) // size
        kept = np.arange(windows - 1, -1, -max(1, math.ceil(windows / TREND_POINTS)))[::-1]
        found = {"time": (rows["end"].dt.epoch("s").to_numpy()[kept * size] - 1).tolist()}
        for key, (column, place) in columns.items():  # NaN becomes null in JSON
            found[key] = rows[column].to_numpy().reshape(windows, dimensions, BINS)[kept, :, place].T.round(3).tolist()
        return found

    return {
        "span": span,
        "writing": lines(PREDICTED, value=("normness", 0), low=("normness_low", 0), high=("normness_high", 0)),
        "reward": lines(VOTED, first=("ni", 0), last=("ni", BINS - 1)),
        "agreement": lines(VOTED, value=("overall_cr", 0), low=("overall_cr_low", 0), high=("overall_cr_high", 0)),
    }
