"""How well scores order labelled texts, with bootstrap intervals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import kendalltau, spearmanr

from valuescope.errors import ValuescopeError
from valuescope.offline.training.labels import Labels, keys

Score = Callable[[list[str], str], np.ndarray | None]  # texts and a dimension; None where it does not apply
Statistic = Callable[[np.ndarray], float]  # of the units that a resample drew
RESAMPLES = 300
MEAN = "mean"
OURS, LENGTH = "bundle", "length"


def held_out(labels: Labels, most: int) -> Labels:
    """The validation or test rows of a table that marks any, otherwise all; at most `most` ratings or pairs."""

    def rows(table: pl.DataFrame, limit: int) -> pl.DataFrame:
        table = table.filter(pl.col("split").is_in(["validation", "test"])) if table["split"].count() else table
        return table.sample(limit, seed=0) if len(table) > limit else table

    chosen = replace(labels, ratings=rows(labels.ratings, most), pairs=rows(labels.pairs, most))
    if not chosen.texts:
        raise ValuescopeError(f"the labels of {labels.names[0]} have a `split`, but no row is `validation` or `test`")
    return chosen


def measure(labels: Labels, scorers: dict[str, Score]) -> Iterator[dict[str, Any]]:
    """A row for each dimension and metric, and for the mean over several dimensions.

    `length` is scored whichever way round suits it better. Resamples draw comments, or pairs of comments.
    """
    units = {
        "spearman": np.array(keys(labels.ratings["text"].to_list())),
        "pairs": np.add(keys(labels.pairs["lower"].to_list()), keys(labels.pairs["higher"].to_list())),
    }
    units["accuracy"] = units["spearman"]
    for metric, unit in units.items():
        distinct, unit = np.unique(unit, return_inverse=True)
        draws = np.random.default_rng(0).integers(max(len(distinct), 1), size=(RESAMPLES, len(distinct)))
        samples = [np.arange(len(unit))]
        samples += [np.repeat(samples[0], np.bincount(draw, minlength=len(distinct))[unit]) for draw in draws]
        rows = {}
        for name in labels.names:
            statistics = {who: _statistic(labels, name, metric, score) for who, score in scorers.items()}
            if statistics[OURS]:
                values = {who: np.array([*map(each, samples)]) for who, each in statistics.items() if each}
                backwards = (0 if metric == "spearman" else 1) - values[LENGTH]
                values[LENGTH] = max(values[LENGTH], backwards, key=lambda each: each[0])
                count = len(labels.only(name).pairs if metric == "pairs" else labels.only(name).ratings)
                rows[name] = count, values
        if len(rows) > 1:
            means = {who: np.mean([values[who] for _, values in rows.values()], 0) for who in (OURS, LENGTH)}
            rows[MEAN] = len(distinct), means
        for name, (count, values) in rows.items():
            kind = "spearman" if metric == "spearman" else "pairwise accuracy"
            yield {"dimension": name, "metric": kind, "count": count} | {k: _interval(v) for k, v in values.items()}


def _statistic(labels: Labels, name: str, metric: str, score: Score) -> Statistic | None:
    if metric == "pairs":
        own = (labels.pairs["dimension"] == name).to_numpy()
        pairs = labels.pairs.filter(own)
        if not own.any() or (found := score([*pairs["lower"], *pairs["higher"]], name)) is None:
            return None
        right = np.zeros(len(own))
        right[own] = (np.sign(found[len(pairs) :] - found[: len(pairs)]) + 1) / 2
        return lambda rows: right[rows].sum() / max(own[rows].sum(), 1)
    wanted = labels.ratings[name].to_numpy()
    known = ~np.isnan(wanted)
    if len(np.unique(wanted[known])) < 2 or (found := score(labels.ratings["text"].to_list(), name)) is None:
        return None
    compare = _spearman if metric == "spearman" else pairwise_accuracy
    return lambda rows: compare(found[rows[known[rows]]], wanted[rows[known[rows]]])


def _spearman(found: np.ndarray, wanted: np.ndarray) -> float:
    return spearmanr(found, wanted)[0] if np.ptp(found) and np.ptp(wanted) else 0.0


def pairwise_accuracy(found: np.ndarray, wanted: np.ndarray) -> float:
    """Over all pairs whose `wanted` differ, with a tie in `found` as half right. This is (Somers' D + 1) / 2."""

    def untied(values: np.ndarray) -> float:
        return len(values) ** 2 - np.square(np.unique(values, return_counts=True)[1]).sum()

    if not untied(found) or not untied(wanted):
        return 0.5
    return (kendalltau(found, wanted)[0] * np.sqrt(untied(found) / untied(wanted)) + 1) / 2


def _interval(values: Sequence[float] | np.ndarray) -> list[float]:
    """The first value, and the 95% range of the rest."""
    return [round(float(each), 4) for each in (values[0], *np.quantile(values[1:], [0.025, 0.975]))]
