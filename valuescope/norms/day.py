"""One community's scored comments of one UTC day, as arrays."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

from valuescope.events import DAY, HOUR
from valuescope.norms.sums import GROUPS, Sums

MOST_FOREIGN = 0.25  # an hour or day with a larger share that is not English is not judged


class Day:
    """Rows are sorted by time and id, so every sum is the same whatever order they arrived in."""

    def __init__(self, number: int, comments: pl.DataFrame, dimensions: Sequence[str]) -> None:
        self.number, self.dimensions = number, dimensions
        self.start, self.end = number * DAY, (number + 1) * DAY
        self.comments = comments.filter(pl.col("skip").is_null()).sort("created_utc", "id")
        self.time = self.comments["created_utc"].to_numpy()
        self.normness = np.array([self.column(name) for name in dimensions]).reshape(len(dimensions), len(self)).T
        self.threaded = self.comments["thread"].is_not_null().to_numpy()

    def __len__(self) -> int:
        return len(self.comments)

    def changed(self, *columns: pl.Expr | pl.Series, number: int | None = None) -> "Day":
        return Day(self.number if number is None else number, self.comments.with_columns(*columns), self.dimensions)

    def column(self, name: str) -> np.ndarray:
        """A numeric column, with NaN for null."""
        return self.comments[name].to_numpy().astype(np.float64)

    @cached_property
    def thread(self) -> np.ndarray:
        """A number for each row's thread, the same on every day and machine; 0 where it is unknown."""
        threads = self.comments["thread"].fill_null("")
        numbers = [1 + zlib.crc32(name.encode()) if name else 0 for name in threads.unique().sort().to_list()]
        return np.array(numbers, np.int64)[threads.rank("dense").to_numpy() - 1]

    @cached_property
    def legible(self) -> np.ndarray:
        """The rows that are English, and whose hour is."""
        english, hour = self.comments["english"].to_numpy(), (self.time - self.start) // HOUR
        return english & (np.bincount(hour, ~english) <= MOST_FOREIGN * np.bincount(hour))[hour]

    @property
    def judged(self) -> np.ndarray:
        """The legible rows, if the whole day is English."""
        return self.legible & (len(self) - self.comments["english"].sum() <= MOST_FOREIGN * len(self))

    def rows(self, start: int, end: int) -> slice:
        return slice(*np.searchsorted(self.time, [start, end]))

    def sums(self, preference: np.ndarray, start: int, end: int) -> Sums:
        """Of the rows from `start` to before `end` that have a preference."""
        rows = np.arange(len(self))[self.rows(start, end)]
        rows = rows[~np.isnan(preference[rows])]
        threaded = self.threaded[rows]
        group = np.where(threaded, self.thread[rows], self.time[rows]) % GROUPS
        return Sums.of(self.normness[rows], preference[rows], group, int(threaded.sum()))


def days_of(batches: Iterable[pl.DataFrame], dimensions: Sequence[str]) -> Iterator[tuple[str, Iterator[Day]]]:
    """Each community's days, from batches that are sorted by community and time."""
    pieces = (
        piece
        for batch in batches
        for piece in batch.filter(pl.col("skip").is_null())
        .with_columns(day=pl.col("created_utc") // DAY)
        .partition_by("community", "day", as_dict=True)
        .items()
    )
    for community, own in groupby(pieces, lambda piece: piece[0][0]):
        by_day = groupby(own, lambda piece: piece[0][1])
        yield community, (Day(number, pl.concat(rows for _, rows in parts), dimensions) for number, parts in by_day)
