"""Mergeable sums, from which every window's statistics follow."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

BINS = 5
# Threads are hashed into groups. A thread stays in its group across time buckets, so groups are independent units
# whose sums merge (the method of random groups: Wolter, Introduction to Variance Estimation, chapter 2).
GROUPS = 20


def bin_of(normness: np.ndarray) -> np.ndarray:
    """Equal-width bins on [0, 1]; the last one includes 1.

    >>> bin_of(np.array([0.0, 0.19, 0.2, 0.99, 1.0]))
    array([0, 0, 1, 4, 4])
    """
    return np.minimum(normness * BINS, BINS - 1).astype(np.int64)


@dataclass(frozen=True)
class Sums:
    """Powers of preference y and normness x, added up per dimension and bin.

    >>> one = Sums.of(np.array([[0.9]]), np.array([2.0]), np.array([0]), threaded=1)
    >>> (one + one).grouped[:, 0, 0, 4].tolist()
    [2.0, 4.0, 8.0, 1.8]
    """

    grouped: np.ndarray  # [1 y y² x, group, dimension, bin]; x has a meaning only when summed over the bins
    pooled: np.ndarray  # [y³ y⁴ x², dimension, bin]
    threaded: int  # comments whose thread is known

    @classmethod
    def of(cls, normness: np.ndarray, preference: np.ndarray, group: np.ndarray, threaded: int) -> "Sums":
        return cls.each(normness, preference, group, [threaded], part=0)[0]

    @classmethod
    def each(
        cls,
        normness: np.ndarray,
        preference: np.ndarray,
        group: np.ndarray,
        threaded: list[int],
        part: np.ndarray | int,
    ) -> list["Sums"]:
        """The sums of several sets of rows at once. `part` is each row's set, and `threaded` has a count for each."""
        normness, dimensions, parts = normness.T, normness.shape[1], len(threaded)
        size = dimensions * BINS
        cell = bin_of(normness) + np.arange(0, size, BINS)[:, None]
        in_group, cell = (cell + size * (part * GROUPS + group)).ravel(), (cell + size * part).ravel()
        x, y, square = normness.ravel(), preference, preference * preference
        y, square, cube, fourth = (
            np.array([y, square, square * y, square * square]).repeat(dimensions, 0).reshape(4, -1)
        )
        grouped, pooled = np.zeros((4, parts * GROUPS * size)), np.zeros((3, parts * size))
        np.add.at(grouped[0], in_group, 1.0)
        for total, power in zip(grouped[1:], (y, square, x), strict=True):
            np.add.at(total, in_group, power)
        for total, power in zip(pooled, (cube, fourth, x * x), strict=True):
            np.add.at(total, cell, power)
        fields = (
            grouped.reshape(4, parts, GROUPS, dimensions, BINS).swapaxes(0, 1),
            pooled.reshape(3, parts, dimensions, BINS).swapaxes(0, 1),
            threaded,
        )
        return list(map(cls, *fields))

    @classmethod
    def zero(cls, dimensions: int) -> "Sums":
        return cls(np.zeros((4, GROUPS, dimensions, BINS)), np.zeros((3, dimensions, BINS)), 0)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.grouped + other.grouped, self.pooled + other.pooled, self.threaded + other.threaded)

    @property
    def count(self) -> int:
        return int(self.grouped[0, :, 0].sum())


@dataclass
class DailySums:
    """The sums of some finished days, a row each, in a third of the memory."""

    numbers: list[int] = field(default_factory=list)
    columns: list[np.ndarray] = field(default_factory=list)

    def add(self, number: int, sums: Sums, keep: int) -> None:
        """Days come in order, and only the last `keep` of the calendar stay."""
        counts = sums.grouped[0].astype(np.min_scalar_type(int(sums.grouped[0].max())))
        powers, x = sums.grouped[1:3].astype(np.float32), np.einsum("gdb->gd", sums.grouped[3]).astype(np.float32)
        row = [np.array([each]) for each in (counts, powers, x, sums.pooled, sums.threaded)]
        if (first := bisect_left(self.numbers, number + 1 - keep)) < len(self.numbers):
            row = [np.concatenate([old[first:], new]) for old, new in zip(self.columns, row, strict=True)]
        self.numbers, self.columns = [*self.numbers[first:], number], row

    def since(self, number: int, dimensions: int) -> Sums:
        if (first := bisect_left(self.numbers, number)) == len(self.numbers):
            return Sums.zero(dimensions)
        counts, powers, x, pooled, threaded = (each[first:].sum(0, np.float64) for each in self.columns)
        grouped = np.zeros((4, *counts.shape))
        grouped[0], grouped[1:3], grouped[3, ..., 0] = counts, powers, x
        return Sums(grouped, pooled, int(threaded))
