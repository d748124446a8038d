"""A community's own preference head, learned from its votes as they mature."""

from dataclasses import dataclass, field

import numpy as np

from valuescope.events import DAY, SKETCH_UNIT
from valuescope.norms.day import Day
from valuescope.norms.exposure import EXTREME
from valuescope.norms.moments import gram

PENALTY = 400  # in votes: the pull toward the bundle's head
HALF_LIFE = 50_000  # votes
LAG = 2  # days from a comment to the first day that starts with all the votes of its own day known
POINT_VOTES = 200  # the fewest in a point of the curve
POINT_GROWTH = 0.25  # a point also spans this share of the votes before it,
POINT_DAYS = 28  # or this many days
POINTS_KEPT = 48
TRIAL_POINTS, TRIAL_VOTES = 4, 1000  # the latest points decide which head is used, once they hold this many votes
_POINT_SUMS = [0, 0, 0, 0, 1, 2, 3, 1, 2], [0, 1, 2, 3, 1, 2, 3, 3, 3]  # among the products of 1, g, o and y


@dataclass(frozen=True)
class Point:
    """Both heads against the votes of some days, which neither had learned from."""

    end: int  # of the last of those days
    learned: int  # votes that the own head had learned from before the first
    votes: int
    general: float  # the correlation of each head's prediction with voted preference
    own: float


@dataclass
class Learner:
    """Ridge regression of what the bundle's head gets wrong, kept as one matrix of moments.

    It learns whole days in order, and a day is predicted by the head of `LAG` days before, so nothing depends on
    when rows or clocks arrive. The own head is used only while it has been the better on days that it had not seen.
    """

    learned: int = 0
    moments: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    heads: dict[int, tuple[np.ndarray, bool]] = field(default_factory=dict)  # and whether to use it, by last day
    # A row for each point: first day, last day, votes learned, then sums of 1, g, o, y, g², o², y², gy, oy.
    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 12)))

    @property
    def in_use(self) -> bool:
        return bool(self.heads) and self.heads[max(self.heads)][1]

    def predict(self, day: Day) -> np.ndarray:
        weight, used = self._head(day)
        general = day.column("preference")
        return general + np.einsum("in,i->n", _features(day), weight) if used else general

    def learn(self, day: Day, voted: np.ndarray) -> None:
        known = ~np.isnan(voted) & day.judged
        if not known.any():
            return
        x, general = _features(day).compress(known, 1), day.column("preference")[known]
        y = voted[known].clip(-EXTREME, EXTREME)
        if len(weight := self._head(day)[0]):
            self._test(day.number, general, general + np.einsum("in,i->n", x, weight), y)
        moments = gram(np.concatenate([x, [y - general]]))
        self.moments = moments + self.moments * 0.5 ** (len(y) / HALF_LIFE) if self.learned else moments
        self.learned += len(y)
        weight = np.linalg.solve(self.moments[:-1, :-1] + PENALTY * np.eye(len(x)), self.moments[:-1, -1])
        self.heads = dict(sorted(self.heads.items())[-LAG - 1 :]) | {day.number: (weight, self._better())}

    def curve(self) -> list[Point]:
        """Oldest first. The last point is left out until it has enough votes."""
        return [
            Point(int(row[1] + 1) * DAY, int(row[2]), int(row[3]), *_correlations(row[3:]))
            for row in self.points
            if row[3] >= POINT_VOTES
        ]

    def _head(self, day: Day) -> tuple[np.ndarray, bool]:
        earlier = [number for number in self.heads if number <= day.number - LAG]
        return self.heads[max(earlier)] if earlier else (np.zeros(0), False)

    def _test(self, number: int, general: np.ndarray, own: np.ndarray, y: np.ndarray) -> None:
        if not len(self.points) or _full(self.points[-1], number):
            kept = np.delete(self.points, POINTS_KEPT // 2, 0) if len(self.points) == POINTS_KEPT else self.points
            self.points = np.vstack([kept, [number, number, self.learned, *np.zeros(9)]])
        self.points[-1, 1] = number
        self.points[-1, 3:] += gram(np.array([np.ones(len(y)), general, own, y]))[_POINT_SUMS]

    def _better(self) -> bool:
        sums = self.points[-TRIAL_POINTS:, 3:].sum(0)
        if sums[0] < TRIAL_VOTES:
            return False
        general, own = _correlations(sums)
        return bool(own - max(general, 0) > 1 / np.sqrt(sums[0]))


def _features(day: Day) -> np.ndarray:
    """[feature, row]. Each is scaled to a spread near 1, so that one penalty suits all."""
    sketch = day.array("sketch").T
    features = np.concatenate([[np.ones(len(day)), 3 * day.column("preference")], day.normness.T, sketch])
    features[2 : -len(sketch)] = (day.normness.T - 0.5) * 12**0.5
    features[-len(sketch) :] *= 1 / SKETCH_UNIT
    return features


def _full(point: np.ndarray, today: int) -> bool:
    first, _, learned, votes = point[:4]
    return votes >= POINT_VOTES and (votes >= POINT_GROWTH * learned or today - first >= POINT_DAYS)


def _correlations(sums: np.ndarray) -> tuple[float, float]:
    means, squares, products = (sums[first : first + 3] / sums[0] for first in (1, 4, 7))
    spread = np.sqrt(np.maximum(squares - means**2, 1e-12))
    general, own = ((products - means[:2] * means[2]) / (spread[:2] * spread[2])).tolist()
    return general, own
