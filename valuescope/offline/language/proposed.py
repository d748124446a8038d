"""The table and the figure of `study dimensions`."""

from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from valuescope.files import replacing


def write(out: Path, rows: list[dict[str, Any]]) -> None:
    figure = Figure((7, 1.2 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(rows)), [row["share"] for row in rows])
    axes.set_yticks(range(len(rows)), ["{dimension}, {community}".format(**row) for row in rows], parse_math=False)
    axes.set(xlim=(0, 1), xlabel="Share of batches for which it was proposed")
    axes.invert_yaxis()
    with replacing(out / "dimensions.png") as draft:
        figure.savefig(draft, format="png")
    with replacing(out / "dimensions.parquet") as draft:
        pl.DataFrame(rows).write_parquet(draft)
