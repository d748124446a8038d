import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.data import DIMENSIONS, START, monitored, scored
from valuescope.events import DAY, HOUR
from valuescope.norms.table import tabulate


def voted(comments, window="week"):
    return tabulate(monitored(comments).windows(), DIMENSIONS).filter(series="voted", window=window, dimension="humor")


def test_jokes_that_are_only_early_are_not_rewarded():
    comments = scored(14, per_day=1000)
    lateness = (0.7 * (1 - comments["humor"]) + 0.3 * comments["politeness"]).to_numpy()
    level = np.log1p(comments["votes"].clip(0).to_numpy()) + 2 * (1 - lateness)
    comments = comments.with_columns(votes=np.expm1(level).round().astype(np.int64))
    posted = comments["created_utc"] - np.expm1(np.log(4 * HOUR) * (0.5 + lateness / 2)).astype(np.int64)
    assert voted(comments)["pmr"][0] == pytest.approx(0.9)
    adjusted = voted(comments.with_columns(post_created_utc=posted))
    assert adjusted["pmr"][0] is None
    assert adjusted["overall_cr"][0] == pytest.approx(1, abs=0.1)
    assert adjusted["prd"][0] == pytest.approx(0, abs=0.05)


def test_later_days_never_change_earlier_ones():
    comments = scored(10)
    later = pl.col("created_utc") >= START + 6 * DAY
    histories = []
    for variant in (comments, comments.with_columns(votes=pl.when(later).then(pl.col("votes") * 9).otherwise("votes"))):
        windows = []
        monitored(variant, record=windows.append)
        histories.append(tabulate([window for window in windows if window.end <= START + 6 * DAY], DIMENSIONS))
    assert_frame_equal(*histories)


def test_a_stretch_that_nobody_had_voted_on_counts_for_normness_only():
    unvoted = pl.col("created_utc").is_between(START + DAY + 5 * HOUR, START + 3 * DAY)
    comments = scored(5).with_columns(votes=pl.when(unvoted).then(1).otherwise("votes"))
    assert voted(comments, "all")["comments"][0] == pytest.approx(len(comments.filter(~unvoted)), abs=15)
