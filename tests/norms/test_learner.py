"""The online head, and text that is not English."""

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.support.data import DIMENSIONS, START, monitored, scored
from valuescope.events import DAY, HOUR, SKETCH, SKETCH_UNIT, Clock
from valuescope.norms.community import Community
from valuescope.norms.day import Day
from valuescope.norms.learner import POINTS_KEPT, Learner
from valuescope.norms.table import tabulate
from valuescope.stream.wire import pack, unpack

TIME = pl.col("created_utc") - START


def unpredicted(days, taste, seed=0, per_day=300):
    """The bundle's head knows nothing about these votes."""
    noise = np.random.default_rng(seed + 1).normal(0, 0.1, days * per_day).astype(np.float32)
    return scored(days, per_day, seed, taste).with_columns(preference=noise)


def predicted_curve(community):
    rows = tabulate(community.windows(), DIMENSIONS).filter(series="predicted", window="day", dimension="humor")
    return rows["ni"].to_numpy()


def test_a_community_starts_on_the_bundles_head_and_moves_to_its_own():
    comments = unpredicted(12, taste=1.5)
    early, late = monitored(comments, START + 4 * DAY, final=False), monitored(comments)
    assert not early.learner.in_use
    assert np.ptp(predicted_curve(early)) < 0.1
    assert late.learner.in_use
    assert np.diff(predicted_curve(late)).min() > 0.15
    curve = late.learner.curve()
    assert [point.learned for point in curve] == sorted({point.learned for point in curve})
    assert abs(curve[-1].general) < 0.15 < 0.35 < curve[-1].own


def test_the_sketch_is_learned_from():
    comments = unpredicted(8, taste=1.5)
    sketch = np.zeros((len(comments), SKETCH), np.int8)
    sketch[:, 3] = (comments["humor"].to_numpy() - 0.5) * 3 * SKETCH_UNIT
    assert monitored(comments.with_columns(sketch=sketch, humor=0.5)).learner.curve()[-1].own > 0.35


def test_with_nothing_to_learn_the_bundles_head_stays_and_the_curve_shows_no_skill():
    learner = monitored(unpredicted(20, taste=0)).learner
    assert not learner.in_use
    assert abs(np.mean([point.own for point in learner.curve()])) < 0.04


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_order_clocks_and_restarts_change_nothing(seed):
    random, end = np.random.default_rng(seed), START + 9 * DAY - HOUR
    comments = unpredicted(9, taste=2, seed=seed)
    expected = monitored(comments, end)
    community = Community.new("Kites", DIMENSIONS)
    community.add(comments.sample(fraction=1, shuffle=True, seed=seed))
    for time in [*np.sort(random.integers(START, end, 5)).tolist(), end]:
        community.advance(Clock("Kites", time, final=time == end))
        community = unpack(pack(community), Community)
    assert expected.learner.in_use
    assert pack(community.learner) == pack(expected.learner)
    assert_frame_equal(*(tabulate(each.windows(), DIMENSIONS) for each in (community, expected)), check_exact=True)


def test_the_state_stays_small_for_years():
    learner, day = Learner(), Day(0, unpredicted(1, 1, per_day=40), ["politeness", "humor"] * 3)
    for day.number in range(0, 4000, 10):
        learner.learn(day, day.column("humor"))
    assert len(learner.points) == POINTS_KEPT
    assert len(pack(learner)) < 10_000


def foreign(comments, where):
    """Text in another language gets odd scores."""
    return comments.with_columns(english=~where, humor=pl.when(where).then(0.99).otherwise("humor").cast(pl.Float32))


def test_foreign_comments_are_counted_and_stay_in_the_windows():
    comments = foreign(scored(1), TIME % 2 == 0)
    community = monitored(pl.concat([comments, comments]))
    assert community.counts == {"scored": 300, "duplicate": 300, "not_english": (~comments["english"]).sum()}
    assert {window.sums.count for window in community.windows() if window.span == "all"} == {300}


def test_foreign_days_are_neither_judged_nor_learned():
    comments = foreign(scored(26), (TIME >= 18 * DAY) & (TIME % 3 == 0))
    assert monitored(comments.with_columns(english=True)).watch.incidents
    community = monitored(comments)
    assert community.watch.incidents == []
    assert {detector.baseline.days[-1] for detector in community.watch.detectors.values()} == {START // DAY + 17}
    assert max(community.learner.heads) == START // DAY + 17


def test_a_foreign_minority_does_not_pass_for_a_change():
    comments = foreign(scored(26), (TIME >= 18 * DAY) & (TIME % 5 == 0))
    assert monitored(comments.with_columns(english=True)).watch.incidents
    assert monitored(comments).watch.incidents == []


def test_foreign_hours_are_no_burst():
    comments = foreign(scored(3, per_day=4000), TIME.is_between(60 * HOUR, 62 * HOUR - 1) & (TIME % 3 > 0))
    assert monitored(comments.with_columns(english=True)).watch.incidents
    watch = monitored(comments).watch
    assert watch.incidents == []
    assert not {START + 60 * HOUR, START + 61 * HOUR} & set(watch.bursts.usual.table[:, 0])
