"""Whether NI and CR foretell a change in NI (the paper's table 2), with checks for regression to the mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from scipy.stats import t as student
from statsmodels.regression.linear_model import OLS

from valuescope.errors import ValuescopeError
from valuescope.norms.curves import MANY_GROUPS
from valuescope.norms.windows import VOTED
from valuescope.offline.studies import figures, periods
from valuescope.offline.studies.comments import NO_VOTES, midnight
from valuescope.offline.studies.periods import CHANGE, CR, NI, Points
from valuescope.offline.studies.result import RISK, Result, with_p_values

POOLED, SIZE = "all", "size"
# The paper's two models, and its reading of them: that strong, divided norms move further, in either direction.
MODELS = {"NI": {"NI": NI}, "NI+CR": {"NI": NI, "CR": CR}, SIZE: {"|NI|": NI, "CR": CR}}
LEAST_POINTS = 5
_MEANINGS = {  # of a positive and a negative coefficient, by term and by whether the model is `SIZE`
    ("NI", False): ("strong norms fade", "strong norms grow"),
    ("CR", False): ("NI rises more where votes are divided", "NI falls more where votes are divided"),
    ("|NI|", True): ("strong norms move further", "strong norms move less"),
    ("CR", True): ("divided norms move less", "divided norms move further"),
}
_ESTIMATES = {"coefficient": "as in the paper", "shuffled": "periods shuffled", "halves": "separate halves"}


@dataclass(frozen=True)
class Plan:
    series: str = VOTED
    cut: date | None = None  # by default each community's median comment
    days: int | None = None  # in a period; by default there are two
    bins: int = 10
    draws: int = 100
    seed: int = 1


def study(communities: Iterable[pl.DataFrame], dimensions: list[str], plan: Plan) -> Result:
    random, cases, used, seen = np.random.default_rng(plan.seed), [], set(), 0
    cut = midnight(plan.cut) if plan.cut else None
    for comments in communities:
        seen += 1
        for pair in periods.pairs(comments.drop_nulls(plan.series), cut, plan.days):
            if case := periods.measure(pair, dimensions, plan.series, plan.bins, plan.draws, random):
                cases.append(case)
                used.add(comments["community"][0])
    found = []
    if cases:
        points = periods.together(cases)
        subsets = {name: points.dimension == number for number, name in enumerate(dimensions)}
        if len(cases) >= MANY_GROUPS:  # dimensions share their comments, so only whole cases are independent
            subsets[POOLED] = points.dimension >= 0
        found = [row for name, own in subsets.items() for model in MODELS for row in _rows(name, model, points, own)]
    if not any("coefficient" in row for row in found):
        raise ValuescopeError(
            f"too little data: a dimension needs {LEAST_POINTS} bins with {periods.LEAST_IN_BIN} comments in both "
            f"periods, and a period {periods.LEAST_UNITS} threads or days. Fewer --bins need fewer comments."
            + (f" {NO_VOTES}" if plan.series == VOTED else "")
        )
    ends = "", "_low", "_high", "_r2"
    numbers = [*(name + end for name in _ESTIMATES for end in ends), "p_ols", "p_uncorrected"]
    schema = dict.fromkeys(["dimension", "model", "term"], pl.String) | {"points": pl.Int64}
    rows = with_p_values(pl.DataFrame(found, schema | dict.fromkeys(numbers, pl.Float64)))
    notes = [f"Pairs of periods: {len(cases)}, from {len(used)} of {seen} communities.", *_verdicts(rows)]
    brief = rows.select(
        *("dimension", "model", "term", "points", "coefficient", pl.col("coefficient_r2").alias("r2"), "p_ols"),
        *("shuffled", "halves", "halves_low", "halves_high", "p_value"),
    )
    return Result(rows, _draw(rows), brief, notes)


def _rows(dimension: str, model: str, points: Points, own: np.ndarray) -> list[dict[str, Any]]:
    terms, case = MODELS[model], points.case[own]
    observed, shuffled, halves = points.observed[:, own], points.shuffled[:, own], points.halves[:, own]
    if model == SIZE:  # noise alone moves a divided or thin bin further, so take away what it does to each
        observed, shuffled, halves = np.abs(observed), np.abs(shuffled), np.abs(halves)
        halves[..., CHANGE] -= (
            np.ma.masked_invalid(np.abs(points.shuffled_halves[:, own, CHANGE])).mean(0).filled(np.nan)
        )
    columns = list(terms.values())
    found: dict[str, Any] = {}
    if paper := _fits(observed, columns):
        (fit, _), (low, high) = paper[0], paper[0][0].conf_int(RISK)[1:].T
        found |= _named("coefficient", fit.params[1:], low, high, fit.rsquared) | {"p_ols": fit.pvalues[1:]}
        if chance := [fit for fit, _ in _fits(shuffled, columns)]:
            middle, low, high = np.quantile([fit.params[1:] for fit in chance], [0.5, RISK / 2, 1 - RISK / 2], axis=0)
            found |= _named("shuffled", middle, low, high, np.median([fit.rsquared for fit in chance]))
        if split := _fits(halves, columns):
            found |= _halves(split, case)
    heads = {"dimension": dimension, "model": model, "points": len(case)}
    return [heads | {"term": term} | {k: v[place] for k, v in found.items()} for place, term in enumerate(terms)]


def _fits(draws: np.ndarray, columns: list[int]) -> list[tuple[Any, np.ndarray]]:
    """Least squares in each draw, with the points that it had. None, unless most draws have enough."""
    fits = []
    for draw in draws:
        known = ~np.isnan(draw).any(1)
        design = np.column_stack([np.ones(known.sum()), draw[known][:, columns]])
        if len(design) >= LEAST_POINTS and (np.ptp(design[:, 1:], axis=0) > 1e-9).all():
            fits.append((OLS(draw[known, CHANGE], design, hasconst=True).fit(), known))
    return fits if 2 * len(fits) > len(draws) else []


def _halves(split: list[tuple[Any, np.ndarray]], case: np.ndarray) -> dict[str, np.ndarray]:
    """The median over the halvings. Errors are never less than the plain ones, and take many cases as units."""
    errors, freedom = [], []
    for fit, known in split:
        cases = len(np.unique(case[known]))
        many = cases >= MANY_GROUPS
        robust = fit.get_robustcov_results("cluster", groups=case[known]) if many else fit.get_robustcov_results("HC3")
        errors.append(np.maximum(fit.bse, robust.bse)[1:])
        freedom.append(cases - 1 if many else fit.df_resid)
    value, error = np.median([fit.params[1:] for fit, _ in split], axis=0), np.median(errors, axis=0) + 1e-12
    margin = student.isf(RISK / 2, np.median(freedom)) * error
    found = _named("halves", value, value - margin, value + margin, np.median([fit.rsquared for fit, _ in split]))
    return found | {"p_uncorrected": 2 * student.sf(np.abs(value) / error, np.median(freedom))}


def _named(name: str, value: np.ndarray, low: np.ndarray, high: np.ndarray, r2: float) -> dict[str, np.ndarray]:
    return {name: value, f"{name}_low": low, f"{name}_high": high, f"{name}_r2": np.full(len(value), r2)}


def _verdicts(rows: pl.DataFrame) -> list[str]:
    if rows["p_value"].is_null().all():
        return ["Too little data for separate halves, so regression to the mean may explain any coefficient."]
    clear = rows.filter(pl.col("p_value") < RISK).select("dimension", "model", "term", "halves").rows()
    found = dict.fromkeys(f"{_MEANINGS[term, model == SIZE][value < 0]} ({name})" for name, model, term, value in clear)
    return [f"On separate halves, {'; '.join(found) or 'neither NI nor CR is shown to foretell change'}."]


@figures.styled
def _draw(rows: pl.DataFrame) -> Figure:
    terms = rows.partition_by("model", "term", as_dict=True)
    names = rows["dimension"].unique(maintain_order=True).to_list()
    headings = [f"{term}, in the {model} model" for model, term in terms]
    title = "Coefficients for the change in NI, with 95% intervals"
    figure, (row,) = figures.panels(title, [""], headings, [0.5 * len(names) + 0.5])
    colours = dict(zip(_ESTIMATES, (figures.COLOURS[0], figures.COLOURS[-1], figures.COLOURS[1]), strict=True))
    for axes, own in zip(row, terms.values(), strict=True):
        for offset, (name, colour) in enumerate(colours.items(), -1):
            figures.intervals(
                axes, np.arange(len(own)) + 0.22 * offset, own[name, f"{name}_low", f"{name}_high"], colour
            )
        figures.zero(axes, upright=True)
    figures.list_down(row[0], names)
    figures.legend(figure, {_ESTIMATES[name]: colour for name, colour in colours.items()})
    return figure
