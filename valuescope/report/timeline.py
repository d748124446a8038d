"""A few sums for each day of a community, from which the page works out trends and what differs round a date."""

import math
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from valuescope.events import DAY
from valuescope.norms.community import Community
from valuescope.norms.curves import LEAST_COMMENTS
from valuescope.norms.sums import BINS, Sums
from valuescope.norms.windows import ALL, PREDICTED, VOTED, Window

MOST_STEPS = 800  # on the page; a longer history has several days to a step


@dataclass(frozen=True)
class Unvoted:
    """Days in a row on each of which most comments have no mature votes."""

    start: int
    end: int
    comments: int
    comments_with_votes: int


@dataclass
class Timeline:
    """By series and day, the float32 bytes of a `_row`: about 400 bytes a day in all."""

    days: dict[str, dict[int, bytes]] = field(default_factory=lambda: {PREDICTED: {}, VOTED: {}})

    def record(self, window: Window, keep: int | None = None) -> None:
        if window.span == "day":
            days = self.days[window.series]
            days[window.start // DAY] = _row(window.series, window.sums).astype(np.float32).tobytes()
            while keep and len(days) > keep:
                del days[next(iter(days))]

    def until_now(self, community: Community, windows: list[Window]) -> "Timeline":
        """A copy with the open days, given the community's windows as they stand."""
        days = {name: dict(rows) for name, rows in self.days.items()}
        for window in windows:
            series = community.predicted if window.series == PREDICTED else community.voted
            if window.span == ALL and window.sums.count > series.total.count:
                row = _row(series.name, window.sums) - _row(series.name, series.total)
                days[series.name][(series.until - 1) // DAY] = row.astype(np.float32).tobytes()
        return Timeline(days)

    def unvoted(self, community: Community) -> list[Unvoted]:
        """Days whose votes are still to come are left out, and so are stretches too small to matter."""
        written, voted = self._counts(PREDICTED), self._counts(VOTED)
        due = [day for day in written if min((day + 1) * DAY, community.now) <= community.voted.until]
        found = []
        for lacking, group in groupby(due, lambda day: 2 * voted.get(day, 0) < written[day]):
            days = list(group)
            comments, with_votes = (sum(counts.get(day, 0) for day in days) for counts in (written, voted))
            if lacking and (comments >= LEAST_COMMENTS or days == due):
                found.append(Unvoted(days[0] * DAY, (days[-1] + 1) * DAY, comments, with_votes))
        return found

    def plain(self, dimensions: int) -> dict[str, Any]:
        """`days` has each step's first day, and each of the other lists a row for each step."""
        days = list(self._counts(PREDICTED))
        step = math.ceil((days[-1] - days[0] + 1) / MOST_STEPS) if len(days) > MOST_STEPS else 1
        starts = sorted({day // step * step for day in days})
        place, cells = {start: at for at, start in enumerate(starts)}, dimensions * BINS

        def table(series: str, width: int) -> np.ndarray:
            sums = np.zeros((len(starts), width))
            for day, row in self.days[series].items():
                if (at := place.get(day // step * step)) is not None:
                    sums[at] += np.frombuffer(row, np.float32)
            return sums

        written, x, xx = np.hsplit(table(PREDICTED, cells + 2 * dimensions), [cells, cells + dimensions])
        voted, y, powers = np.hsplit(table(VOTED, 2 * cells + 2), [cells, 2 * cells])
        counts = {"written": written.astype(int), "voted": voted.astype(int)}
        sums = {"x": x.round(3), "xx": xx.round(3), "y": y.round(2), "powers": powers.round(2)}
        return {"step": step, "days": starts} | {name: rows.tolist() for name, rows in (counts | sums).items()}

    def _counts(self, series: str) -> dict[int, int]:
        counts = ((day, int(np.frombuffer(row, np.float32, BINS).sum())) for day, row in self.days[series].items())
        return {day: count for day, count in sorted(counts) if count}


def _row(series: str, sums: Sums) -> np.ndarray:
    """Each bin's count. Then Σx and Σx² of each dimension, or for votes each bin's Σy and the overall Σy² and Σy⁴."""
    count, y, yy, x = sums.grouped.sum(1)
    if series == PREDICTED:
        return np.concatenate([count.ravel(), x.sum(1), sums.pooled[2].sum(1)])
    return np.concatenate([count.ravel(), y.ravel(), [yy[0].sum(), sums.pooled[1, 0].sum()]])
