"""Return potential curves, on real comments and on rewrites (the paper's figures 3 to 5)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from valuescope.errors import ValuescopeError
from valuescope.events import LAST_TIME, Dimension, community_key
from valuescope.norms import distilled, table, words
from valuescope.norms.curves import CENTRES, LEAST_COMMENTS
from valuescope.norms.day import Day
from valuescope.norms.sums import Sums
from valuescope.norms.windows import ALL, PREDICTED, VOTED, Window
from valuescope.offline.studies import figures
from valuescope.offline.studies.result import Result
from valuescope.sources import scored

DISTILLED = "distilled"
Groups = Mapping[str, Sequence[str]]
_LABELS = {VOTED: "voted preference", PREDICTED: "predicted preference", DISTILLED: "change in predicted preference"}
_MEASURES = [f"{name}{end}" for name in ("ni", "cr", "pmr", "prd") for end in ("", "_low", "_high")]
_MOST_LISTED = 30


class _Header(msgspec.Struct):
    format: Literal[1]
    bundle: str


def read_rewrites(path: Path, top_level: bool) -> tuple[str, pl.DataFrame]:
    """The bundle's id and the rewrites, from `simulate`'s folder or its table."""
    path = path / "distilled.parquet" if path.is_dir() else path
    try:
        with path.open("rb") as file:
            header = msgspec.json.decode(pl.read_parquet_metadata(file).get(scored.KEY, "{}"), type=_Header)
        rewrites = (
            pl.scan_parquet(path, glob=False)
            .filter(pl.col("top_level") | (not top_level))
            .select(
                pl.col("id", "community", "dimension").cast(pl.String),
                pl.col("created_utc").cast(pl.Int64),
                thread=pl.coalesce("thread", "id").cast(pl.String),  # one comment's rewrites are not independent
                moved=(pl.col("normness") - pl.col("original_normness")).clip(-1, 1),
                gained=pl.col("preference") - pl.col("original_preference"),
            )
            .drop_nans()
            .drop_nulls()
            .collect()
        )
    except (pl.exceptions.PolarsError, msgspec.DecodeError) as error:
        raise ValuescopeError(f"{path} is not what `simulate` writes: {str(error).splitlines()[0]}") from error
    return header.bundle, rewrites


def study(
    communities: Iterable[pl.DataFrame],
    dimensions: list[Dimension],
    groups: Groups,
    rewrites: pl.DataFrame | None = None,
    bundle: str = "",
) -> Result:
    names = [dimension.name for dimension in dimensions]
    sums: dict[str, dict[str, Sums]] = {VOTED: {}, PREDICTED: {}}
    for comments in communities:
        whole = Day(0, comments, names)
        for series, own in sums.items():
            own[comments["community"][0]] = whole.sums(whole.column(series), 0, LAST_TIME)
    spelling = {community_key(name): name for name in sums[VOTED]}
    for name in (name for members in groups.values() for name in members):
        if community_key(name) not in spelling:
            raise ValuescopeError(f"--group names {name}, which has no comments here")
    parts = [_tabulate(series, own, groups, dimensions) for series, own in sums.items()]
    if rewrites is not None:
        key = pl.col("community").str.to_lowercase()
        rewrites = rewrites.with_columns(key.replace_strict(spelling, default=None)).drop_nulls("community")
        parts += _distil(rewrites.filter(pl.col("dimension").is_in(names)), groups, dimensions)
    rows = pl.concat(parts).sort("group", "community", maintain_order=True)
    if rows["ni"].is_null().all():
        raise ValuescopeError(f"too few comments for any curve: a bin needs {LEAST_COMMENTS}")

    curves = rows.filter(bin=0)
    notes = [f"{curves['pmr'].count()} of {len(curves)} curves have a peak; the others may be flat, or lack data."]
    files = {}
    if rewrites is None:
        notes.append("For distilled curves, run `valuescope simulate` and give its folder to --distilled.")
    else:
        files[distilled.FILE] = _for_page(rows, bundle)
        if not rows.filter(series=DISTILLED)["ni"].count():
            notes.append(f"Too few rewrites for a distilled curve: a bin needs {LEAST_COMMENTS}.")
    named = pl.when("group").then(pl.col("community") + " (group)").otherwise("community")
    brief = curves.select(named, "series", "dimension", "comments", pl.col("^(pmr|prd).*$"))
    return Result(rows, _draw(rows, dimensions), brief, notes, files)


def _tabulate(series: str, sums: dict[str, Sums], groups: Groups, dimensions: list[Dimension]) -> pl.DataFrame:
    """The monitor's measures of each community, and of each group's comments taken together."""
    pooled = {}
    for group, members in groups.items():
        keys = set(map(community_key, members))
        if own := [each for name, each in sums.items() if community_key(name) in keys]:
            pooled[group] = sum(own[1:], own[0])
    return pl.concat(
        table.tabulate([Window(name, series, ALL, 0, 0, each) for name, each in some.items()], dimensions)
        .with_columns(group=some is pooled)
        .select("community", "group", "series", "dimension", "bin", "level", "count", "comments", *_MEASURES)
        for some in (sums, pooled)
    )


def _distil(rewrites: pl.DataFrame, groups: Groups, dimensions: list[Dimension]) -> list[pl.DataFrame]:
    """The same measures, with the change in normness, from -1 to 1, in the place of normness."""
    if rewrites.is_empty():
        raise ValuescopeError("--distilled holds no rewrites of the comments that are studied here")
    rewrites = rewrites.with_columns(moved=(pl.col("moved") + 1) / 2, skip=None)
    parts = []
    for dimension in dimensions:
        less, more = dimension.comparatives
        changes = replace(dimension, levels=(f"much {less}", less, "about the same", more, f"much {more}"))
        sums = {}
        for (name,), own in rewrites.filter(dimension=dimension.name).partition_by("community", as_dict=True).items():
            # Each dimension has its own rewrites. Repeating it keeps a flat curve's risk that of one among them all.
            whole = Day(0, own, ["moved"] * len(dimensions))
            sums[name] = whole.sums(whole.column("gained"), 0, LAST_TIME)
        rows = _tabulate(DISTILLED, sums, groups, [changes] * len(dimensions))
        once = rows.unique(["community", "group", "bin"], keep="first", maintain_order=True)
        parts.append(once.with_columns((pl.col("^pmr.*$") * 2 - 1).round(6)))
    return parts


def _for_page(rows: pl.DataFrame, bundle: str) -> bytes:
    curves = (
        rows.filter(series=DISTILLED, group=False)
        .group_by("community", "dimension", maintain_order=True)
        .agg("level", "count", "ni", "ni_low", "ni_high", pl.first("pmr", "prd"))
    )
    return msgspec.json.encode(distilled.Distilled(1, bundle, [distilled.Curve(**row) for row in curves.to_dicts()]))


@figures.styled
def _draw(rows: pl.DataFrame, dimensions: list[Dimension]) -> Figure:
    """A row of curves for each series, then PMR and PRD. Groups come first, then the largest communities."""
    label = pl.when("group").then("community").otherwise(pl.col("community").map_elements(words.label, pl.String))
    rows = rows.with_columns(name=label)
    measured = rows.drop_nulls("ni").with_columns(rewritten=(pl.col("series") == DISTILLED).any().over("name"))
    ranked = measured.sort("group", "rewritten", "comments", descending=True, maintain_order=True)
    listed = ranked["name"].unique(maintain_order=True).head(_MOST_LISTED).to_list()
    colours = dict(zip(listed, figures.COLOURS, strict=False))
    shown = [series for series in _LABELS if series in measured["series"]]
    ranks = [
        (series, measure) for series in shown if series != PREDICTED or len(shown) == 1 for measure in ("pmr", "prd")
    ]
    figure, grid = figures.panels(
        "Return potential, with 95% intervals",
        [*(_LABELS[series] for series in shown), *(f"{measure.upper()}, {series}" for series, measure in ranks)],
        [dimension.name for dimension in dimensions],
        [2.4] * len(shown) + [max(0.19 * len(listed) + 0.4, 1.2)] * len(ranks),
    )
    for column, dimension in zip(grid.T, dimensions, strict=True):
        own = rows.filter(dimension=dimension.name)
        for axes, series in zip(column, shown, strict=False):
            x = 2 * CENTRES - 1 if series == DISTILLED else CENTRES
            for name, colour in colours.items():
                if len(curve := own.filter(name=name, series=series).head(len(x))):
                    axes.plot(x, curve["ni"], color=colour, marker=".")
                    axes.fill_between(x, curve["ni_low"], curve["ni_high"], color=colour, alpha=0.12, linewidth=0)
            axes.set_xlabel(" to ".join(dimension.comparatives if series == DISTILLED else dimension.poles))
            figures.zero(axes)
        for axes, (series, measure) in zip(column[len(shown) :], ranks, strict=True):
            values = own.filter(pl.col("name").is_in(listed), series=series, bin=0)
            places = np.array([listed.index(name) for name in values["name"]])
            figures.intervals(axes, places, values.select(f"^{measure}.*$"), figures.COLOURS[0])
            figures.list_down(axes, listed)
            if measure == "pmr":
                axes.set_xlim(-1 if series == DISTILLED else 0, 1)
            else:
                figures.zero(axes, upright=True)
    figures.legend(figure, colours)
    return figure
