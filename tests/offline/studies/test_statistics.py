from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.support.data import DIMENSIONS, START, monitored, scored
from valuescope.errors import ValuescopeError
from valuescope.events import DAY
from valuescope.norms import table
from valuescope.offline.studies import adaptation, change, comments, curves, event, interrupted, periods, result

NAMES = [dimension.name for dimension in DIMENSIONS]
pytestmark = pytest.mark.usefixtures("undrawn")


def valued(rows, top_level=False):
    return list(comments.communities([rows.with_columns(top_level=pl.col("created_utc") % 2 == 0)], NAMES, top_level))


def test_voted_curves_are_the_monitors():
    rows = scored(5, taste=0.6, thread_effect=0.3)
    ours = curves.study(valued(rows), DIMENSIONS, {}).rows.filter(series="voted")
    theirs = table.tabulate(monitored(rows).windows(), DIMENSIONS).filter(series="voted", window="all")
    columns = ["count", "ni", "ni_low", "cr", "pmr", "prd_high"]
    np.testing.assert_allclose(ours[columns].to_numpy(), theirs[columns].to_numpy(), atol=1e-6)


def test_replies_count_towards_exposure_when_they_are_left_out():
    (whole,), (top,) = valued(scored(3)), valued(scored(3), top_level=True)
    assert top.equals(whole.filter("top_level"))


def rewrites(gain, copies=1):
    random = np.random.default_rng(0)
    moved = random.uniform(-1, 1, 600)
    names = [f"c{number}" for number in range(600)]
    gained = gain * moved + random.normal(0, 0.2, 600)
    rows = pl.DataFrame({"id": names, "thread": names, "moved": moved, "gained": gained})
    return pl.concat(
        [rows.with_columns(community=pl.lit("KITES"), dimension=pl.lit("humor"), created_utc=START)] * copies
    )


def test_distilled_curves_follow_the_change_and_count_a_comment_once():
    each = valued(scored(1))

    def curve(*arguments):
        return curves.study(each, DIMENSIONS, {}, rewrites(*arguments)).rows.filter(series="distilled")

    falling = curve(-0.5)
    assert falling["ni"].to_list() == pytest.approx([0.4, 0.2, 0, -0.2, -0.4], abs=0.06)
    assert falling.select("community", "level", "pmr", "pmr_low").row(0) == ("Kites", "much more serious", -0.8, -1)
    assert "Too few rewrites" in curves.study(each, DIMENSIONS, {}, rewrites(0).head(30)).notes[-1]
    flat, repeated = curve(0), curve(0, 9)
    assert flat["pmr"].is_null().all()
    assert (repeated["ni_high"] - repeated["ni"]).mean() > 0.8 * (flat["ni_high"] - flat["ni"]).mean()


@given(st.integers(0, 1000), st.integers(2, 12))
def test_subsamples_are_equal_within_a_period(seed, bins):
    random = np.random.default_rng(seed)
    bin_, later = (random.random(2000) ** 2 * bins).astype(int), random.random(2000) < 0.4
    samples = periods._equal_samples(bin_, later, bins, random)
    assert len({(later[rows].sum(), (~later[rows]).sum()) for rows in samples}) == 1
    assert all(len(set(rows)) == len(rows) and len(set(bin_[rows])) == 1 for rows in samples)


def test_periods_come_in_pairs_that_do_not_overlap():
    days = pl.DataFrame({"created_utc": START + DAY * np.arange(8)})
    for cut, later in ((None, [[0, 0, 1, 1]] * 2), (START + 3 * DAY, [[1], [0, 0, 1, 1], [0, 0, 1]])):
        assert [pair["later"].cast(int).to_list() for pair in periods.pairs(days, cut, 2)] == later


