"""Rolling windows, as sums."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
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

    def close(self, day: Day, preference: np.ndarray) -> list[Window]:
        """Returns the day's `hours`, and then its own window."""
        hourly, sums = day.hourly(preference, LEAST_COMMENTS)
        self.days.add(day.number, sums, SPANS["28d"] // DAY)
        self.total += sums
        self.first = day.start if self.first is None else self.first
        return [*self._hours(hourly), Window(self.community, self.name, "day", day.start, day.end, sums)]

    def rolling(self, end: int, recent: list[Valued]) -> list[Window]:
        """The windows that end at `end`, given the days that the last 24 hours touch.

        Hour and day are exact. Week and 28 days start at midnight, and end with today so far.
        """
        zero = Sums.zero(self.total.pooled.shape[1])

        @cache
        def part(index: int, first: int) -> Sums:
            day, preference = recent[index]
            return day.sums(preference, day.time[first], end)

        def since(start: int) -> Sums:
            spans = (day.rows(start, end) for day, _ in recent)
            return sum((part(i, rows.start) for i, rows in enumerate(spans) if rows.start < rows.stop), zero)

        today = (end - 1) // DAY
        still_open = zero if today in self.days.numbers else since(today * DAY)
        first = today * DAY if self.first is None else self.first
        return [
            *(
                Window(self.community, self.name, s, end - SPANS[s], end, since(end - SPANS[s]))
                for s in ("hour", "day")
            ),
            *(replace(window, sums=window.sums + still_open) for window in self.long(end)),
            Window(self.community, self.name, ALL, first, end, self.total + still_open),
        ]

    def long(self, end: int) -> Iterator[Window]:
        """The closed days of the week and of the 28 days."""
        for span in ("week", "28d"):
            first = (end - 1) // DAY + 1 - SPANS[span] // DAY
            sums = self.days.since(first, self.total.pooled.shape[1])
            yield Window(self.community, self.name, span, first * DAY, end, sums)

    def hours(self, day: Day, preference: np.ndarray, end: int) -> list[Window]:
        """The clock hours of a day, up to `end`, that have enough comments to measure."""
        return [window for window in self._hours(day.hourly(preference, LEAST_COMMENTS)[0]) if window.end <= end]

    def _hours(self, hourly: dict[int, Sums]) -> list[Window]:
        return [Window(self.community, self.name, "hour", start, start + HOUR, sums) for start, sums in hourly.items()]
