"""Whether rewrites move normness as they were asked to."""

from typing import Any

import polars as pl

from valuescope.norms.sums import bin_of


def measure(distilled: pl.DataFrame) -> list[dict[str, Any]]:
    """A row for each dimension, then one for `all`.

    `moved` is the share of rewrites that went from their original towards the level asked for, leaving out those
    asked for at the original's own level. Regression to the mean lifts that above a half even for text that ignores
    the request. So `ordered` is the share of pairs of one comment's rewrites in which the higher level scores higher,
    with ties as halves, and is a half for such text.
    """
    asked = (pl.col("level") - pl.Series(bin_of(distilled["original_normness"].to_numpy()) + 1)).sign()
    change = (pl.col("normness") - pl.col("original_normness")).sign()
    moves = distilled.select("dimension", hit=pl.when(asked != 0).then(asked == change)).drop_nulls()
    pairs = distilled.join(distilled, ["community", "id", "dimension"]).filter(pl.col("level") < pl.col("level_right"))
    orders = pairs.select("dimension", hit=((pl.col("normness_right") - pl.col("normness")).sign() + 1) / 2)
    rows = []
    for name in [*distilled["dimension"].unique(maintain_order=True), None]:
        moved, ordered = ((table.filter(dimension=name) if name else table)["hit"] for table in (moves, orders))
        shares = {"rewrites": len(moved), "moved": moved.mean(), "pairs": len(ordered), "ordered": ordered.mean()}
        rows.append({"dimension": name or "all", **shares})
    return rows
