"""Texts to distil on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.models.tokens import CHARACTERS_PER_TOKEN
from valuescope.offline.training.labels import MAX_TOKENS, cleaned, read_table
from valuescope.sources.dump import Dump


def read(tables: Sequence[Path], dump: Dump | None, per_community: int) -> pl.DataFrame | None:
    """The rows of tables with a `text` column, and the text of up to `per_community` comments of each community."""
    parts = [read_table(path) for path in tables]
    for path, part in zip(tables, parts, strict=True):
        if "text" not in part:
            raise ValuescopeError(f"{path} has no column `text`; give dump files with --comments")
    if dump:
        random, kept = np.random.default_rng(0), pl.DataFrame()
        for batch in dump.in_input_order(200_000):
            drawn = batch.select("community", "text", draw=random.random(len(batch))).drop_nulls()
            kept = pl.concat([kept, drawn]).filter(pl.col("draw").rank().over("community") <= per_community)
        parts.append(kept.select("text"))
    if not parts:
        return None
    rows = pl.concat(parts, how="diagonal_relaxed").drop_nulls("text")
    if not len(rows):
        raise ValuescopeError("there are no texts to distil on")
    return rows.with_columns(cleaned(rows["text"]).str.head(MAX_TOKENS * CHARACTERS_PER_TOKEN))
