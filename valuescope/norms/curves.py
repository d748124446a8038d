"""From sums to the paper's measures, with 95% intervals (Park et al. 2024, section 3.1 and appendix K).

Many windows are measured at once. Arrays are [group, dimension, bin, window], or that without the group: with the
window last, every sum runs along whole rows of memory. NaN means that there is no value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import stdtrit

from valuescope.norms.sums import BINS, Sums

LEAST_COMMENTS = 20  # for any value
MANY_GROUPS = 8  # for threads to be the unit of an interval
FLAT_RISK = 0.05  # of calling any of a window's flat curves sloped
AT_ONCE = 128  # windows, whose arrays then stay in the processor's cache
CENTRES = (np.arange(BINS) + 0.5) / BINS
_CENTRES = CENTRES[:, None]
_FIRST, _SECOND = np.triu_indices(BINS, 1)  # of each pair of bins


@dataclass(frozen=True)
class _Mean:
    """A mean with its uncertainty under either unit."""

    value: np.ndarray
    variance: np.ndarray  # if comments are independent; 0 where there is no value
    shifts: np.ndarray  # the change on leaving out each group, scaled so that its squares add up to the variance
    freedom: np.ndarray

    def margin(self) -> np.ndarray:
        """Threads widen an interval and never narrow it."""
        return _critical(self.freedom, 0.05) * np.sqrt(np.maximum(self.variance, _squares(self.shifts)))

    def error_of(self, weights: np.ndarray) -> np.ndarray:
        """The standard error of a weighted sum of the bins."""
        grouped = _squares(np.einsum("gdbw,dbw->gdw", self.shifts, weights))
        return np.sqrt(np.maximum((self.variance * weights**2).sum(1), grouped))[:, None]

    def errors_between(self) -> np.ndarray:
        """[dimension, bin, bin, window] standard errors of the differences of bins."""
        covariance = np.einsum("gdiw,gdjw->dijw", self.shifts, self.shifts)
        own = np.einsum("diiw->diw", covariance)
        grouped = own[:, None] + own[:, :, None] - 2 * covariance
        return np.sqrt(np.maximum(self.variance[:, None] + self.variance[:, :, None], grouped))


class _Sample:
    """What every mean over the same comments shares."""

    def __init__(self, counts: np.ndarray, by_thread: np.ndarray) -> None:
        self.counts, self.size = counts, counts.sum(0)
        self.enough = self.size >= LEAST_COMMENTS
        groups = np.minimum(counts, 1).sum(0)
        scale = np.where(self.enough & by_thread, np.sqrt((groups - 1) / groups), 0)
        self._leverage = scale / np.maximum(self.size - counts, 1)
        effective_groups = self.size**2 / _squares(counts)
        self._freedom = np.where(by_thread, np.fmax(effective_groups - 1, 3), self.size - 1)

    def mean(self, total: np.ndarray, square: np.ndarray) -> _Mean:
        """`total` is per group, `square` is the sum of squares over all groups."""
        value = total.sum(0) / np.maximum(self.size, 1)
        variance = np.where(self.enough, np.maximum(square / self.size - value**2, 0) / (self.size - 1), 0)
        shifts = (total - value * self.counts) * self._leverage
        return _Mean(np.where(self.enough, value, np.nan), variance, shifts, self._freedom)


def measure(windows: Sequence[Sums]) -> dict[str, np.ndarray]:
    """Every measure as [window, dimension, bin]; those of a whole curve have 1 in place of the bin."""
    parts = [_measure(windows[first : first + AT_ONCE]) for first in range(0, len(windows), AT_ONCE)]
    return {name: np.concatenate([part[name] for part in parts], -1).transpose(2, 0, 1) for name in parts[0]}


def _measure(windows: Sequence[Sums]) -> dict[str, np.ndarray]:
    grouped = np.moveaxis(np.array([sums.grouped for sums in windows]), 0, -1).copy()
    pooled = np.moveaxis(np.array([sums.pooled for sums in windows]), 0, -1).copy()
    whole, whole_pooled = grouped.sum(-2, keepdims=True), pooled.sum(-2, keepdims=True)
    sizes = whole[0, :, 0, 0]
    known = 2 * np.array([sums.threaded for sums in windows]) > sizes.sum(0)
    by_thread = known & ((sizes > 0).sum(0) >= MANY_GROUPS)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        bins, curves = _Sample(grouped[0], by_thread), _Sample(whole[0], by_thread)
        ni, normness = bins.mean(grouped[1], grouped[2].sum(0)), curves.mean(whole[3], whole_pooled[2])
        return {
            "count": bins.size,
            "share": np.where(curves.enough, bins.size / curves.size, np.nan),
            **_interval("ni", ni.value, ni.margin()),
            **_crystallization("cr", bins, grouped, pooled),
            "comments": curves.size,
            "by_thread": np.broadcast_to(by_thread, curves.size.shape),
            **_interval("normness", normness.value, normness.margin()),
            **_crystallization("overall_cr", curves, whole, whole_pooled),
            **_peak(ni),
            **_difference(ni),
        }


def _squares(grouped: np.ndarray) -> np.ndarray:
    return np.einsum("g...,g...->...", grouped, grouped)


def _interval(name: str, value: np.ndarray, margin: np.ndarray) -> dict[str, np.ndarray]:
    return {name: value, f"{name}_low": value - margin, f"{name}_high": value + margin}


def _crystallization(name: str, sample: _Sample, grouped: np.ndarray, pooled: np.ndarray) -> dict:
    """CR = n / Σ(y - NI)². The variance is a mean of squared deviations, with its interval on the log scale."""
    n, (y, y2) = sample.size, grouped[1:3].sum(1)
    mean = y / np.maximum(n, 1)
    square = mean * mean
    deviations = grouped[2] - 2 * mean * grouped[1] + square * grouped[0]
    variance = sample.mean(deviations, pooled[1] - 4 * mean * pooled[0] + 6 * square * y2 - 3 * square * square * n)
    value = np.where(variance.value > 1e-9, 1 / variance.value, np.nan)
    factor = np.exp(np.minimum(variance.margin() * value, 20))
    return {name: value, f"{name}_low": value / factor, f"{name}_high": value * factor}


def _peak(ni: _Mean) -> dict[str, np.ndarray]:
    """PMR, where two bins differ or the curve has a trend. Its interval spans the bins not clearly below it."""
    present = ~np.isnan(ni.value)
    values = np.where(present, ni.value, 0)
    freedom = np.where(present, ni.freedom, np.inf).min(1, keepdims=True)
    middle = (_CENTRES * present).sum(1, keepdims=True) / present.sum(1, keepdims=True)
    trend, errors = np.where(present, _CENTRES - middle, 0), ni.errors_between()
    # The curve's risk is split evenly between the trend and all the pairs together.
    risk = FLAT_RISK / len(values) / 2
    apart = _critical(freedom, risk / len(_FIRST)) * errors[:, _FIRST, _SECOND] + 1e-9
    sloped = (np.abs(ni.value[:, _FIRST] - ni.value[:, _SECOND]) > apart).any(1, keepdims=True)
    sloped |= np.abs((values * trend).sum(1, keepdims=True)) > _critical(freedom, risk) * ni.error_of(trend) + 1e-9

    top = np.where(present, values, -np.inf).argmax(1, keepdims=True)
    gap = np.take_along_axis(values, top, 1) - values
    rival = present & (gap <= _critical(freedom, 0.05) * np.take_along_axis(errors, top[:, None], 1)[:, 0])
    low = np.where(rival, _CENTRES, 1).min(1, keepdims=True) - 0.5 / BINS
    high = np.where(rival, _CENTRES, 0).max(1, keepdims=True) + 0.5 / BINS
    found = {"pmr": CENTRES[top], "pmr_low": low, "pmr_high": high}
    return {name: np.where(sloped, value, np.nan) for name, value in found.items()}


def _difference(ni: _Mean) -> dict[str, np.ndarray]:
    """PRD: the area above zero less the area below, which is the mean of the bins. It needs all of them."""
    error = ni.error_of(np.full(ni.value.shape, 1 / BINS))
    freedom = ni.freedom.min(1, keepdims=True)
    return _interval("prd", ni.value.mean(1, keepdims=True), _critical(freedom, 0.05) * error)


def _critical(freedom: np.ndarray, risk: float) -> np.ndarray:
    table = _t_table(risk)
    return table[(freedom + 1e-6).clip(1, len(table)).astype(np.int64) - 1]


@cache
def _t_table(risk: float) -> np.ndarray:
    return stdtrit(np.arange(1, 1001), 1 - risk / 2)
