"""What a community's own past says that a day should look like."""

from dataclasses import dataclass, field

import numpy as np

from valuescope.norms.alerts.surprise import normal_score

DAYS_KEPT, LEAST_DAYS = 91, 7
OUTLIER = 2.5  # deviations, at which a past day is cut
TAILS = 6, 30  # a day follows Student's t, with as many degrees of freedom as the past's kurtosis implies
# How much the log variance of votes can rise for each unit of log comments and of mean log votes. Taken on top of the
# community's own slopes, for an audience outside the range that they were fitted on.
AUDIENCE_ALLOWANCE = np.array([0.0, 0.8])
_WEEK = np.eye(7)


@dataclass(frozen=True)
class Past:
    day: int
    value: np.ndarray
    noise: np.ndarray
    audience: np.ndarray  # log comments, mean log votes
    live: bool


@dataclass(frozen=True)
class Expectation:
    mean: np.ndarray
    slack: np.ndarray  # a difference from the mean that is no surprise at all
    deviation: np.ndarray
    days: np.ndarray
    freedom: np.ndarray
    past: np.ndarray  # [day, signal] in deviations, 0 where a day was not used

    def surprise(self, value: np.ndarray) -> np.ndarray:
        """As a standard normal score; NaN where there is no value."""
        excess = value - self.mean
        return normal_score((excess - excess.clip(-self.slack, self.slack)) / self.deviation, self.freedom)


@dataclass
class Baseline:
    """A day's value is a level, plus its weekday's effect, plus the day's own variation, plus sampling noise."""

    # A row for each day: its number, whether it was live, its audience, each signal's value, then each one's noise.
    table: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def days(self) -> np.ndarray:
        return self.table[:, 0]

    @property
    def audience(self) -> np.ndarray:
        return self.table[:, 2:4]

    def add(self, past: Past) -> None:
        row = np.concatenate([[past.day, past.live], past.audience, past.value, past.noise])
        self.table = np.concatenate([self.table[1 - DAYS_KEPT :].reshape(-1, len(row)), row[None]])

    def shift(self, before: int, by: np.ndarray) -> None:
        """Move the values of the days earlier than `before`."""
        self.table[self.days < before, 4 : 4 + len(by)] += by

    def forget(self, since: int, but_last: int) -> None:
        self.table = self.table[(self.days < since) | (np.arange(len(self)) >= len(self) - but_last)]

    def expect(
        self, today: Past, before: np.ndarray, floor: np.ndarray, handover: np.ndarray, by_audience: bool
    ) -> Expectation:
        """Each signal from the days earlier than its `before`. With `by_audience`, the first follows the audience.

        A dump lacks what moderators removed and has older votes, so it may differ from live days by up to `handover`.
        """
        table = np.asfortranarray(self.table)  # so that sums over days run along memory
        values, noise = table[:, 4 : 4 + len(floor)], table[:, 4 + len(floor) :]
        used = (self.days < before[:, None]).T & ~np.isnan(values)
        uncut, count, slack = np.where(used, values, 0), used.sum(0), np.zeros(len(floor))
        if today.live and not self.table[:, 1].all():
            uncut, slack = _as_if_live(uncut, used, self.table[:, 1:2] == 0, handover)
        mean, values, weights = _level(uncut, noise, used * 1.0, floor)
        tail = _tail((uncut - mean) ** 2 * weights, used)

        error = 1 / weights.sum(0)  # the variance of `mean`
        if by_audience:
            fitted, expected, variance = _audience_effect(values[:, 0], weights[:, 0], self.audience, today.audience)
            values[:, 0] -= fitted
            mean[0] += expected
            error[0] += variance

        weekdays = self.days.astype(np.int64) % 7
        effects, believed, precision = _weekday_effects(values, weights, weekdays, count)
        values -= effects[weekdays]
        mean += effects[today.day % 7]
        error += (believed / precision)[today.day % 7]

        freedom = np.maximum(count - 1 - believed.sum(0) * 6 / 7, 1)
        variance = _own_variation(values, noise, weights, count / freedom, floor) + today.noise + error
        mean[count < LEAST_DAYS] = np.nan
        freedom = 1 / (1 / freedom + 1 / tail) + 0.5
        return Expectation(mean, slack, np.sqrt(variance), count, freedom, values * np.sqrt(weights))


