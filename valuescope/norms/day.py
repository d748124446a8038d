"""One community's scored comments of one UTC day, as arrays."""

import zlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from valuescope.events import DAY
from valuescope.norms.sums import GROUPS, Sums


class Day:
    """Rows are sorted by time and id, so every sum is the same whatever order they arrived in."""

    def __init__(self, number: int, comments: pl.DataFrame, dimensions: Sequence[str]) -> None:
        self.number = number
        self.start, self.end = number * DAY, (number + 1) * DAY
        self.comments = comments.filter(pl.col("skip").is_null()).sort("created_utc", "id")
        self.time = self.comments["created_utc"].to_numpy()
        self.normness = np.array([self.column(name) for name in dimensions]).reshape(len(dimensions), len(self)).T
        self.threaded = self.comments["thread"].is_not_null().to_numpy()

    def __len__(self) -> int:
        return len(self.comments)

    def column(self, name: str) -> np.ndarray:
        """A numeric column, with NaN for null."""
        return self.comments[name].to_numpy().astype(np.float64)

    @cached_property
    def thread(self) -> np.ndarray:
        """A number for each row's thread, the same on every day and machine; 0 where it is unknown."""
        names = self.comments["thread"].to_list()
        numbers = {name: 1 + zlib.crc32(name.encode()) if name else 0 for name in set(names)}
        return np.array([numbers[name] for name in names], np.int64)

    def rows(self, start: int, end: int) -> slice:
        return slice(*np.searchsorted(self.time, [start, end]))

    def sums(self, preference: np.ndarray, start: int, end: int) -> Sums:
        """Of the rows from `start` to before `end` that have a preference."""
        rows = np.arange(len(self))[self.rows(start, end)]
        rows = rows[~np.isnan(preference[rows])]
        threaded = self.threaded[rows]
        group = np.where(threaded, self.thread[rows], self.time[rows]) % GROUPS
        return Sums.of(self.normness[rows], preference[rows], group, int(threaded.sum()))
