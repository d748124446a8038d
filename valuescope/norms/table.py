"""Windows as the table that `norms.parquet`, the page and the metrics are all made from."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from valuescope.events import Dimension
from valuescope.norms import curves
from valuescope.norms.sums import BINS, Sums
from valuescope.norms.windows import VOTED, Window

FORMAT = 1
_TIME = pl.Datetime("ms", "UTC")


def tabulate(windows: Sequence[Window], dimensions: Sequence[Dimension]) -> pl.DataFrame:
    """A row per window, dimension and bin. Null stands for too little data."""
    if not windows:
        return tabulate([Window("", "", "", 0, 0, Sums.zero(len(dimensions)))], dimensions).clear()
    shape = len(windows), len(dimensions), BINS
    window, dimension, bin_ = (index.ravel() for index in np.indices(shape))
    measures = curves.measure([each.sums for each in windows])
    measures |= {name: measures[name].astype(np.int64) for name in ("count", "comments")}
    voted = np.array([each.series == VOTED for each in windows])[:, None, None]
    heads = {
        "community": pl.Series([each.community for each in windows]),
        "series": pl.Series([each.series for each in windows]),
        "window": pl.Series([each.span for each in windows]),
        "start": pl.Series([each.start * 1000 for each in windows], dtype=_TIME),
        "end": pl.Series([each.end * 1000 for each in windows], dtype=_TIME),
    }
    return pl.DataFrame(
        {
            **pl.DataFrame(heads)[window].to_dict(),
            "dimension": pl.Series([each.name for each in dimensions])[dimension],
            "bin": bin_.astype(np.int8),
            "level": pl.Series([level for each in dimensions for level in each.levels])[dimension * BINS + bin_],
            **{name: np.broadcast_to(values, shape).ravel() for name, values in measures.items()},
            "watch": (voted & _divided(measures)).ravel(),
        },
        nan_to_null=True,
    )


def _divided(measures: dict[str, np.ndarray]) -> np.ndarray:
    """Strong opinions with little agreement. The paper expects these to change; docs/studies.md does not find that."""
    strong = (np.abs(measures["ni"]) >= 0.15) & (measures["ni_low"] * measures["ni_high"] > 0)
    return strong & (measures["cr"] <= 0.9 * measures["overall_cr"]) & (measures["cr_high"] < measures["overall_cr"])
