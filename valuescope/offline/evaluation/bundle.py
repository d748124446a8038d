"""Everything that `evaluate` measures of a bundle's normness."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from valuescope.events import Dimension
from valuescope.offline.evaluation import accuracy, gaps
from valuescope.offline.training import labels


def evaluate(
    score: Callable[[Sequence[str]], pl.DataFrame],
    dimensions: list[Dimension],
    paths: Sequence[Path],
    most: int,
    peers: dict[str, accuracy.Score],
) -> dict[str, Any]:
    sets = [(path, labels.read([path], dimensions)) for path in paths]
    scored = cache(score)

    def ours(texts: list[str], name: str) -> np.ndarray:
        return scored(tuple(texts))[name].to_numpy()

    scorers = {accuracy.OURS: ours, accuracy.LENGTH: lambda texts, _: np.array([*map(len, texts)]), **peers}
    rows = []
    for path, labelled in sets:
        known = [dimension for dimension in labelled.dimensions if dimension in dimensions]
        # `label` marks no rows, and training held out by the same rule.
        chosen = labelled.split()[1] if path.is_dir() else accuracy.held_out(labelled, most)
        found = accuracy.measure(labels.Labels(known, chosen.ratings, chosen.pairs), scorers)
        rows += [{"set": path.name.removesuffix(".gz").removesuffix(".jsonl")} | row for row in found]
    return {"accuracy": rows, "gaps": list(gaps.measure(ours, [dimension.name for dimension in dimensions]))}
