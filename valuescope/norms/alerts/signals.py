"""The daily statistics that each kind of alert watches.

Those on votes compare a day's comments with each other, so a day on which everything gets more votes moves none.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from valuescope.events import Dimension
from valuescope.norms.alerts.incident import BEHAVIOR, CRYSTALLIZATION, PREFERENCE
from valuescope.norms.moments import gram

LEAST_COMMENTS = 20  # for a day to be judged
LEAST_IN_PART = 15
PART_EDGES = (0.4, 0.6)  # a scale's low end, middle and high end
EXTREME = 3.5  # a residual is cut to this many of the day's deviations


@dataclass(frozen=True)
class Signal:
    dimension: str | None
    measure: str
    words: tuple[str, str]  # for a fall and for a rise
    share: float  # of the kind's false alerts
    floor: float  # days are taken to differ by this much at least, so that a change too small to matter stays quiet
    size: float  # of the change that it should find fastest
    rises_only: bool = False


@dataclass(frozen=True)
class Reading:
    """Each signal's value over some comments, and each comment's part in it."""

    value: np.ndarray  # NaN where there are too few comments
    noise: np.ndarray  # the variance that sampling alone gives it
    influence: Callable[[int], np.ndarray]  # in a signal


@dataclass(frozen=True)
class Kind:
    name: str
    share: float  # of a community's false alerts
    signals: Callable[[Sequence[Dimension]], list[Signal]]
    read: Callable[[np.ndarray, np.ndarray], Reading]  # from normness as [dimension, comment], and vote residuals


def _mean(influence: np.ndarray) -> Reading:
    count = influence.shape[1]
    mean = influence.sum(1) / count
    centred = influence - mean[:, None]
    return Reading(mean, _covariance(centred, centred)[:, 0] / (count - 1), lambda signal: influence[signal])


def _behavior_signals(dimensions: Sequence[Dimension]) -> list[Signal]:
    return [Signal(d.name, "mean normness", d.comparatives, 1 / len(dimensions), 0.02, 0.14) for d in dimensions]


def _preference_signals(dimensions: Sequence[Dimension]) -> list[Signal]:
    share = 1 / len(dimensions)
    tilts = [
        Signal(d.name, "correlation with votes", (d.poles[0], d.poles[1]), 0.9 * share, 0.035, 0.3) for d in dimensions
    ]
    bends = [
        Signal(
            d.name,
            "correlation of extremeness with votes",
            (d.levels[2], f"very {d.poles[0]} or very {d.poles[1]}"),
            0.1 * share,
            0.035,
            0.3,
        )
        for d in dimensions
    ]
    return tilts + bends


def _read_preference(normness: np.ndarray, residual: np.ndarray) -> Reading:
    """The tilt of each curve, then its bend."""
    tilt = _standardised(normness)
    bend = tilt**2
    bend = _standardised(bend - tilt * _covariance(bend, tilt))
    votes = _standardised(_standardised(residual).clip(-EXTREME, EXTREME))
    shapes = np.concatenate([tilt, bend])
    noise = np.full(len(shapes), 1 / (len(votes) - 1))
    return Reading(_covariance(shapes, votes)[:, 0], noise, lambda signal: shapes[signal] * votes)


def _crystallization_signals(dimensions: Sequence[Dimension]) -> list[Signal]:
    parts = [(d, part) for d in dimensions for part in (d.poles[0], d.levels[2], d.poles[1])]
    return [
        Signal(None, "agreement", ("", ""), 0.85, 0.07, np.log(2), rises_only=True),
        *(
            Signal(d.name, "relative agreement", ("", w), 0.15 / len(parts), 0.07, np.log(2), rises_only=True)
            for d, w in parts
        ),
    ]


def _read_crystallization(normness: np.ndarray, residual: np.ndarray) -> Reading:
    """The log variance of what normness leaves unexplained; then the same in each part, less that of the whole.

    It is estimated from absolute deviations, which the long tail of votes disturbs less than squares.
    """
    dimensions, count = normness.shape
    x, y = _centred(normness), _centred(residual)
    slopes = np.linalg.solve(gram(x) + np.eye(dimensions), np.einsum("in,n->i", x, y))
    size = np.abs(y - np.einsum("in,i->n", x, slopes))
    usual = max(size.sum() / count, 0.01)
    relative = size / usual - 1
    low, high = normness < PART_EDGES[0], normness >= PART_EDGES[1]
    inside = np.concatenate([low, low == high, high], axis=1).reshape(-1, count)
    counts = np.maximum(inside.sum(1), 1)
    # Linear in a part's relative size, since the log of a small sample is skewed.
    parts = np.where(counts >= LEAST_IN_PART, 2 * np.einsum("in,n->i", inside, relative) / counts, np.nan)
    overall = 2 * np.log(usual) + np.log(count / (count - dimensions / 2))
    noise = (
        4
        * max(_covariance(relative, _centred(relative))[0], 0.5)
        * np.concatenate([[1 / count], 1 / counts - 1 / count])
    )
    return Reading(np.concatenate([[overall], parts]), noise, lambda i: relative * inside[i - 1] if i else relative)


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.sum(-1, keepdims=True) / values.shape[-1]


def _covariance(values: np.ndarray, centred: np.ndarray) -> np.ndarray:
    return np.einsum("...n,...n->...", values, centred)[..., None] / values.shape[-1]


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = _centred(values)
    return centred / np.maximum(np.sqrt(_covariance(centred, centred)), 1e-6)


KINDS = {
    kind.name: kind
    for kind in (
        Kind(BEHAVIOR, 0.15, _behavior_signals, lambda normness, _: _mean(normness)),
        Kind(PREFERENCE, 0.45, _preference_signals, _read_preference),
        Kind(CRYSTALLIZATION, 0.25, _crystallization_signals, _read_crystallization),
    )
}
BURST_SHARE = 0.05  # the shares leave a tenth spare, for days that are not quite as modelled
