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

    days: list[Past] = field(default_factory=list)

    def add(self, past: Past) -> None:
        self.days = [*self.days[1 - DAYS_KEPT :], past]

    def expect(
        self, today: Past, before: np.ndarray, floor: np.ndarray, handover: np.ndarray, by_audience: bool
    ) -> Expectation:
        """Each signal from the days earlier than its `before`. With `by_audience`, the first follows the audience.

        A dump lacks what moderators removed and has older votes, so it may differ from live days by up to `handover`.
        """
        numbers = np.array([past.day for past in self.days])
        values, noise = np.array([past.value for past in self.days]), np.array([past.noise for past in self.days])
        used = (numbers[:, None] < before) & ~np.isnan(values)
        count = used.sum(0)
        values, weights = np.where(used, values, 0), used + 1e-12
        mean, extra = np.zeros((2, len(floor)))
        dumped = np.array([today.live and not past.live for past in self.days])[:, None]
        known = (used & ~dumped).sum(0)
        known = known / (known + 2) if dumped.any() else 1  # how well live days have shown the difference
        if dumped.any():
            difference = _average(values, used * ~dumped + 1e-12) - _average(values, used * dumped + 1e-12)
            values = values + dumped * known * difference.clip(-handover, handover)
        uncut = values

        for _ in range(3):
            mean += (level := _average(values, weights))
            values = values - level
            variance = _own_variation(values, noise, weights, count - 1, floor) + noise
            weights = used / variance + 1e-12
            values = values.clip(-OUTLIER * np.sqrt(variance), OUTLIER * np.sqrt(variance))

        squares = (uncut - mean) ** 2 * weights
        kurtosis = _average(squares**2, used + 1e-12) / (_average(squares, used + 1e-12) ** 2 + 1e-12) - 3
        tail = np.clip(4 + 6 / np.maximum(kurtosis, 1e-3), *TAILS)

        if by_audience:
            audience = np.array([past.audience for past in self.days])
            fitted, expected, extra[0] = _audience_effect(values[:, 0], weights[:, 0], audience, today.audience)
            values[:, 0] -= fitted
            mean[0] += expected

        weekdays = (numbers % 7 == np.arange(7)[:, None]).astype(float)
        precision = weekdays @ weights + 1e-12
        effects = weekdays @ (weights * values) / precision
        shrink = _weekly_share(values, weights, weekdays, effects, precision, count)
        values -= weekdays.T @ (shrink * effects)
        weekday = today.day % 7
        mean += (shrink * effects)[weekday]
        extra += (shrink / precision)[weekday] + 1 / weights.sum(0)

        freedom = np.maximum(count - 1 - shrink.sum(0) * 6 / 7, 1)
        variance = _own_variation(values, noise, weights, freedom, floor) + today.noise + extra
        mean[count < LEAST_DAYS] = np.nan
        freedom = 1 / (1 / freedom + 1 / tail) + 0.5
        return Expectation(mean, (1 - known) * handover, np.sqrt(variance), count, freedom, values * np.sqrt(weights))


def _average(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values * weights).sum(0) / weights.sum(0)


def _own_variation(
    centred: np.ndarray, noise: np.ndarray, weights: np.ndarray, freedom: np.ndarray, floor: np.ndarray
) -> np.ndarray:
    """The variance between days that sampling does not explain, by the method of moments."""
    inflation = (weights > 1e-9).sum(0) / np.maximum(freedom, 1)
    return np.maximum(_average(centred**2 * inflation - noise, weights**2), floor**2)


def _weekly_share(
    values: np.ndarray,
    weights: np.ndarray,
    weekdays: np.ndarray,
    effects: np.ndarray,
    precision: np.ndarray,
    count: np.ndarray,
) -> np.ndarray:
    """How much of each weekday's mean to believe: none, unless weekdays differ by more than chance."""
    within = (weights * (values - weekdays.T @ effects) ** 2).sum(0) / np.maximum(count - 7, 1) + 1e-9
    between = (precision * effects**2).sum(0)
    rhythm = np.maximum(between - 9 * within, 0) / precision.sum(0)
    return rhythm / (rhythm + within / precision)


def _audience_effect(
    values: np.ndarray, weights: np.ndarray, audience: np.ndarray, today: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """The audience's part in each past value and in today's, and the variance of the latter.

    Outside its usual range an audience can excuse a rise in variance, and never makes one look larger.
    """
    usual = weights @ audience / weights.sum()
    audience, today = audience - usual, today - usual
    spread = np.sqrt(weights @ audience**2 / weights.sum()) + 1e-6
    inverse = np.linalg.inv((audience.T * weights) @ audience + np.diag(3 * spread**2 * weights.mean() + 1))
    slopes = inverse @ ((audience.T * weights) @ values)
    inside = today.clip(-2 * spread, 2 * spread)
    beyond = today - inside
    excused = np.maximum(np.maximum(slopes * beyond, AUDIENCE_ALLOWANCE * beyond), 0).sum()
    return audience @ slopes, inside @ slopes + excused, inside @ inverse @ inside
