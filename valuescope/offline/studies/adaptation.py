"""How the same authors write in two communities (the paper's table 17)."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from statsmodels.stats.weightstats import DescrStatsW

from valuescope.errors import ValuescopeError
from valuescope.offline.studies import figures
from valuescope.offline.studies.result import RISK, Result, with_p_values

LEAST_COMMENTS = 2  # of an author in each community
LEAST_USERS = 5  # with fewer, a row would come close to rating a person
MOST_DRAWN = 40


def study(batches: Iterable[pl.DataFrame], dimensions: list[str]) -> Result:
    means = _means(batches, dimensions)
    pairs = means.join(means, on="author", suffix=" to").filter(pl.col("community") < pl.col("community to"))
    keys = "community", "community to"
    enough = pairs.filter(pl.len().over(keys) >= LEAST_USERS).sort(*keys, *dimensions)
    if enough.is_empty():
        raise ValuescopeError(
            f"no two communities share {LEAST_USERS} authors with {LEAST_COMMENTS} or more comments in each"
            if len(means)
            else f"no author has {LEAST_COMMENTS} comments in a community; the comments need an `author` field"
        )
    rows = with_p_values(pl.concat(_test(users, dimensions) for users in enough.partition_by(keys)))
    clear = rows.filter(pl.col("p_value") < RISK)
    tested = len(rows) // len(dimensions)
    notes = [f"{len(clear)} of {len(rows)} differences are significant (*) after Holm's correction."]
    if few := pairs.n_unique(keys) - tested:
        notes.append(f"Pairs left out for sharing fewer than {LEAST_USERS} authors: {few}.")
    cells = [f"{value:+.3f}{'*' * (p < RISK)}" for value, p in rows.select("difference", "p_value").rows()]
    brief = rows.with_columns(cell=pl.Series(cells)).pivot("dimension", index=["from", "to", "users"], values="cell")
    return Result(rows, _draw(rows, dimensions), brief, notes)


def _means(batches: Iterable[pl.DataFrame], dimensions: list[str]) -> pl.DataFrame:
    """Each author's mean normness in each community."""
    keys, scores = ("community", "author"), pl.col(dimensions).cast(pl.Float64)
    sums = pl.concat(batch.drop_nulls("author").group_by(keys).agg(scores.sum(), pl.len()) for batch in batches)
    totals = sums.group_by(keys).sum().filter(pl.col("len") >= LEAST_COMMENTS)
    return totals.select(*keys, scores / pl.col("len"))


def _test(users: pl.DataFrame, dimensions: list[str]) -> pl.DataFrame:
    changes = users.select(pl.col(f"{name} to") - pl.col(name) for name in dimensions).to_numpy()
    paired = DescrStatsW(changes.round(9))  # the same comments in another order must give no change at all
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values, (low, high) = paired.ttest_mean()[1], paired.tconfint_mean(RISK)
    return pl.DataFrame(
        {
            "from": users["community"][0],
            "to": users["community to"][0],
            "dimension": dimensions,
            "difference": paired.mean,
            "low": low,
            "high": high,
            "users": len(users),
            "p_uncorrected": np.nan_to_num(p_values, nan=1),  # NaN where nobody changed
        }
    )


@figures.styled
def _draw(rows: pl.DataFrame, dimensions: list[str]) -> Figure:
    rows = rows.sort("users", descending=True, maintain_order=True).head(MOST_DRAWN * len(dimensions))
    pairs = [f"{a} → {b} ({n:,})" for a, b, n in rows.select("from", "to", "users").rows()[:: len(dimensions)]]
    title = "Change in the same authors' normness, for the pairs that share the most authors"
    figure, (row,) = figures.panels(title, [""], dimensions, [0.22 * len(pairs) + 0.6])
    colours = {"significant after correction": figures.COLOURS[1], "not significant": figures.COLOURS[-1]}
    for axes, dimension in zip(row, dimensions, strict=True):
        own = rows.filter(dimension=dimension)
        clear = own["p_value"] < RISK
        for chosen, colour in zip((clear, ~clear), colours.values(), strict=True):
            figures.intervals(
                axes, chosen.arg_true().to_numpy(), own.filter(chosen)["difference", "low", "high"], colour
            )
        figures.zero(axes, upright=True)
    figures.list_down(row[0], pairs)
    figures.legend(figure, colours)
    return figure
