"""Ordinary detectors, to run beside ours on the same days.

Each watches 13 daily series: every dimension's mean, its correlation with votes, and the log variance of votes. All are
standardised by the community's own recent days, which does the peers far more good than raw comments would.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from river import drift

from valuescope.norms.alerts.detector import WARM_UP
from valuescope.norms.alerts.signals import LEAST_COMMENTS
from valuescope.norms.day import Day

REFERENCE_DAYS, LAG = 56, 7


class ClippedCusum:
    """Two-sided, with river's interface."""

    def __init__(self, limit: float) -> None:
        self.limit, self.rise, self.fall, self.drift_detected = limit, 0.0, 0.0, False

    def update(self, value: float) -> None:
        if self.drift_detected:
            self.rise = self.fall = 0.0
        value = min(max(value, -3), 3)
        self.rise, self.fall = max(self.rise + value - 0.9, 0), max(self.fall - value - 0.9, 0)
        self.drift_detected = max(self.rise, self.fall) >= self.limit


@dataclass(frozen=True)
class Peer:
    name: str
    default: Callable[[], Any]
    tuned: Callable[[float], Any]  # from a strictness between 0 and 1


PEERS = (
    Peer(
        "ADWIN",
        drift.ADWIN,
        lambda strict: drift.ADWIN(delta=10 ** (-12 * strict), clock=1, min_window_length=1, grace_period=2),
    ),
    Peer(
        "Page-Hinkley",
        drift.PageHinkley,
        lambda strict: drift.PageHinkley(min_instances=2, delta=0.9, threshold=1 + 60 * strict**2),
    ),
    Peer("Clipped CUSUM", lambda: ClippedCusum(5), lambda strict: ClippedCusum(1 + 60 * strict**2)),
)


def daily_series(day: Day, residual: np.ndarray) -> np.ndarray:
    dimensions = len(day.dimensions)
    values, voted = np.full(2 * dimensions + 1, np.nan), ~np.isnan(residual)
    if len(day) >= LEAST_COMMENTS:
        values[:dimensions] = day.normness.mean(0)
    if voted.sum() >= LEAST_COMMENTS and (spread := residual[voted].std()):
        x = day.normness[voted] - day.normness[voted].mean(0)
        values[dimensions:-1] = (x * residual[voted, None]).mean(0) / np.maximum(x.std(0) * spread, 1e-9)
        values[-1] = 2 * np.log(spread)
    return values


def yardsticks(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each day's mean and deviation, from days that end a week earlier so that a planted week is not among them."""
    means, deviations = np.full((2, *series.shape), np.nan)
    for today in range(WARM_UP + LAG, len(series)):
        past = np.ma.masked_invalid(series[max(0, today - LAG - REFERENCE_DAYS) : today - LAG])
        means[today] = past.mean(0).filled(np.nan)
        deviations[today] = np.maximum(past.std(0, ddof=1).filled(np.nan), 1e-9)
    return means, deviations


def alarms(detector: Any, values: np.ndarray) -> list[int]:
    found = []
    for position, value in enumerate(values.tolist()):
        if value == value:  # not NaN
            detector.update(value)
            if detector.drift_detected:
                found.append(position)
    return found
