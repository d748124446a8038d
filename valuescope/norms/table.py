"""Windows as the table that `norms.parquet`, the page and the metrics are all made from."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from valuescope.events import Dimension
from valuescope.norms import curves
from valuescope.norms.sums import BINS, Sums
from valuescope.norms.windows import VOTED, Window

FORMAT = 1
# Strong opinions with little agreement, which the paper finds the likeliest norms to change.
_WATCHED = (
    (pl.col("series") == VOTED)
    & (pl.col("ni").abs() >= 0.15)
    & (pl.col("ni_low") * pl.col("ni_high") > 0)
    & (pl.col("cr") <= 0.9 * pl.col("overall_cr"))
    & (pl.col("cr_high") < pl.col("overall_cr"))
).fill_null(False)


def tabulate(windows: Sequence[Window], dimensions: Sequence[Dimension]) -> pl.DataFrame:
    """A row per window, dimension and bin. Null stands for too little data."""
    if not windows:
        return tabulate([Window("", "", "", 0, 0, Sums.zero(len(dimensions)))], dimensions).clear()
    shape = len(windows), len(dimensions), BINS
    window, dimension, bin_ = (index.ravel() for index in np.indices(shape))
    heads = pl.DataFrame(
        [(each.community, each.series, each.span, each.start, each.end) for each in windows],
        ["community", "series", "window", "start", "end"],
        orient="row",
    )
    measures = curves.measure([each.sums for each in windows])
    return (
        heads[window]
        .with_columns(
            pl.Series("dimension", [each.name for each in dimensions])[dimension],
            pl.Series("bin", bin_, pl.Int8),
            pl.Series("level", [level for each in dimensions for level in each.levels])[dimension * BINS + bin_],
            *(pl.Series(k, np.broadcast_to(v, shape).ravel(), nan_to_null=True) for k, v in measures.items()),
        )
        .with_columns(
            pl.col("count", "comments").cast(pl.Int64),
            (pl.col("start", "end") * 1000).cast(pl.Datetime("ms", "UTC")),
            watch=_WATCHED,
        )
    )
