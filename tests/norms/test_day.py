"""Days that share their arrays, and hours that are summed together."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import DIMENSIONS, START, scored
from valuescope.events import DAY, HOUR
from valuescope.norms import spot
from valuescope.norms.day import Day
from valuescope.norms.sums import DailySums, Sums

NAMES = [dimension.name for dimension in DIMENSIONS]
FIRST = START // DAY


def assert_same(found, expected, rounding=1e-9):
    assert found.threaded == expected.threaded
    np.testing.assert_allclose(found.grouped[:3], expected.grouped[:3], atol=rounding)
    np.testing.assert_allclose(found.grouped[3].sum(-1), expected.grouped[3].sum(-1), atol=rounding)
    np.testing.assert_allclose(found.pooled, expected.pooled, atol=rounding)


@given(st.integers(0, 10**6))
def test_days_built_together_are_those_built_alone(seed):
    skip = pl.when(pl.col("created_utc") % 7 == 0).then(pl.lit("removed"))
    comments = scored(3, per_day=50, seed=seed).with_columns(skip=skip).sample(fraction=1, shuffle=True, seed=seed)
    for day in Day.each(range(FIRST, FIRST + 4), comments, NAMES):
        for part, end in ((day, day.end), (day.before(day.start + 9 * HOUR), day.start + 9 * HOUR)):
            alone = Day(day.number, comments.filter(pl.col("created_utc").is_between(day.start, end - 1)), NAMES)
            assert part.comments.equals(alone.comments)
            assert np.array_equal(part.normness, alone.normness)
            assert np.array_equal(spot.describe(part, None), spot.describe(alone, None))


def test_skipped_rows_with_null_scores_leave_no_trace_in_the_arrays():
    comments = scored(1, per_day=50)
    skipped = comments.clear(1).with_columns(
        id=pl.lit("x"), created_utc=pl.lit(START, pl.Int64), skip=pl.lit("removed")
    )
    day, clean = (Day(FIRST, rows, NAMES) for rows in (pl.concat([skipped, comments]), comments))
    assert day.judged.all()
    for name in ("english", "sketch", "preference", "votes"):
        np.testing.assert_array_equal(day.array(name), clean.array(name), strict=True)


def test_a_change_shows_in_arrays_and_table_and_leaves_the_original():
    day = Day.each([FIRST + 1], scored(2, per_day=50), NAMES)[0]
    votes = day.column("votes")
    changed = day.changed(day.comments["votes"] + 1).before(day.start + 12 * HOUR)
    assert (
        changed.column("votes").tolist() == changed.comments["votes"].to_list() == (votes + 1)[: len(changed)].tolist()
    )
    assert np.array_equal(day.column("votes"), votes)


@given(st.integers(0, 10**6))
def test_hours_summed_together_are_those_summed_alone(seed):
    day = Day(FIRST, scored(1, per_day=480, seed=seed), NAMES)
    preference = np.where(day.time % 5, day.column("preference"), np.nan)
    hours, whole = day.hourly(preference, 20)
    starts = range(day.start, day.end, HOUR)
    assert list(hours) == [start for start in starts if len(day.time[day.rows(start, start + HOUR)]) >= 20]
    for start, sums in hours.items():
        assert_same(sums, day.sums(preference, start, start + HOUR))
    assert_same(whole, day.sums(preference, day.start, day.end))


def test_daily_sums_hold_a_crowded_day_after_quiet_ones_and_drop_the_old():
    quiet, crowded = (Sums.of(np.full((n, 2), 0.5), np.ones(n), np.zeros(n, int), n) for n in (200, 70_000))
    days = DailySums()
    for number, sums in ((1, quiet), (2, quiet), (3, quiet), (4, crowded)):
        days.add(number, sums, keep=3)
    assert_same(days.since(0, 2), quiet + quiet + crowded)
    assert_same(days.since(4, 2), crowded)
    assert days.since(5, 2).count == 0
