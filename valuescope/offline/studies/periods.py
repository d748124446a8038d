"""NI and CR in two periods of one community: as they were, shuffled, and on separate halves (appendix K)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from valuescope.events import DAY
from valuescope.norms.curves import LEAST_COMMENTS

LEAST_IN_BIN = 2 * LEAST_COMMENTS  # in each period, so that each half has enough
LEAST_UNITS = 4  # threads, or days where threads are unknown, in each period
NI, CR, CHANGE = range(3)


@dataclass(frozen=True)
class Points:
    """A point for each bin. Arrays are [draw, point, (NI, CR, CHANGE)], with NaN where a draw leaves too little."""

    case: np.ndarray  # which pair of periods a point is from
    dimension: np.ndarray
    observed: np.ndarray  # one draw
    shuffled: np.ndarray
    halves: np.ndarray  # NI and CR from one half of the first period, and the change from the other
    shuffled_halves: np.ndarray


def pairs(comments: pl.DataFrame, cut: int | None, days: int | None) -> Iterator[pl.DataFrame]:
    """Comments with `later` for the second period: of all time, or of each `days` twice over, none overlapping."""
    time = pl.col("created_utc")
    if days is None:
        yield comments.with_columns(later=time >= (time.median() // DAY * DAY if cut is None else cut))
        return
    period = (time - (time.min() // DAY * DAY if cut is None else cut - days * DAY)) // (days * DAY)
    yield from comments.with_columns(later=period % 2 == 1, pair=period // 2).partition_by("pair")


def measure(
    comments: pl.DataFrame, dimensions: list[str], series: str, bins: int, draws: int, random: np.random.Generator
) -> Points | None:
    """Threads stay whole when they are shuffled or halved, because their comments share an audience."""
    thread = pl.coalesce("thread", (pl.col("created_utc") // DAY).cast(pl.String))
    unit = comments.select(pl.struct("later", thread).rank("dense")).to_series().to_numpy().astype(np.int64) - 1
    y, later = comments[series].to_numpy().astype(np.float64), comments["later"].to_numpy()
    if min(len(np.unique(unit[side])) for side in (later, ~later)) < LEAST_UNITS:
        return None
    sizes = np.bincount(unit)
    first = np.bincount(unit, later) == 0
    y = y - np.where(later, y[later].mean(), y[~later].mean())
    totals = np.bincount(unit, y)

    blocks, owners = [], []
    for number, name in enumerate(dimensions):
        bin_ = np.minimum((comments[name].to_numpy() * bins).astype(np.int64), bins - 1)
        for rows in _equal_samples(bin_, later, bins, random):
            blocks.append([np.bincount(unit[rows], y[rows] ** power, len(sizes)) for power in range(3)])
            owners.append(number)
    if not blocks:
        return None
    sums = np.array(blocks).transpose(1, 2, 0)  # [1 y y², unit, point]

    def points(known: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Each argument marks units, in every draw. Zero is the ordinary comment among those units."""
        found = []
        with np.errstate(divide="ignore", invalid="ignore"):
            for marked in (known, start, end):
                n, total, square = marked.astype(np.float64) @ sums
                mean = np.where(n >= LEAST_COMMENTS / 2, total / n, np.nan)
                variance = square / n - mean**2
                ordinary = (marked @ totals) / (marked @ sizes)
                found.append((mean - ordinary[:, None], np.where(variance > 1e-9, 1 / variance, np.nan)))
        return np.stack([*found[0], found[1][0] - found[2][0]], axis=-1)

    def share(among: np.ndarray, part: float) -> np.ndarray:
        """In each draw, random units of `among` that hold about `part` of its comments."""
        order = random.random(among.shape).argsort(1)
        weight = np.take_along_axis(among * sizes, order, 1)
        chosen = np.empty_like(among)
        np.put_along_axis(chosen, order, weight.cumsum(1) - weight / 2 < part * weight.sum(1, keepdims=True), 1)
        return chosen & among

    def halved(early: np.ndarray) -> np.ndarray:
        half = share(early, 0.5)
        return points(half, early & ~half, ~early)

    real = np.tile(first, (draws, 1))
    mixed = share(np.ones_like(real), sizes[first].sum() / sizes.sum())
    observed, shuffled = (points(early, early, ~early) for early in (real[:1], mixed))
    return Points(np.zeros(len(owners), np.int64), np.array(owners), observed, shuffled, halved(real), halved(mixed))


def _equal_samples(bin_: np.ndarray, later: np.ndarray, bins: int, random: np.random.Generator) -> list[np.ndarray]:
    """The rows of each bin that both periods fill, cut in each period to the size of its smallest such bin."""
    cells = [[np.flatnonzero(side & (bin_ == number)) for side in (~later, later)] for number in range(bins)]
    cells = [cell for cell in cells if min(map(len, cell)) >= LEAST_IN_BIN]
    least = [min(map(len, period)) for period in zip(*cells, strict=True)]
    return [
        np.concatenate([random.choice(rows, size, replace=False) for rows, size in zip(cell, least, strict=True)])
        for cell in cells
    ]


def together(cases: list[Points]) -> Points:
    numbered = np.repeat(np.arange(len(cases)), [len(each.case) for each in cases])
    draws = ([getattr(each, name) for each in cases] for name in ("observed", "shuffled", "halves", "shuffled_halves"))
    return Points(numbered, np.concatenate([each.dimension for each in cases]), *(np.hstack(part) for part in draws))
