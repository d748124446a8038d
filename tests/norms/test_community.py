"""Event time: clocks, lateness and arrival order."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.support.data import DIMENSIONS, START, monitored, scored
from valuescope.events import DAY, HOUR, Clock
from valuescope.norms.community import Community
from valuescope.norms.table import tabulate
from valuescope.stream.wire import pack, unpack


def counts(community, series):
    return {window.span: window.sums.count for window in community.windows() if window.series == series}


def test_a_comment_through_its_life():
    community = Community.new("Kites", DIMENSIONS)
    community.add(
        scored(1, per_day=1).with_columns(created_utc=pl.lit(START + 10, pl.Int64), votes=pl.lit(5, pl.Int64))
    )
    timeline = [  # the clock, then whether the comment is in hour, day, week and 28d: predicted, voted
        (10, "0000", "0000"),
        (11, "1111", "0000"),
        (HOUR + 11, "0111", "0000"),
        (DAY + 11, "0011", "1111"),
        (2 * DAY + 11, "0011", "0011"),
        (7 * DAY + 1, "0001", "0011"),
        (28 * DAY + 1, "0000", "0001"),
        (29 * DAY + 1, "0000", "0000"),
    ]
    for time, *expected in timeline:
        community.advance(Clock("Kites", START + time))
        found = ["".join(map(str, counts(community, series).values()))[:4] for series in ("predicted", "voted")]
        assert found == expected, time
    assert community.held == {}


def test_a_comment_for_a_closed_hour_is_late_and_one_for_the_open_hour_is_not():
    first, late, on_time = scored(1, per_day=3).iter_slices(1)
    community = monitored(first.with_columns(created_utc=pl.lit(START, pl.Int64)), end=START + HOUR + 60, final=False)
    community.add(late.with_columns(created_utc=pl.lit(START + HOUR - 1, pl.Int64)))
    community.add(on_time.with_columns(created_utc=pl.lit(START + HOUR, pl.Int64)))
    assert community.counts == {"scored": 2, "late": 1}


def test_a_comment_from_the_far_future_moves_no_window():
    comments = scored(2)
    future = comments[:1].with_columns(id=pl.lit("f"), created_utc=pl.lit(START + 9000 * DAY, pl.Int64))
    community = monitored(pl.concat([future, comments]), end=START + 2 * DAY)
    assert counts(community, "predicted")["week"] == len(comments)


@given(st.integers(0, 10**6))
def test_order_batching_repeats_and_restarts_change_nothing(seed):
    random = np.random.default_rng(seed)
    comments = scored(5, per_day=120, seed=seed, taste=1)
    end, expected_history, history = START + 5 * DAY - HOUR, [], []
    expected = monitored(comments, end, record=expected_history.append)

    community = Community.new("Kites", DIMENSIONS)
    repeated = pl.concat([comments, comments.sample(100, seed=seed)])
    sent = repeated["created_utc"].to_numpy() - random.integers(2 * DAY, size=len(repeated))
    previous = 0
    for clock in [*np.sort(random.integers(START, end, size=6)).tolist(), end]:
        community.add(repeated.filter((sent >= previous) & (sent < clock)).sample(fraction=1, shuffle=True, seed=seed))
        community.advance(Clock("Kites", clock, final=clock == end), history.append)
        community, previous = unpack(pack(community), Community), clock

    def ordered(windows):
        return tabulate(sorted(windows, key=lambda w: (w.series, w.span, w.end)), DIMENSIONS)

    assert_frame_equal(ordered(community.windows()), ordered(expected.windows()), check_exact=True)
    assert_frame_equal(ordered(history), ordered(expected_history), check_exact=True)


@given(st.integers(0, 10**6))
def test_votes_that_come_as_readings_count_like_those_in_a_dump(seed):
    comments = scored(3, per_day=100, seed=seed)
    removed = pl.col("created_utc") % 10 == 0
    expected = monitored(comments.with_columns(votes=pl.when(~removed).then("votes")), end=START + 3 * DAY)
    readings = comments.select("id", "created_utc", "votes", gone=pl.when(removed).then(pl.lit("removed")))

    community = Community.new("Kites", DIMENSIONS)
    community.read(readings.sample(150, seed=seed))  # before their comments, and again after
    community.add(comments.with_columns(votes=pl.lit(None, pl.Int64)))
    community.advance(Clock("Kites", START + 3 * DAY, votes_until=START))
    community.read(readings)
    community.advance(Clock("Kites", START + 3 * DAY, votes_until=START + 3 * DAY))
    assert_frame_equal(tabulate(community.windows(), DIMENSIONS), tabulate(expected.windows(), DIMENSIONS))
    community.read(readings[:1])
    assert community.counts == {"scored": 300, "removed_later": len(comments.filter(removed)), "late_reading": 1}


def test_a_feed_without_clocks_is_cut_off_at_the_limit(monkeypatch):
    monkeypatch.setattr("valuescope.norms.community.MOST_WAITING", 100)
    community = Community.new("Kites", DIMENSIONS)
    first, second, third = scored(3, per_day=60).sort("created_utc").iter_slices(60)
    for rows in (first, second, third):
        community.add(rows)
    assert community.counts == {"scored": 120, "over_limit": 60}
    community.advance(Clock("Kites", START + 2 * DAY))
    community.add(third)
    assert community.counts["scored"] == 180


def test_windows_that_have_been_looked_at_still_follow_each_change():
    comments, end = scored(3, per_day=1000), START + 2 * DAY + HOUR // 2
    recent = pl.col("created_utc") >= START + 2 * DAY
    readings = comments.select("id", "created_utc", votes=pl.col("votes") + 3, gone=pl.lit(None, pl.String))
    community = monitored(comments.filter(~recent), end, final=False)
    for change in (
        lambda: community.add(comments.filter(recent)),
        lambda: community.read(readings),
        lambda: community.advance(Clock("Kites", end + 600)),
    ):
        before = tabulate(community.windows(), DIMENSIONS)
        change()
        after, afresh = (tabulate(c.windows(), DIMENSIONS) for c in (community, unpack(pack(community), Community)))
        assert after.equals(afresh) and not after.equals(before)
