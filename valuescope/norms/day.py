"""One community's scored comments of one UTC day, as arrays."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

from valuescope.events import DAY, HOUR
from valuescope.norms.sums import GROUPS, Sums

MOST_FOREIGN = 0.25  # an hour or day with a larger share that is not English is not judged


class _Rows:
    """The scored rows of a table, sorted by time and id. Each column becomes an array when it is first needed."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table
        order = table.select(pl.arg_sort_by("created_utc", "id")).to_series()
        self.order = order.filter(table["skip"].is_null().gather(order))
        self._arrays: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            column = _DERIVED[name](self.table) if name in _DERIVED else self.table[name]
            self._arrays[name] = column.gather(self.order).to_numpy()  # after the nulls of skipped rows have gone
        return self._arrays[name]


def _thread_numbers(table: pl.DataFrame) -> pl.Series:
    threads = table["thread"].fill_null("")
    names = threads.unique()
    numbers = pl.Series([1 + zlib.crc32(name.encode()) if name else 0 for name in names.to_list()], dtype=pl.Int64)
    return threads.replace_strict(names, numbers, return_dtype=pl.Int64).cast(pl.Int64)


_DERIVED: dict[str, Callable[[pl.DataFrame], pl.Series]] = {
    "thread number": _thread_numbers,
    "has thread": lambda table: table["thread"].is_not_null(),
    "top level": lambda table: (table["parent"] == table["thread"]).fill_null(False),
    "id hash": lambda table: table["id"].hash(),
    "parent hash": lambda table: table["parent"].hash(),
}


class Day:
    """Rows are sorted by time and id, so every sum is the same whatever order they arrived in."""

    def __init__(
        self, number: int, comments: pl.DataFrame | _Rows, dimensions: Sequence[str], part: slice = slice(None)
    ) -> None:
        self.number, self.dimensions = number, dimensions
        self.start, self.end = number * DAY, (number + 1) * DAY
        self._rows, self._part = comments if isinstance(comments, _Rows) else _Rows(comments), part
        self._changes: dict[str, pl.Series] = {}
        self.time = self.array("created_utc")

    @classmethod
    def each(cls, numbers: Sequence[int], comments: pl.DataFrame, dimensions: Sequence[str]) -> list["Day"]:
        """Several days of one table. They share their calls to polars, which cost more than a small day's rows."""
        rows = _Rows(comments)
        edges = rows["created_utc"].searchsorted(np.add.outer(numbers, [0, 1]) * DAY).tolist()
        return [cls(number, rows, dimensions, slice(*own)) for number, own in zip(numbers, edges, strict=True)]

    def __len__(self) -> int:
        return len(self.time)

    def before(self, time: int) -> "Day":
        first, count = self._part.start or 0, int(self.time.searchsorted(time))
        day = Day(self.number, self._rows, self.dimensions, slice(first, first + count))
        return day.changed(*(column[:count] for column in self._changes.values()))

    def changed(self, *columns: pl.Series) -> "Day":
        """The same comments with other scores or votes."""
        day = Day(self.number, self._rows, self.dimensions, self._part)
        day._changes = self._changes | {column.name: column for column in columns}
        return day

    @cached_property
    def comments(self) -> pl.DataFrame:
        table = self._rows.table[self._rows.order[self._part]]
        return table.with_columns(*self._changes.values()) if self._changes else table

    def array(self, name: str) -> np.ndarray:
        """A column, or one of `_DERIVED`. It is shared, and must not be written to."""
        return self._changes[name].to_numpy() if name in self._changes else self._rows[name][self._part]

    def column(self, name: str) -> np.ndarray:
        """A numeric column, with NaN for null."""
        return self.array(name).astype(np.float64)

    @cached_property
    def normness(self) -> np.ndarray:
        """[row, dimension], stored a dimension at a time: sums over rows are much faster on its transpose."""
        columns = [self.array(name) for name in self.dimensions]
        return np.array(columns, np.float64).reshape(len(columns), len(self)).T

    def normness_of(self, rows: np.ndarray) -> np.ndarray:
        """`normness[rows]`, stored the same way."""
        return self.normness.T.take(rows, 1).T

    @property
    def thread(self) -> np.ndarray:
        """A number for each row's thread, the same on every day and machine; 0 where it is unknown."""
        return self.array("thread number")

    @property
    def threaded(self) -> np.ndarray:
        return self.array("has thread")

    @cached_property
    def legible(self) -> np.ndarray:
        """The rows that are English, and whose hour is."""
        english, hour = self.array("english"), (self.time - self.start) // HOUR
        return english & (np.bincount(hour, ~english) <= MOST_FOREIGN * np.bincount(hour))[hour]

    @property
    def judged(self) -> np.ndarray:
        """The legible rows, if the whole day is English."""
        return self.legible & (len(self) - np.count_nonzero(self.array("english")) <= MOST_FOREIGN * len(self))

    def rows(self, start: int, end: int) -> slice:
        return slice(*self.time.searchsorted((start, end)).tolist())

    def sums(self, preference: np.ndarray, start: int, end: int) -> Sums:
        """Of the rows from `start` to before `end` that have a preference."""
        span = self.rows(start, end)
        rows = span.start + (~np.isnan(preference[span])).nonzero()[0]
        return Sums.of(self.normness_of(rows), preference[rows], self._group[rows], int(self.threaded[rows].sum()))

    def hourly(self, preference: np.ndarray, least: int) -> tuple[dict[int, Sums], Sums]:
        """`sums` by start, for the clock hours that have `least` rows; and those of the whole day."""
        hour = (self.time - self.start) // HOUR
        busy = np.bincount(hour) >= least
        starts = (self.start + HOUR * busy.nonzero()[0]).tolist()
        rows = (~np.isnan(preference)).nonzero()[0]
        part = np.where(busy, busy.cumsum(), 0)[hour[rows]]  # the quiet hours are part 0
        threaded = np.bincount(part[self.threaded[rows]], minlength=1 + len(starts)).tolist()
        quiet, *sums = Sums.each(self.normness_of(rows), preference[rows], self._group[rows], threaded, part)
        return dict(zip(starts, sums, strict=True)), sum(sums, quiet)

    @cached_property
    def _group(self) -> np.ndarray:
        return np.where(self.threaded, self.thread, self.time) % GROUPS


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
