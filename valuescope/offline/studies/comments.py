"""The scored comments that a study works on, a community at a time."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import DAY, LAST_TIME
from valuescope.norms.day import MOST_FOREIGN, Day, days_of
from valuescope.norms.exposure import Exposure
from valuescope.norms.windows import PREDICTED, VOTED

log = logging.getLogger(__name__)
NO_TOP_LEVEL = "no comment is known to be top-level; --top-level needs `parent_id` and `link_id`"
NO_VOTES = "Without mature votes, try --series predicted."


def midnight(day: date) -> int:
    return (day - date(1970, 1, 1)).days * DAY


def english_checked(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same batches, with a warning at the end for each community that the models cannot read."""
    margins: Counter[str] = Counter()
    for batch in batches:
        margins.update(dict(batch.group_by("community").agg((1 - MOST_FOREIGN - pl.col("english")).sum()).rows()))
        yield batch
    for name in sorted(+margins):
        log.warning("Much of %r is not in English, so its results mean little", name)


def kept(batches: Iterable[pl.DataFrame], top_level: bool) -> Iterator[pl.DataFrame]:
    """The rows that a study counts. Raises at the end if there were none."""
    seen = found = 0
    for batch in batches:
        rows = batch.filter("top_level") if top_level else batch
        seen, found = seen + len(batch), found + len(rows)
        if len(rows):
            yield rows
    if not found:
        raise ValuescopeError(NO_TOP_LEVEL if seen else "no comment could be scored, so there is nothing to study")


def communities(
    batches: Iterable[pl.DataFrame], dimensions: list[str], top_level: bool, held_from: int = LAST_TIME
) -> Iterator[pl.DataFrame]:
    """Each community's comments in time order, with a column for each series of preference.

    Votes become preference as in the monitor, and replies count towards exposure even where they are left out.
    The fit stands still from `held_from`, because one that rolls along would cancel a change there.
    """
    wanted = "id", "community", "created_utc", "thread", "top_level", "skip", *dimensions, PREDICTED, VOTED
    tables = (
        pl.concat(rows.select(wanted) for rows in _valued(days, held_from)) for _, days in days_of(batches, dimensions)
    )
    return kept(tables, top_level)


def _valued(days: Iterable[Day], held_from: int) -> Iterator[pl.DataFrame]:
    exposure, yesterday = Exposure(), None
    for day in days:
        votes = exposure.adjust(day, yesterday if yesterday and yesterday.end == day.start else None)
        if day.start < held_from:
            exposure.learn(day, votes)
        yesterday = day
        voted = pl.Series(VOTED, votes.preference, nan_to_null=True)
        yield day.comments.with_columns(voted, pl.col("preference").alias(PREDICTED))
