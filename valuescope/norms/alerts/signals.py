"""The daily statistics that each kind of alert watches.

Those on votes compare a day's comments with each other, so a day on which everything gets more votes moves none.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from valuescope.events import Dimension
from valuescope.norms.alerts.incident import BEHAVIOR, CRYSTALLIZATION, PREFERENCE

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
    influence: np.ndarray  # [comment, signal]


@dataclass(frozen=True)
class Kind:
    name: str
    share: float  # of a community's false alerts
    signals: Callable[[Sequence[Dimension]], list[Signal]]
    read: Callable[[np.ndarray, np.ndarray], Reading]  # from normness and vote residuals


def _mean(influence: np.ndarray) -> Reading:
    return Reading(influence.mean(0), influence.var(0) / (len(influence) - 1), influence)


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
    bend = _standardised(bend - tilt * (bend * tilt).mean(0))
    votes = _standardised(_standardised(residual).clip(-EXTREME, EXTREME))
    influence = np.column_stack([tilt, bend]) * votes[:, None]
    return Reading(influence.mean(0), np.full(influence.shape[1], 1 / (len(votes) - 1)), influence)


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
    count, dimensions = normness.shape
    x, y = normness - normness.mean(0), residual - residual.mean()
    gram = np.einsum("ni,nj->ij", x, x) + np.eye(dimensions)
    size = np.abs(y - np.einsum("ni,i->n", x, np.linalg.solve(gram, np.einsum("ni,n->i", x, y))))
    usual = max(size.mean(), 0.01)
    relative = size / usual - 1
    inside = (np.digitize(normness, PART_EDGES)[:, :, None] == np.arange(3)).reshape(count, -1)
    counts = np.maximum(inside.sum(0), 1)
    influence = np.column_stack([relative, inside * relative[:, None]])
    # Linear in a part's relative size, since the log of a small sample is skewed.
    parts = np.where(counts >= LEAST_IN_PART, 2 * influence[:, 1:].sum(0) / counts, np.nan)
    overall = 2 * np.log(usual) + np.log(count / (count - dimensions / 2))
    noise = 4 * max(relative.var(), 0.5) * np.concatenate([[1 / count], 1 / counts - 1 / count])
    return Reading(np.concatenate([[overall], parts]), noise, influence)


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(0)
    return centred / np.maximum(np.sqrt(np.square(centred).mean(0)), 1e-6)


KINDS = {
    kind.name: kind
    for kind in (
        Kind(BEHAVIOR, 0.15, _behavior_signals, lambda normness, _: _mean(normness)),
        Kind(PREFERENCE, 0.45, _preference_signals, _read_preference),
        Kind(CRYSTALLIZATION, 0.25, _crystallization_signals, _read_crystallization),
    )
}
BURST_SHARE = 0.05  # the shares leave a tenth spare, for days that are not quite as modelled
