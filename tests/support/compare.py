"""Holding a worker's metrics against a replay's table."""

import math

import polars as pl

from valuescope.stream import metrics


def expected_gauges(norms):
    """The gauges that the last windows in `norms.parquet` imply."""
    last = norms.filter(pl.col("end") == pl.col("end").max().over("community", "series"), pl.col("window") != "all")
    found = {}
    for row in last.iter_rows(named=True):
        for gauge in metrics.GAUGES:
            if row["window"] in gauge.windows and row["series"] in gauge.series and row[gauge.column] is not None:
                labels = frozenset((name, str(row[name])) for name in gauge.labels)
                found.setdefault((metrics.PREFIX + gauge.name, labels), row[gauge.column])
    return found


def differences(samples, norms):
    """Gauges that are missing or differ by more than rounding, and those that a worker has and the table does not."""
    expected = expected_gauges(norms)
    names = {metrics.PREFIX + gauge.name for gauge in metrics.GAUGES}
    keys = expected.keys() | {key for key, value in samples.items() if key[0] in names and value != 0}
    pairs = {key: (samples.get(key, math.nan), expected.get(key, math.nan)) for key in keys}
    return {key: pair for key, pair in pairs.items() if not math.isclose(*pair, rel_tol=1e-12, abs_tol=1e-12)}
