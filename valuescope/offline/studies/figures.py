"""What the figures share. They are drawn without pyplot, so they need no display."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

MOST_LINES = 8
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs stays a name
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")  # Okabe and Ito
styled = matplotlib.rc_context(STYLE)


def panels(
    title: str, rows: Sequence[str], columns: Sequence[str], heights: Sequence[float] | None = None
) -> tuple[Figure, np.ndarray]:
    """A grid with a y label for each row and a heading for each column."""
    heights = heights or [2.4] * len(rows)
    figure = Figure((max(2.6 * len(columns) + 1.2, 8), sum(heights) + 1.2), layout="constrained")
    grid = figure.subplots(len(rows), len(columns), squeeze=False, sharey="row", height_ratios=heights)
    figure.suptitle(title)
    for axes, label in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(label)
    for axes, heading in zip(grid[0], columns, strict=True):
        axes.set_title(heading)
    return figure, grid


def legend(figure: Figure, colours: Mapping[str, str]) -> None:
    marks = [Line2D([], [], color=colour, marker="o") for colour in colours.values()]
    figure.legend(marks, colours, loc="outside lower center", ncols=math.ceil(len(marks) ** 0.7), frameon=False)


def intervals(axes: Axes, places: np.ndarray, values: pl.DataFrame, colour: str) -> None:
    """A dot and a bar at each height, from the columns value, low and high. Null draws nothing."""
    value, low, high = values.cast(pl.Float64).to_numpy().T
    axes.hlines(places, low, high, color=colour)
    axes.plot(value, places, "o", color=colour, markersize=4)


def list_down(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [name[:50] for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def zero(axes: Axes, upright: bool = False) -> None:
    (axes.axvline if upright else axes.axhline)(0, color="#bbbbbb", linewidth=0.8, zorder=0)
