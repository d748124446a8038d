"""How often predictions put two comments in the order of their raw votes."""

import numpy as np
import polars as pl

from valuescope.events import HOUR

DRAWS = 400_000  # pairs, at most
DRAWS_PER_COMMENT = 100
LEAST_COMMENTS, LEAST_THREADS = 100, 5
MOST_GROUPS = 200
RESAMPLES = 1000
ACROSS, WITHIN, MATURE = "across threads", "within a thread", "mature scores"
BASELINE = "baseline"


def measure(comments: pl.DataFrame, predictions: dict[str, np.ndarray]) -> dict[str, dict]:
    """For each kind of pair with enough comments: their number, each model's `accuracy`, and its `gain` on a baseline.

    Each figure is in percent, followed by its 95% interval. A comment without a thread counts with those of its hour.
    """
    hour = pl.format(" {}", pl.col("created_utc") // HOUR)
    thread = comments.select(pl.coalesce("thread", hour).rank("dense")).to_series().to_numpy().astype(np.int64)
    votes = comments["votes"].to_numpy()
    kinds = {
        ACROSS: np.ones(len(comments), bool),
        WITHIN: comments["thread"].is_not_null().to_numpy(),
        MATURE: comments["mature"].to_numpy(),
    }
    found = {}
    for kind, rows in kinds.items():
        own = {name: values[rows] for name, values in predictions.items()}
        if rows.sum() >= LEAST_COMMENTS and (result := _compare(votes[rows], thread[rows], own, kind == WITHIN)):
            found[kind] = result
    return found


def _compare(votes: np.ndarray, thread: np.ndarray, predictions: dict[str, np.ndarray], within: bool) -> dict | None:
    """Pairs with equal votes are left out, and equal predictions are half right. Resamples draw threads."""
    random = np.random.default_rng(0)
    _, thread, sizes = np.unique(thread, return_inverse=True, return_counts=True)
    a, b = random.integers(len(votes), size=(2, min(DRAWS, DRAWS_PER_COMMENT * len(votes))))
    if within:
        b = np.argsort(thread, kind="stable")[(sizes.cumsum() - sizes)[thread[a]] + random.integers(sizes[thread[a]])]
    wanted = (votes[a] != votes[b]) & (within | (thread[a] != thread[b]))
    a, b = a[wanted], b[wanted]
    if len(np.unique(thread[a])) < LEAST_THREADS:
        return None
    groups = min(len(sizes), MOST_GROUPS)
    drawn = np.vstack([np.ones(groups), random.multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)])
    cell = thread[a] % groups * groups + thread[b] % groups

    def totals(values: np.ndarray) -> np.ndarray:
        table = np.bincount(cell, values, groups**2).reshape(groups, groups)
        return drawn @ table.diagonal() if within else ((drawn @ table) * drawn).sum(1)

    pairs, order = totals(np.ones(len(a))), np.where(votes[a] > votes[b], 1, -1)
    right = {name: totals(50 + 50 * order * np.sign(each[a] - each[b])) for name, each in predictions.items()}
    shares = {name: total[pairs > 0] / pairs[pairs > 0] for name, total in right.items()}
    gains = {name: share - shares[BASELINE] for name, share in shares.items() if BASELINE in shares}
    return {
        "comments": len(votes),
        "accuracy": {name: _interval(share) for name, share in shares.items()},
        "gain": {name: _interval(gain) for name, gain in gains.items() if name != BASELINE},
    }


def _interval(values: np.ndarray) -> list[float]:
    return [round(float(each), 1) for each in (values[0], *np.quantile(values[1:], [0.025, 0.975]))]
