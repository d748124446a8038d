import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import DIMENSIONS, START, scored
from valuescope.events import DAY, HOUR, Clock
from valuescope.norms.sums import Sums
from valuescope.norms.windows import PREDICTED, Window
from valuescope.report import view
from valuescope.report.timeline import MOST_STEPS, Timeline
from valuescope.stream.history import History


def detail(comments, clock, days_kept=None):
    history = History(DIMENSIONS, days_kept=days_kept)
    history.add(comments)
    history.advance(clock)
    return view.detail(history.community("Kites"), history.timeline("Kites"))


def test_the_days_add_up_to_the_curves_of_all_time_with_the_open_day():
    found = detail(scored(5, taste=1), Clock("Kites", START + 4 * DAY + 9 * HOUR))
    line, period = found["timeline"], found["periods"]["all"]
    assert line["days"] == list(range(START // DAY, START // DAY + 5))
    assert np.sum(line["written"], 0).tolist() == [n for curve in period["predicted"] for n in curve["count"]]
    ni = np.sum(line["y"], 0) / np.sum(line["voted"], 0)
    np.testing.assert_allclose(ni, [value for curve in period["voted"] for value in curve["ni"]], atol=1e-3)
    assert found["unvoted"] == []  # the last day's votes are still to come


def test_days_whose_scores_stayed_at_one_are_named():
    early = pl.col("created_utc").is_between(START + 2 * DAY, START + 4 * DAY, "left")
    comments = scored(6).with_columns(votes=pl.when(early).then(1).otherwise("votes"))
    (period,) = detail(comments, Clock("Kites", START + 6 * DAY, final=True))["unvoted"]
    assert (period["start"], period["end"]) == (START + 2 * DAY, START + 4 * DAY)
    assert period["comments"] == len(comments.filter(early))


def test_only_the_latest_days_are_kept():
    found = detail(scored(6, 30), Clock("Kites", START + 6 * DAY), days_kept=3)
    assert found["timeline"]["days"] == [START // DAY + day for day in (3, 4, 5)]
    assert found["unvoted"] == []


@given(st.integers(1, 2000), st.integers(1, 5))
def test_a_long_history_loses_no_comment_to_its_steps(days, gap):
    timeline, sums = Timeline(), Sums.of(np.array([[0.5]]), np.zeros(1), np.zeros(1, int), 0)
    for day in range(0, days * gap, gap):
        timeline.record(Window("Kites", PREDICTED, "day", day * DAY, (day + 1) * DAY, sums))
    plain = timeline.plain(1)
    assert len(plain["days"]) <= MOST_STEPS + 1
    assert np.sum(plain["written"]) == days