@pytest.mark.parametrize("shift", [0, 0.8])
def test_divided_norms_move_further_only_where_they_do(shift):
    """Noise alone moves the bin with little agreement further, which must not count."""
    random = np.random.default_rng(0)

    def community(number):
        rows = scored(20, per_day=100, seed=number)
        divided = (rows["humor"] * 5).cast(int).to_numpy() == number % 5
        later = rows["created_utc"].to_numpy() >= START + 10 * DAY
        voted = random.normal(size=len(rows)) * (1 + divided) + divided * later * shift * (-1) ** number
        return rows.with_columns(community=pl.lit(str(number)), voted=voted)

    found = change.study(map(community, range(20)), ["humor"], change.Plan(cut=date(2022, 1, 18), bins=5, draws=10))
    row = found.rows.filter(dimension="all", model="size", term="CR").row(0, named=True)
    assert row["shuffled"] < 0
    assert ("divided norms move further" in found.notes[-1]) == bool(shift)


def test_autocorrelation_is_not_taken_for_a_jump():
    steps = np.arange(-30, 30)
    noise = np.random.default_rng(0).multivariate_normal(0 * steps, 0.7 ** abs(steps[:, None] - steps), 200)
    assert np.mean([interrupted.fit(steps, each).p_values[interrupted.JUMP] < 0.05 for each in noise]) < 0.1


@given(st.floats(-1, 1), st.floats(-0.1, 0.1), st.sets(st.integers(-7, 7), max_size=3))
def test_a_jump_is_told_from_a_trend_across_gaps(jump, slope, gaps):
    steps = np.array([step for step in range(-10, 10) if step not in gaps])
    terms = interrupted.fit(steps, slope * steps + jump * (steps >= 0)).terms
    assert terms[1:] == pytest.approx([slope, jump, 0], abs=1e-6)


def test_a_quiet_community_gets_longer_steps_and_one_without_votes_no_ni():
    rows = scored(60, per_day=12).with_columns(votes=pl.lit(None, pl.Int64))
    found = event.study(valued(rows), NAMES, "voted", date(2022, 2, 7), 30)
    assert found.rows.filter(measure="normness")["step_days"].min() > 1
    assert found.rows.filter(measure="ni").select("jump", "p_value").rows() == [(None, None)] * 2
    assert "--series predicted" in found.notes[1]


def authored(users, community, seed, each=2):
    rows = scored(1, per_day=users * each, seed=seed)
    return rows.with_columns(community=pl.lit(community), author=pl.int_range(pl.len()).mod(users).cast(pl.String))


def test_adaptation_is_a_paired_t_test_of_authors_with_two_comments_in_each():
    a, b = authored(30, "A", 0, each=3), authored(30, "B", 1)
    once, nameless = authored(40, "A", 2, each=1).tail(10), a.with_columns(author=pl.lit(None, pl.String))
    others = [once, authored(40, "B", 3).filter(pl.col("author").cast(int) >= 30), nameless, authored(4, "C", 4)]
    found = adaptation.study([a.head(7), a.tail(-7), b, *others], NAMES)
    means = [rows.group_by("author").agg(pl.mean("humor")).sort("author")["humor"].to_numpy() for rows in (b, a)]
    row = found.rows.row(1, named=True)
    assert (len(found.rows), row["from"], row["to"], row["users"]) == (2, "A", "B", 30)
    assert row["difference"] == pytest.approx(np.subtract(*means).mean(), abs=1e-6)
    assert row["p_uncorrected"] == pytest.approx(stats.ttest_rel(*means).pvalue, rel=1e-4)
    assert found.notes[-1].endswith("fewer than 5 authors: 2.")


def test_the_same_comments_in_two_communities_are_no_change():
    a = authored(10, "A", 0, each=5)
    rows = adaptation.study([a, a.reverse().with_columns(community=pl.lit("B"))], NAMES).rows
    assert rows.select("difference", "p_value").rows() == [(0, 1)] * 2
    with pytest.raises(ValuescopeError, match="need an `author` field"):
        adaptation.study([a.with_columns(author=pl.lit(None, pl.String))], NAMES)


def test_only_the_tests_that_were_made_are_corrected_for():
    assert result.corrected(pl.Series([0.01, None, 0.04])).to_list() == [0.02, None, 0.04]
