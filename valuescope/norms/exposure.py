"""Votes to preference: take away what a comment's spot explains, and scale by the community's spread."""

from dataclasses import dataclass, field

import numpy as np

from valuescope.norms import spot
from valuescope.norms.day import Day
from valuescope.norms.moments import gram

FIT_DAYS = 28  # a fit uses this many earlier days,
FIT_VOTES = 2000  # and goes further back until it has this many votes
DAYS_KEPT = 120
LEAST_VOTES = 200  # with fewer earlier votes than this, a day is part of its own fit
DAY_WEIGHT = 1000  # a day counts as this many votes at most
UNVOTED_RUN, UNVOTED_ONES = 50, 46  # so many scores of 1 among so many in a row were read before anyone voted
LEAST_SPREAD = 0.1
EXTREME = 4  # a head learns from preferences cut to this, so that a few viral comments do not steer it
_UPPER = np.triu_indices(spot.COLUMNS + 1)
_SQUARE = np.zeros((spot.COLUMNS + 1,) * 2, np.int64)  # each cell's place in the upper triangle
_SQUARE[_UPPER] = _SQUARE.T[_UPPER] = np.arange(len(_UPPER[0]))


def signed_log(votes: np.ndarray) -> np.ndarray:
    """
    >>> signed_log(np.array([-1, 0, 1, 100])).round(2).tolist()
    [-0.69, 0.0, 0.69, 4.62]
    """
    return np.sign(votes) * np.log1p(np.abs(votes))


@dataclass(frozen=True)
class Votes:
    """A day's votes, row by row; NaN where a comment has none that count."""

    level: np.ndarray  # the signed log
    residual: np.ndarray  # less what the spot explains
    preference: np.ndarray  # over the spread
    moments: np.ndarray  # what the day adds to later fits: the upper triangle, which starts with the count


@dataclass
class Exposure:
    """Ridge regression of the signed log on the spot, kept as one mergeable matrix of moments a day."""

    days: dict[int, np.ndarray] = field(default_factory=dict)

    def adjust(self, day: Day, yesterday: Day | None, before: int | None = None) -> Votes:
        """Fit on the days earlier than `before`, by default all that have been learned, and apply to `day`."""
        spots = spot.describe(day, yesterday)
        level = signed_log(_mature(day, yesterday))
        moments = gram(np.concatenate([spots.T, level[None]]).compress(~np.isnan(level), 1))[_UPPER]
        earlier = self._latest(day.number if before is None else before)
        if sum(each[0] for each in earlier) < LEAST_VOTES:
            earlier.append(moments)
        if not moments[0]:
            return Votes(level, level, level, moments)
        expected, spread = _fit(np.array(earlier), spots)
        return Votes(level, level - expected, (level - expected) / spread, moments)

    def learn(self, day: Day, votes: Votes) -> None:
        if votes.moments[0]:
            self.days[day.number] = votes.moments
        spare = sum(moments[0] for moments in list(self.days.values())[1:-FIT_DAYS]) >= FIT_VOTES
        if len(self.days) > (2 * FIT_DAYS if spare else DAYS_KEPT):  # enough for a fit that an alert holds back
            del self.days[min(self.days)]

    def forget(self, day: int, keep_earlier: bool) -> None:
        """Keep only the days before `day`, or only those from it on."""
        self.days = {number: moments for number, moments in self.days.items() if (number < day) == keep_earlier}

    def _latest(self, before: int) -> list[np.ndarray]:
        chosen: list[np.ndarray] = []
        votes = 0.0
        for number in sorted(self.days, reverse=True):
            if number < before and (len(chosen) < FIT_DAYS or votes < FIT_VOTES):
                chosen.append(self.days[number])
                votes += chosen[-1][0]
        return chosen


def _fit(days: np.ndarray, spots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The expected signed log and the spread round it, for each of `spots`."""
    counts = days[:, 0]
    weights = np.minimum(counts, DAY_WEIGHT)
    days = days / counts[:, None]
    second = np.einsum("d,di->i", weights / weights.sum(), days)[_SQUARE]
    mean = second[0]
    covariance = second - mean[:, None] * mean
    x = slice(1, -1)
    deviation = np.sqrt(np.maximum(covariance.diagonal()[x], 0))
    penalty = (0.01 + 30 / counts.sum()) * deviation**2 + 1e-4
    slopes = np.linalg.solve(covariance[x, x] + np.diag(penalty), covariance[x, -1])
    # A spot unlike any in the fit is treated as the nearest that is like them.
    offsets = (spots.T[1:] - mean[x, None]).clip(-4 * deviation[:, None], 4 * deviation[:, None])
    expected = mean[-1] + np.einsum("in,i->n", offsets, slopes)

    error = np.concatenate([[mean[x] @ slopes - mean[-1]], -slopes, [1]])
    products = np.bincount(_SQUARE.ravel(), (error[:, None] * error).ravel())
    variance = np.maximum(np.einsum("di,i->d", days, products), LEAST_SPREAD**2)
    usual = mean[:-1][spot.AUDIENCE]
    audience = days[:, : spot.COLUMNS][:, spot.AUDIENCE] - usual
    growth = (weights * audience) @ np.log(variance) / (weights @ audience**2 + 2 * DAY_WEIGHT)
    base = weights @ (variance / np.exp(growth * audience)) / weights.sum()
    now = (spots[:, spot.AUDIENCE] - usual).clip(audience.min(), audience.max())
    return expected, np.sqrt(base * np.exp(growth * now))


def _mature(day: Day, yesterday: Day | None) -> np.ndarray:
    """The day's votes, without the stretches in which nearly every score is still the author's own 1."""
    votes = day.column("votes")
    earlier = yesterday.column("votes") if yesterday else votes[:0]
    known = ~np.isnan(votes)
    ones = np.concatenate([earlier[~np.isnan(earlier)][-UNVOTED_RUN:], votes[known]]) == 1
    run = min(UNVOTED_RUN, len(ones))
    if known.any() and run >= 10:
        so_far = np.concatenate([[0], ones]).cumsum()
        unvoted = (so_far[run:] - so_far[:-run]) * UNVOTED_RUN >= UNVOTED_ONES * run
        if unvoted.any():
            covered = np.convolve(unvoted, np.ones(run, np.int64)) > 0
            votes[np.flatnonzero(known)[covered[-known.sum() :]]] = np.nan
    return votes
