"""Norms over time round a date (the paper's figure 6)."""

import math
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from valuescope.errors import ValuescopeError
from valuescope.events import DAY
from valuescope.norms import words
from valuescope.norms.curves import LEAST_COMMENTS
from valuescope.norms.windows import VOTED
from valuescope.offline.studies import figures, interrupted
from valuescope.offline.studies.comments import NO_VOTES, midnight
from valuescope.offline.studies.interrupted import BEND, JUMP
from valuescope.offline.studies.result import RISK, Result, corrected, csv, with_p_values

NI, NORMNESS = "ni", "normness"
LEAST_POINTS, MOST_POINTS = 5, 60  # on each side of the date
LOW, HIGH = 0.4, 0.6  # the two lower bins end here, and the two upper ones start
_FOUND = "mean_before", "mean_after", "jump", "low", "high", "trend_change", "trend_p_value", "p_uncorrected"
_LABELS = {NI: "NI, upper bins less lower", NORMNESS: "mean normness"}


def study(communities: Iterable[pl.DataFrame], dimensions: list[str], series: str, day: date, days: int) -> Result:
    found, lines, absent = [], [], []
    for comments in communities:
        name = comments["community"][0]
        near = comments.with_columns(day=(pl.col("created_utc") - midnight(day)) // DAY)
        near = near.filter(pl.col("day").is_between(-days, days - 1))
        tests = list(_tests(near, dimensions, series))
        if not any(len(points) for _, points in tests):
            absent.append(words.label(name))
            continue
        for row, points in tests:
            heads = {"community": name, "dimension": row["dimension"], "measure": row["measure"]}
            found.append(heads | row)
            if len(points):
                lines.append(points.select(*(pl.lit(text).alias(key) for key, text in heads.items()), pl.all()))
    if not found:
        raise ValuescopeError(
            f"too little data within {days} days of {day}: a community needs {LEAST_POINTS} points on each side. "
            f"A point needs {LEAST_COMMENTS} comments, and spans a day or at least 1/{MOST_POINTS} of the longer side"
        )
    rows = with_p_values(pl.DataFrame(found, infer_schema_length=None).cast(dict.fromkeys(_FOUND, pl.Float64)))
    rows = rows.with_columns(trend_p_value=corrected(rows["trend_p_value"]))
    points = pl.concat(lines)
    notes = [f"{(rows['p_value'] < RISK).sum()} of {rows['p_value'].count()} jumps are significant after correction."]
    if series == VOTED and NI not in points["measure"]:
        notes.append(f"Too few votes for NI. {NO_VOTES}")
    if absent:
        notes.append(f"Too few comments on one side of {day}: {words.listed(absent)}.")
    brief = rows.select("community", "dimension", "measure", *_FOUND[:5], "p_value")
    return Result(rows, _draw(rows, points, dimensions, day), brief, notes, {"event_points.csv": csv(points)})


def _tests(near: pl.DataFrame, dimensions: list[str], series: str) -> Iterator[tuple[dict[str, Any], pl.DataFrame]]:
    """A row for each dimension and measure, with the points that it was fitted on, if any."""
    for dimension in dimensions:
        x, y = pl.col(dimension).cast(pl.Float64), pl.col(series).cast(pl.Float64)
        upper, lower = y.filter(x >= HIGH), y.filter(x < LOW)
        measures = {
            NI: (upper.mean() - lower.mean(), pl.min_horizontal(upper.count(), lower.count())),
            NORMNESS: (x.mean(), x.count()),
        }
        for measure, (value, count) in measures.items():
            row: dict[str, Any] = {"dimension": dimension, "measure": measure, "step_days": None, "points": None}
            row |= dict.fromkeys(_FOUND)
            step, points = _points(near, value, count)
            if not step:
                yield row, points
                continue
            fit = interrupted.fit(points["step"].to_numpy(), points["value"].to_numpy())
            jump, margin = fit.terms[JUMP], fit.margins[JUMP]
            means = (side["value"].mean() for side in _sides(points, "step"))
            trend = fit.terms[BEND] / step, fit.p_values[BEND]
            values = *means, jump, jump - margin, jump + margin, *trend, fit.p_values[JUMP]
            row |= {"step_days": step, "points": len(points), **dict(zip(_FOUND, values, strict=True))}
            yield row, points.select(day=(pl.col("step") + 0.5) * step, value="value", fitted=fit.line)


def _points(near: pl.DataFrame, value: pl.Expr, count: pl.Expr) -> tuple[int, pl.DataFrame]:
    """The series in steps of so many days that most have enough comments. A step of 0 says that none serves."""
    best = 0, pl.DataFrame()
    days = near.select((pl.col("day") + 0.5).abs().max().ceil().fill_null(1)).item()
    step = math.ceil(days / MOST_POINTS)
    while step * LEAST_POINTS <= days:
        steps = near.group_by(step=pl.col("day") // step).agg(value=value, enough=count >= LEAST_COMMENTS)
        points = steps.filter("enough").sort("step")
        if min(map(len, _sides(points, "step"))) >= LEAST_POINTS:
            best = step, points
            if len(points) >= 0.8 * len(steps):
                break
        step += math.ceil(step / 2)
    return best


def _sides(points: pl.DataFrame, time: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    return points.filter(pl.col(time) < 0), points.filter(pl.col(time) >= 0)


@figures.styled
def _draw(rows: pl.DataFrame, points: pl.DataFrame, dimensions: list[str], day: date) -> Figure:
    names = rows.sort("p_value", nulls_last=True)["community"].unique(maintain_order=True)
    colours = dict(zip(names, figures.COLOURS, strict=False))
    figure, grid = figures.panels(f"Before and after {day}", list(_LABELS.values()), dimensions)
    for (name, dimension, measure), own in points.partition_by(
        "community", "dimension", "measure", as_dict=True
    ).items():
        if colour := colours.get(name):
            axes = grid[list(_LABELS).index(measure), dimensions.index(dimension)]
            axes.plot(own["day"], own["value"], ".", color=colour, alpha=0.4, markersize=4)
            for side in _sides(own, "day"):
                axes.plot(side["day"], side["fitted"], color=colour)
    for axes in grid.flat:
        figures.zero(axes, upright=True)
    for axes in grid[-1]:
        axes.set_xlabel("days from the date")
    figures.legend(figure, {words.label(name): colour for name, colour in colours.items()})
    return figure
