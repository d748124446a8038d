"""Rearranging real days, and planting known shifts in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import brentq

from valuescope.events import DAY, LAST_TIME
from valuescope.norms.day import Day
from valuescope.norms.exposure import signed_log

NORMNESS, CORRELATION, VARIANCE, BURST = "normness", "correlation", "variance", "burst"
# In these the other dimensions follow, as far as they are correlated with the one that moves.
TOGETHER, BURST_TOGETHER = "normness_together", "burst_together"
BURSTS = BURST, BURST_TOGETHER
SHIFT, BURST_SHIFT = 0.5, 1  # standard deviations of single comments
CORRELATION_SHIFT, VARIANCE_FACTOR = 0.3, 2
LABELS = {
    NORMNESS: f"normness by {SHIFT} sd, alone",
    TOGETHER: f"normness by {SHIFT} sd, with its correlates",
    CORRELATION: f"correlation with votes by {CORRELATION_SHIFT}",
    VARIANCE: f"vote variance times {VARIANCE_FACTOR}",
    BURST: f"burst of {BURST_SHIFT} sd, alone",
    BURST_TOGETHER: f"burst of {BURST_SHIFT} sd, with its correlates",
}


def shuffled(days: Sequence[Day], random: np.random.Generator, block: int = 1) -> list[Day]:
    """The days in blocks of `block`, in random order, laid end to end. Whole weeks keep their weekdays."""
    first = days[0].number
    blocks: dict[int, list[Day]] = {}
    for day in days:
        blocks.setdefault((day.number - first) // block, []).append(day)
    order = random.permutation(list(blocks))
    moved = {
        first + place * block + (day.number - first) % block: day
        for place, key in enumerate(order)
        for day in blocks[key]
    }
    by = np.repeat([(number - day.number) * DAY for number, day in moved.items()], [len(day) for day in moved.values()])
    comments = pl.concat(day.comments for day in moved.values())
    comments = comments.with_columns(pl.col("created_utc", "post_created_utc") + pl.Series(by))
    return Day.each(list(moved), comments, days[0].dimensions)


@dataclass(frozen=True)
class Plant:
    """A shift of a fixed size. Each is solved for on the day that it is applied to, after clipping and rounding."""

    what: str
    dimension: int
    sign: int

    def apply(
        self, day: Day, start: int, random: np.random.Generator, covariance: np.ndarray, end: int = LAST_TIME
    ) -> Day:
        """`covariance` is that of the dimensions over the community's comments."""
        rows = (day.time >= start) & (day.time < end)
        x = day.normness[:, self.dimension]
        if not rows.any():
            return day
        if self.what in (NORMNESS, TOGETHER, *BURSTS):
            variance = max(covariance[self.dimension, self.dimension], 1e-9)
            wanted = (BURST_SHIFT if self.what in BURSTS else SHIFT) * np.sqrt(variance)
            size = _solve(lambda by: self.sign * ((x[rows] + self.sign * by).clip(0, 1) - x[rows]).mean() - wanted, 1)
            alone = np.eye(len(covariance))[self.dimension]
            direction = covariance[self.dimension] / variance if self.what in (TOGETHER, BURST_TOGETHER) else alone
            values = (day.normness + np.outer(rows, self.sign * size * direction)).clip(0, 1)
            return day.changed(*map(pl.Series, day.dimensions, values.T.astype(np.float32)))

        votes = day.column("votes")
        rows &= ~np.isnan(votes)
        level, x = signed_log(votes[rows]), x[rows]
        if rows.sum() < 3 or not level.std() or not x.std():
            return day
        dither = random.random(len(level))
        mean, spread, x = level.mean(), level.std(), (x - x.mean()) / x.std()
        centred, usual = level - mean, _correlation(x, level)

        def whole_votes(by: float) -> np.ndarray:
            if self.what == VARIANCE:
                new = centred * by
            else:  # tilt the curve, and keep the variance
                new = centred + self.sign * by * spread * x
                new *= spread / new.std()
            new += mean
            return np.floor(np.sign(new) * np.expm1(np.abs(new)) + dither)

        def shortfall(by: float) -> float:
            new = signed_log(whole_votes(by))
            if self.what == VARIANCE:
                return new.var() / spread**2 - VARIANCE_FACTOR
            return self.sign * (_correlation(x, new) - usual) - CORRELATION_SHIFT

        votes[rows] = whole_votes(_solve(shortfall, 2))
        return day.changed(pl.Series("votes", votes, nan_to_null=True).cast(pl.Int64))


def _correlation(standardised: np.ndarray, y: np.ndarray) -> float:
    return (standardised * y).mean() / max(y.std(), 1e-9)


def _solve(shortfall: Callable[[float], float], most: float) -> float:
    return brentq(shortfall, 0, most, xtol=1e-3) if shortfall(0) < 0 < shortfall(most) else most
