"""Clipped CUSUMs of daily log-likelihood ratios, with limits that follow from the false alerts allowed."""

from dataclasses import dataclass

import numpy as np

MOST_OF_LIMIT = 0.75  # that one day can add, so that no single day fires
SIZES = 1.2, 3.0  # the least and greatest change, in deviations of a day, that a CUSUM is aimed at
USUAL_LIMIT = 8


def limit(alarms_a_year: np.ndarray) -> np.ndarray:
    """Siegmund's approximation puts the days between false alarms at exp(limit + 1.166 d) / (d² / 2) for a change of
    size d. Over `SIZES` that is 5 to 7 times exp(limit), so one limit serves quiet days and busy ones.

    >>> limit(np.array([1, 0.01])).round(1).tolist()
    [4.1, 8.7]
    """
    return np.log(365 / 6 / alarms_a_year)


def steps(surprise: np.ndarray, size: np.ndarray, baseline_days: np.ndarray) -> np.ndarray:
    """The log-likelihood ratios of a fall and of a rise of `size`, against no change.

    An error in the baseline is the same on every day of a run, so it adds up. Surprises are cut to allow for that.
    """
    size = size.clip(*SIZES)
    surprise = surprise / np.sqrt(1 + (USUAL_LIMIT / (size**2 / 2) - 1) / np.maximum(baseline_days, 1))
    return size * (np.array([-surprise, surprise]) - size / 2)


@dataclass
class Cusum:
    """Arrays are [direction, signal], where direction 0 is a fall. A run lasts while its sum is above zero."""

    sums: np.ndarray
    start: np.ndarray  # the run's first day
    tally: np.ndarray  # [comments, comments x value, comments x expected, direction, signal] over the run

    @classmethod
    def zero(cls, signals: int) -> "Cusum":
        return cls(np.zeros((2, signals)), np.zeros((2, signals), np.int64), np.zeros((3, 2, signals)))

    def add(self, day: int, steps: np.ndarray, limits: np.ndarray, tally: np.ndarray) -> None:
        """`steps` is NaN for a signal with no value today."""
        known = ~np.isnan(steps)
        # A run that began on a barely odd day did not start there; it starts on its first clearly odd one.
        fresh = known & ((self.sums == 0) | ((self.sums < 0.25 * limits) & (steps > 0.5 * limits)))
        self.start = np.where(fresh, day, self.start)
        self.tally = np.where(fresh, 0, self.tally) + np.where(known, tally[:, None], 0)
        self.sums = (self.sums + np.minimum(np.where(known, steps, 0), MOST_OF_LIMIT * limits)).clip(0, 2 * limits)

    def running_since(self, today: int) -> np.ndarray:
        return np.where(self.sums > 0, self.start, today).min(0)
