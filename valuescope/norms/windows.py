"""Rolling windows, as sums."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from valuescope.events import DAY, HOUR
from valuescope.norms.curves import LEAST_COMMENTS
from valuescope.norms.day import Day
from valuescope.norms.sums import DailySums, Sums

SPANS = {"hour": HOUR, "day": DAY, "week": 7 * DAY, "28d": 28 * DAY}
ALL = "all"
PREDICTED, VOTED = "predicted", "voted"
Valued = tuple[Day, np.ndarray]  # a day and its comments' preference


@dataclass(frozen=True)
class Window:
    community: str
    series: str
    span: str
    start: int
    end: int
    sums: Sums


@dataclass
class Series:
    """One kind of preference in one community: the sums of its last 28 closed days, and of all of them."""

    community: str
    name: str
    total: Sums
    until: int = 0  # comments from before this time count
    first: int | None = None
    days: DailySums = field(default_factory=DailySums)

    def close(self, day: Day, preference: np.ndarray) -> None:
        sums = day.sums(preference, day.start, day.end)
        self.days.add(day.number, sums, SPANS["28d"] // DAY)
        self.total += sums
        self.first = day.start if self.first is None else self.first

    def rolling(self, end: int, recent: list[Valued]) -> list[Window]:
        """The windows that end at `end`, given the days that the last 24 hours touch.

        Hour and day are exact. Week and 28 days start at midnight, and end with today so far.
        """
        dimensions = self.total.pooled.shape[1]
        zero = Sums.zero(dimensions)

        @cache
        def part(index: int, first: int) -> Sums:
            day, preference = recent[index]
            return day.sums(preference, day.time[first], end)

        def since(start: int) -> Sums:
            spans = (day.rows(start, end) for day, _ in recent)
            return sum((part(i, rows.start) for i, rows in enumerate(spans) if rows.start < rows.stop), zero)

        today = (end - 1) // DAY
        still_open = zero if today in self.days.numbers else since(today * DAY)
        found = [(span, end - SPANS[span], since(end - SPANS[span])) for span in ("hour", "day")]
        for span in ("week", "28d"):
            start = (today + 1) * DAY - SPANS[span]
            found.append((span, start, self.days.since(start // DAY, dimensions) + still_open))
        found.append((ALL, today * DAY if self.first is None else self.first, self.total + still_open))
        return [Window(self.community, self.name, span, start, end, sums) for span, start, sums in found]

    def hours(self, day: Day, preference: np.ndarray, end: int) -> Iterator[Window]:
        """The clock hours of a day, up to `end`, that have enough comments to measure."""
        starts = np.arange(day.start, end - HOUR + 1, HOUR)
        busy = np.searchsorted(day.time, starts + HOUR) - np.searchsorted(day.time, starts) >= LEAST_COMMENTS
        for start in starts[busy].tolist():
            sums = day.sums(preference, start, start + HOUR)
            yield Window(self.community, self.name, "hour", start, start + HOUR, sums)
