"""From sums to the paper's measures, with 95% intervals (Park et al. 2024, section 3.1 and appendix K).

Many windows are measured at once. Arrays are [window, group, dimension, bin], or that without the group.
NaN means that there is no value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import stdtrit

from valuescope.norms.sums import BINS, Sums

LEAST_COMMENTS = 20  # for any value
MANY_GROUPS = 8  # for threads to be the unit of an interval
FLAT_RISK = 0.05  # of calling any of a window's flat curves sloped
CENTRES = (np.arange(BINS) + 0.5) / BINS
_PAIRS = np.array([np.eye(BINS)[i] - np.eye(BINS)[j] for i, j in combinations(range(BINS), 2)])


@dataclass(frozen=True)
class _Mean:
    """A mean with its uncertainty under either unit."""

    value: np.ndarray
    variance: np.ndarray  # if comments are independent
    shifts: np.ndarray  # the change on leaving out each group, scaled so that its squares add up to the variance
    freedom: np.ndarray

    @classmethod
    def of(cls, count: np.ndarray, total: np.ndarray, square: np.ndarray, by_thread: np.ndarray) -> "_Mean":
        """`count` and `total` are per group, `square` is the sum of squares over all groups."""
        n = count.sum(1)
        value = np.where(n >= LEAST_COMMENTS, total.sum(1) / n, np.nan)
        variance = np.maximum(square / n - value**2, 0) / (n - 1)
        groups = (count > 0).sum(1)
        scale = np.sqrt(np.maximum(groups - 1, 0) / groups) * by_thread
        shifts = (total - value[:, None] * count) / np.maximum(n[:, None] - count, 1) * scale[:, None]
        effective_groups = n**2 / np.square(count).sum(1)
        freedom = np.where(by_thread, np.maximum(effective_groups - 1, 3), n - 1)
        return cls(value, variance, np.nan_to_num(shifts), np.nan_to_num(freedom))

    def margin(self) -> np.ndarray:
        """Threads widen an interval and never narrow it."""
        return _critical(self.freedom, 0.05) * np.sqrt(np.maximum(self.variance, np.square(self.shifts).sum(1)))

    def error_of(self, weights: np.ndarray) -> np.ndarray:
        """Standard errors of weighted sums of bins. `weights` is [window, dimension, bin, sum]."""
        independent = np.nan_to_num(self.variance)[:, :, None] @ np.square(weights)
        grouped = np.square(self.shifts.transpose(0, 2, 1, 3) @ weights).sum(2)
        return np.sqrt(np.maximum(independent[:, :, 0], grouped))


def measure(windows: Sequence[Sums]) -> dict[str, np.ndarray]:
    """Every measure as [window, dimension, bin]; those of a whole curve have 1 in place of the bin."""
    grouped = np.stack([sums.grouped for sums in windows], axis=1)
    pooled = np.stack([sums.pooled for sums in windows], axis=1)
    sizes = grouped[0, :, :, 0].sum(2)
    known = 2 * np.array([sums.threaded for sums in windows]) > sizes.sum(1)
    by_thread = (known & ((sizes > 0).sum(1) >= MANY_GROUPS))[:, None, None]
    if not by_thread.any():
        grouped = grouped.sum(2, keepdims=True)
    whole, whole_pooled = grouped.sum(-1, keepdims=True), pooled.sum(-1, keepdims=True)
    count, comments = grouped[0].sum(1), whole[0].sum(1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ni = _Mean.of(grouped[0], grouped[1], grouped[2].sum(1), by_thread)
        normness = _Mean.of(whole[0], whole[3], whole_pooled[2], by_thread)
        return {
            "count": count,
            "share": np.where(comments >= LEAST_COMMENTS, count / comments, np.nan),
            **_interval("ni", ni.value, ni.margin()),
            **_crystallization("cr", grouped, pooled, by_thread),
            "comments": comments,
            "by_thread": np.broadcast_to(by_thread, comments.shape),
            **_interval("normness", normness.value, normness.margin()),
            **_crystallization("overall_cr", whole, whole_pooled, by_thread),
            **_peak(ni),
            **_difference(ni),
        }


def _interval(name: str, value: np.ndarray, margin: np.ndarray) -> dict[str, np.ndarray]:
    return {name: value, f"{name}_low": value - margin, f"{name}_high": value + margin}


def _crystallization(name: str, grouped: np.ndarray, pooled: np.ndarray, by_thread: np.ndarray) -> dict:
    """CR = n / Σ(y - NI)². The variance is a mean of squared deviations, with its interval on the log scale."""
    n, y, y2 = grouped[:3].sum(2)
    mean = y / n
    deviations = grouped[2] - 2 * mean[:, None] * grouped[1] + mean[:, None] ** 2 * grouped[0]
    fourth = pooled[1] - 4 * mean * pooled[0] + 6 * mean**2 * y2 - 3 * mean**4 * n
    variance = _Mean.of(grouped[0], deviations, fourth, by_thread)
    value = np.where(variance.value > 1e-9, 1 / variance.value, np.nan)
    factor = np.exp(np.minimum(variance.margin() * value, 20))
    return {name: value, f"{name}_low": value / factor, f"{name}_high": value * factor}


def _peak(ni: _Mean) -> dict[str, np.ndarray]:
    """PMR, where two bins differ or the curve has a trend. Its interval spans the bins not clearly below it."""
    present = ~np.isnan(ni.value)
    values = np.nan_to_num(ni.value)
    freedom = np.where(present, ni.freedom, np.inf).min(-1, keepdims=True)
    middle = (CENTRES * present).sum(-1, keepdims=True) / present.sum(-1, keepdims=True)
    trend = np.nan_to_num((CENTRES - middle) * present)
    pairs = _PAIRS.T * (~present @ np.abs(_PAIRS.T) == 0)[:, :, None]
    contrasts = np.concatenate([pairs, trend[..., None]], axis=-1)
    # The curve's risk is split evenly between the trend and all the pairs together.
    risk = FLAT_RISK / values.shape[1] / 2
    limits = [*[_critical(freedom, risk / len(_PAIRS))] * len(_PAIRS), _critical(freedom, risk)]
    size = np.abs((values[..., None] * contrasts).sum(2))
    sloped = (size > np.concatenate(limits, -1) * ni.error_of(contrasts) + 1e-9).any(-1, keepdims=True)

    top = np.where(present, values, -np.inf).argmax(-1, keepdims=True)
    against_top = np.eye(BINS)[top[..., 0]][..., None] - np.eye(BINS)
    gap = np.take_along_axis(values, top, -1) - values
    rival = present & (gap <= _critical(freedom, 0.05) * ni.error_of(against_top))
    low = np.where(rival, CENTRES, 1).min(-1, keepdims=True) - 0.5 / BINS
    high = np.where(rival, CENTRES, 0).max(-1, keepdims=True) + 0.5 / BINS
    found = {"pmr": CENTRES[top], "pmr_low": low, "pmr_high": high}
    return {name: np.where(sloped, value, np.nan) for name, value in found.items()}


def _difference(ni: _Mean) -> dict[str, np.ndarray]:
    """PRD: the area above zero less the area below, which is the mean of the bins. It needs all of them."""
    error = ni.error_of(np.full((*ni.value.shape, 1), 1 / BINS))
    freedom = ni.freedom.min(-1, keepdims=True)
    return _interval("prd", ni.value.mean(-1, keepdims=True), _critical(freedom, 0.05) * error)


def _critical(freedom: np.ndarray, risk: float) -> np.ndarray:
    table = _t_table(risk)
    return table[np.clip(freedom + 1e-6, 1, len(table)).astype(np.int64) - 1]


@cache
def _t_table(risk: float) -> np.ndarray:
    return stdtrit(np.arange(1, 1001), 1 - risk / 2)
