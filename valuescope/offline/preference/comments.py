"""The comments to learn from: the paper's exclusions, and a split by time that keeps threads whole."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import DAY, VOTE_DELAY
from valuescope.norms import spot
from valuescope.norms.day import Day, days_of
from valuescope.norms.exposure import Exposure
from valuescope.offline.preference import context
from valuescope.sources.dump import Dump

log = logging.getLogger(__name__)
EXTRAS = ("author", "edited", "top_level", "score_age")  # that the dump must be opened with
LEAST_COMMENTS, PER_COMMUNITY = 500, 20_000
TRAIN, VALIDATION, TEST = range(3)
SPLIT = 0.65, 0.8
AGES = pl.Schema({"id": pl.String, "min_age_s": pl.Float64, "max_age_s": pl.Float64})
# Why a comment is left out. What a dump does not say excludes nothing.
_EXCLUDED = (
    pl.when(pl.col("votes").is_null())
    .then(pl.lit("without votes"))
    .when(~pl.col("top_level"))
    .then(pl.lit("replies"))
    .when(pl.col("edited"))
    .then(pl.lit("edited"))
    .when(pl.col("created_utc") - pl.col("post_created_utc") > DAY)
    .then(pl.lit("made over a day after their post"))
)


def sample(
    dump: Dump,
    per_community: int = PER_COMMUNITY,
    ages: pl.DataFrame | None = None,
    keep_young: bool = False,
    seed: int = 1,
) -> pl.DataFrame:
    """Up to `per_community` comments of each, drawn evenly, with these columns added.

    `split`; `teaches`, false where the score is known to be young; `mature`, true where it is known not to be;
    `voted`, the voted preference; and the features `spot`, `context` and `record`.
    """
    random, excluded = np.random.default_rng(seed), Counter[str]()
    batches = (batch for batch, _ in dump.in_time_order(50_000))
    chosen = [_draw(days, per_community, random, excluded) for _, days in days_of(batches, [])]
    if excluded:
        log.info("Left out: %s", "; ".join(f"{count:,} {why}" for why, count in excluded.most_common()))
    if (count := sum(map(len, chosen))) < LEAST_COMMENTS:
        raise ValuescopeError(f"only {count:,} top-level comments have votes; training needs {LEAST_COMMENTS}")
    rows = pl.concat(each for each in chosen if len(each))
    rows = rows.join(pl.DataFrame(schema=AGES) if ages is None else ages, "id", "left", maintain_order="left")
    least, most = (pl.coalesce("score_age", bound) for bound in ("min_age_s", "max_age_s"))
    young = (most < VOTE_DELAY).fill_null(False) | pl.col("voted").is_nan()
    return rows.with_columns(teaches=~young | keep_young, mature=(least >= VOTE_DELAY).fill_null(False))


def read_ages(paths: Sequence[Path]) -> pl.DataFrame:
    """Bounds on how old each comment was when its score was read."""
    tables = [pl.DataFrame(schema=AGES)]
    for path in paths:
        try:
            table = pl.read_csv(path, infer_schema=False, glob=False)
            tables.append(table.select(pl.col(*AGES).str.strip_chars().replace("", None)).cast(AGES))
        except pl.exceptions.PolarsError as error:
            why = str(error).partition("\n")[0]
            raise ValuescopeError(f"{path} must be CSV with the columns {', '.join(AGES)}: {why}") from error
    return pl.concat(tables).fill_nan(None).group_by("id").agg(pl.min("min_age_s"), pl.max("max_age_s"))


def _draw(days: Iterator[Day], most: int, random: np.random.Generator, excluded: Counter[str]) -> pl.DataFrame:
    exposure, yesterday, kept, history, eligible = Exposure(), None, [], [], []
    for day in days:
        yesterday = yesterday if yesterday and yesterday.end == day.start else None
        votes = exposure.adjust(day, yesterday)
        exposure.learn(day, votes)
        rows = day.comments.with_columns(
            voted=votes.preference, spot=spot.describe(day, yesterday), draw=random.random(len(day)), why=_EXCLUDED
        )
        history.append(context.outline(rows))
        excluded.update(rows["why"].drop_nulls())
        kept.append(rows.filter(pl.col("why").is_null()))
        eligible.append(kept[-1].select("thread", "post_created_utc", "created_utc"))
        if sum(map(len, kept)) > 2 * most:
            kept = [pl.concat(kept).bottom_k(most, by="draw")]
        yesterday = day
    rows = pl.concat(kept).bottom_k(most, by="draw").drop("draw", "why").sort("created_utc", "id")
    return _split(context.describe(rows, pl.concat(history)), pl.concat(eligible)) if len(rows) else rows


def _split(rows: pl.DataFrame, eligible: pl.DataFrame) -> pl.DataFrame:
    """By the time of the post; without one, of the thread's first comment; without a thread, of the comment.

    The edges come from all the `eligible` comments, so that no draw tests on what another learned from.
    """
    first = pl.coalesce("post_created_utc", "created_utc").min().over("thread")
    opened = pl.when(pl.col("thread").is_null()).then("created_utc").otherwise(first)
    times = pl.concat([rows.select(eligible.columns), eligible]).select(opened).to_series()
    edges = np.quantile(times[len(rows) :], SPLIT, method="higher")
    return rows.with_columns(split=np.searchsorted(edges, times[: len(rows)], "right"))