def _as_if_live(
    values: np.ndarray, used: np.ndarray, dumped: np.ndarray, handover: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A dump's days moved toward the live ones, and how much of `handover` live days have yet to settle."""
    live_days = (used & ~dumped).sum(0)
    known = live_days / (live_days + 2)
    difference = _average(values, used * ~dumped + 1e-12) - _average(values, used * dumped + 1e-12)
    return values + dumped * known * difference.clip(-handover, handover), (1 - known) * handover


def _level(
    values: np.ndarray, noise: np.ndarray, used: np.ndarray, floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weighted mean, the values less that mean with outliers cut, and each one's weight."""
    mean, weights, count = np.zeros(len(floor)), used + 1e-12, used.sum(0)
    inflation = count / np.maximum(count - 1, 1)
    for _ in range(3):
        mean += (level := _average(values, weights))
        values = values - level
        variance = _own_variation(values, noise, weights, inflation, floor) + noise
        weights, most = used / variance + 1e-12, OUTLIER * np.sqrt(variance)
        values = np.minimum(np.maximum(values, -most), most)
    return mean, values, weights


def _tail(squares: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The degrees of freedom of the t distribution that has the kurtosis of these squared deviations."""
    weights = used + 1e-12
    kurtosis = _average(squares**2, weights) / (_average(squares, weights) ** 2 + 1e-12) - 3
    return (4 + 6 / np.maximum(kurtosis, 1e-3)).clip(*TAILS)


def _average(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.vecdot(values.T, weights.T) / np.add.reduce(weights)


def _own_variation(
    centred: np.ndarray, noise: np.ndarray, weights: np.ndarray, inflation: np.ndarray, floor: np.ndarray
) -> np.ndarray:
    """The variance between days that sampling does not explain, by the method of moments."""
    return np.maximum(_average(centred**2 * inflation - noise, weights**2), floor**2)


def _weekday_effects(
    values: np.ndarray, weights: np.ndarray, weekdays: np.ndarray, count: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each weekday's effect, the share of its mean that this is, and that mean's precision.

    None of a mean is believed unless weekdays differ by more than chance.
    """
    members = _WEEK[:, weekdays]
    precision = members @ weights + 1e-12
    means = members @ (weights * values) / precision
    within = (weights * (values - means[weekdays]) ** 2).sum(0) / np.maximum(count - 7, 1) + 1e-9
    between = (precision * means**2).sum(0)
    rhythm = np.maximum(between - 9 * within, 0) / precision.sum(0)
    believed = rhythm / (rhythm + within / precision)
    return believed * means, believed, precision


def _audience_effect(
    values: np.ndarray, weights: np.ndarray, audience: np.ndarray, today: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """The audience's part in each past value and in today's, and the variance of the latter.

    Outside its usual range an audience can excuse a rise in variance, and never makes one look larger.
    """
    total = weights.sum()
    usual = weights @ audience / total
    audience, today = audience - usual, today - usual
    spread = np.sqrt(weights @ audience**2 / total) + 1e-6
    inverse = np.linalg.inv((audience.T * weights) @ audience + np.diag(3 * spread**2 * total / len(weights) + 1))
    slopes = inverse @ ((audience.T * weights) @ values)
    inside = today.clip(-2 * spread, 2 * spread)
    beyond = today - inside
    excused = np.maximum(np.maximum(slopes * beyond, AUDIENCE_ALLOWANCE * beyond), 0).sum()
    return audience @ slopes, inside @ slopes + excused, inside @ inverse @ inside
