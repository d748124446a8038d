"""What an hour of a community usually looks like, given the hours just before it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from valuescope.events import HOUR
from valuescope.norms.alerts.surprise import normal_score, with_odd_one_out

LEAST_COMMENTS = 30  # an hour, to learn from it
LEAST_TO_FIRE = 60  # an hour; fewer can be a single conversation
HOURS_KEPT = 336
WARM_UP = 24  # judged hours
SPANS = (1, 2)  # the last hour is judged, and the last two together
LOOK_BACK = 6  # hours before a span, whose tone it is expected to carry on
CARRY, CARRY_COMMENTS = 0.85, 100  # the most of that tone that carries on, and the comments at which half of it does
SHARP = 0.6  # standard deviations of single comments; anything smaller is left to the daily detector
TAIL = 60  # degrees of freedom
# A crowd several times that of the hours before is partly other people, who write a little differently. The error
# grows by this many standard deviations for each unit of log growth past the first number.
SURGE, SURGE_ERROR = 3, 0.12
_TO_FIRE = LEAST_TO_FIRE * np.array(SPANS)


@dataclass(frozen=True)
class Hour:
    start: int
    counts: np.ndarray  # by span
    growth: np.ndarray  # comments an hour, over those of the hours before
    means: np.ndarray  # [span, dimension]
    carry: np.ndarray  # [span, 1] the share of the tone of the hours before that should carry on,
    carried: np.ndarray  # [span, dimension] and that share of their mean
    variance: np.ndarray  # of the hour's comments, by dimension
    largest_share: float  # of the largest thread


def describe(starts: list[int], sums: np.ndarray, variances: np.ndarray, largest_shares: np.ndarray) -> list[Hour]:
    """For each hour, `sums` has the count and summed normness of the hours that end with it."""
    spans = np.array([sums[:, -span:].sum(1) for span in SPANS]).swapaxes(0, 1)
    earlier = np.array([sums[:, -span - LOOK_BACK : -span].sum(1) for span in SPANS]).swapaxes(0, 1)
    growth = spans[..., 0] / SPANS / np.maximum(earlier[..., 0] / LOOK_BACK, LEAST_COMMENTS)
    means, tone = spans[..., 1:] / spans[..., :1], CARRY * earlier / (earlier[..., :1] + CARRY_COMMENTS)
    return list(
        map(Hour, starts, spans[..., 0], growth, means, tone[..., :1], tone[..., 1:], variances, largest_shares)
    )


@dataclass
class Hours:
    # A row for each judged hour: start, largest share, counts, mean, variance, then each span's unexpected part.
    table: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    def __post_init__(self) -> None:
        self._usual: tuple[np.ndarray, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.table)

    def usual(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of an hour, and the standard deviation of single comments."""
        if self._usual is None:
            mean, variance = (np.einsum("hi->i", self.table)[2 + len(SPANS) :] / len(self)).reshape(2 + len(SPANS), -1)[
                :2
            ]
            self._usual = mean, np.sqrt(np.maximum(variance, 1e-4))
        return self._usual

    def usual_largest_share(self) -> float:
        return float(np.median(self.table[:, 1]))

    def expect(self, hour: Hour) -> np.ndarray:
        """[span, dimension]"""
        return (self.usual()[0] if len(self) else hour.means[0]) * (1 - hour.carry) + hour.carried

    def learn(self, hour: Hour, expected: np.ndarray) -> None:
        parts = [hour.start, hour.largest_share], hour.counts, hour.means[0], hour.variance
        row = np.concatenate([*parts, (hour.means - expected).ravel()])
        self.table, self._usual = np.concatenate([self.table[1 - HOURS_KEPT :].reshape(-1, len(row)), row[None]]), None

    def sharp(self, hour: Hour, expected: np.ndarray, false_alerts: float) -> tuple[int, np.ndarray] | None:
        """The shortest span that is far from expected and very surprising; its excess, on those dimensions only."""
        if len(self) < WARM_UP or (hour.counts < _TO_FIRE).all():
            return None
        usual, deviation = self.usual()
        excess = (hour.means - expected) / deviation
        # It has to be going on now, and away from the usual: a burst's end is not another.
        large = (np.abs(excess) >= SHARP) & (np.sign(excess) * (hour.means[0] - usual) / deviation >= SHARP / 2)
        if not large.any():
            return None
        hours_a_year = 365 * 24 * min(len(self) * HOUR / (hour.start - self.table[0, 0]), 1)
        needed = -ndtri(false_alerts / max(hours_a_year, 365) / (2 * len(usual)))
        for i, span in enumerate(SPANS):
            past, counts = self._blocks()[:, 2 + i] / deviation, self.table[:, 2 + i]
            error = _error(past, counts)
            surge = SURGE_ERROR * np.log(max(hour.growth[i] / SURGE, 1))
            t = with_odd_one_out(excess[i] / np.hypot(error(hour.counts[i]), surge), past / error(counts[:, None]))
            found = large[i] & (np.abs(normal_score(t, min(TAIL, 3 * len(self)))) >= needed)
            if found.any() and hour.counts[i] >= _TO_FIRE[i]:
                return span, excess[i] * found
        return None

    def _blocks(self) -> np.ndarray:
        return self.table[:, 2 + len(SPANS) :].reshape(len(self), 2 + len(SPANS), -1)


def _error(past: np.ndarray, counts: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Each dimension's standard error for a count n, as a + b/n in variance. Replies that echo each other raise b."""
    squares, inverse = np.square(past), 1 / counts
    pooled, spread = squares.mean(1), inverse - inverse.mean()
    b = np.clip(spread @ pooled / (spread @ spread + 1e-12), 1, 3)
    a = max(pooled.mean() - b * inverse.mean(), 0.08**2)
    scale = np.maximum((squares / (a + b * inverse[:, None])).mean(0), 0.7)
    return lambda count: np.sqrt(scale * (a + b / count))
