"""The Monitor's windows against plain batch computations."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import DIMENSIONS, START, monitored, scored
from valuescope.events import DAY, HOUR
from valuescope.norms.table import tabulate


def table(comments, **more):
    return tabulate(monitored(comments, **more).windows(), DIMENSIONS)


def curve(comments, series="predicted", window="all"):
    return table(comments).filter(series=series, window=window, dimension="humor")


@pytest.mark.parametrize("hours_into_day", [7, 24])
def test_every_window_follows_the_papers_formulas(hours_into_day):
    end = START + 29 * DAY + hours_into_day * HOUR
    comments = scored(30, per_day=3600, taste=1).filter(pl.col("created_utc") < end)
    starts = {"hour": end - HOUR, "day": end - DAY, "week": START + 23 * DAY, "28d": START + 2 * DAY, "all": START}
    found = table(comments, end=end).filter(series="predicted")
    for window, start in starts.items():
        rows = comments.filter(pl.col("created_utc") >= start)
        for name in ("politeness", "humor"):
            x, y = rows[name].to_numpy().astype(float), rows["preference"].to_numpy().astype(float)
            bins = [y[(x >= i / 5) & (x < (i + 1) / 5)] for i in range(5)]
            ni = np.array([values.sum() / len(values) for values in bins])
            cr = [len(values) / np.square(values - mean).sum() for values, mean in zip(bins, ni, strict=True)]
            got = found.filter(window=window, dimension=name)
            assert got["start"][0].timestamp() == start
            assert got["count"].to_list() == [len(values) for values in bins]
            assert got["share"].to_numpy() == pytest.approx([len(values) / len(y) for values in bins])
            assert got["normness"][0] == pytest.approx(x.mean())
            assert got["ni"].to_numpy() == pytest.approx(ni, abs=1e-6)
            assert got["cr"].to_numpy() == pytest.approx(cr)
            assert got["overall_cr"][0] == pytest.approx(1 / y.var())
            assert got["prd"][0] == pytest.approx((ni[ni > 0].sum() - np.abs(ni[ni < 0]).sum()) / 5, abs=1e-6)
            if name == "humor" and window != "hour":
                assert got["pmr"][0] == pytest.approx(ni.argmax() / 5 + 0.1)


def test_voted_windows_apply_the_same_formulas_to_adjusted_votes():
    comments = scored(6, taste=1)
    community = monitored(comments, end=START + 6 * DAY)
    last, previous = (community.day(START // DAY + number) for number in (5, 4))
    y = community.watch.votes(last, previous).preference
    bins = [y[(last.normness[:, 1] * 5).astype(int) == i] for i in range(5)]
    got = tabulate(community.windows(), DIMENSIONS).filter(series="voted", window="day", dimension="humor")
    assert got["ni"].to_numpy() == pytest.approx([values.mean() for values in bins])
    assert got["cr"].to_numpy() == pytest.approx([1 / values.var() for values in bins])


def test_intervals_match_cluster_robust_regression_when_threads_differ():
    comments = scored(20, thread_effect=1, threads_a_day=10, per_day=1000)
    got = curve(comments)
    ratios = []
    for row in got.iter_rows(named=True):
        rows = comments.filter((pl.col("humor") * 5).cast(int) == row["bin"])
        model = sm.OLS(rows["preference"].to_numpy().astype(float), np.ones(len(rows)))
        clustered = model.fit(cov_type="cluster", cov_kwds={"groups": rows["thread"].rank("dense").to_numpy()})
        assert row["ni_high"] - row["ni_low"] > 2 * np.ptp(model.fit().conf_int())
        ratios.append((row["ni_high"] - row["ni_low"]) / np.ptp(clustered.conf_int()))
    assert got["by_thread"].all()
    assert np.mean(ratios) == pytest.approx(1, abs=0.3)


def test_intervals_cover_the_truth_and_flat_curves_stay_flat():
    found = pl.concat(curve(scored(3, seed=seed, thread_effect=0.6)) for seed in range(100))
    covered = found.select(
        ni=pl.lit(0.0).is_between("ni_low", "ni_high").mean(),
        cr=pl.lit(1 / (0.8**2 + 0.6**2)).is_between("cr_low", "cr_high").mean(),
        prd=pl.lit(0.0).is_between("prd_low", "prd_high").mean(),
    )
    assert min(covered.row(0)) >= 0.92
    assert found["pmr"].is_not_null().mean() <= 0.04


def test_without_threads_a_comment_is_the_unit():
    comments = scored(3).with_columns(thread=pl.lit(None, pl.String))
    got = curve(comments).row(0, named=True)
    values = comments.filter(pl.col("humor") < 0.2)["preference"].to_numpy().astype(float)
    assert not got["by_thread"]
    assert [got["ni_low"], got["ni_high"]] == pytest.approx(sm.OLS(values, np.ones(len(values))).fit().conf_int()[0])


def test_too_little_data_gives_counts_and_no_values():
    got = curve(scored(1, per_day=19))
    assert got["count"].sum() == 19
    assert got.select(pl.col(pl.Float64).is_null().all()).row(0) == (True,) * got.select(pl.col(pl.Float64)).width


@given(st.integers(0, 10**6), st.integers(1, 400))
def test_values_lie_in_their_intervals(seed, per_day):
    found = table(scored(2, per_day, seed, taste=2))
    for name in ("ni", "cr", "pmr", "prd", "normness", "overall_cr"):
        assert found.select(pl.col(name).is_between(f"{name}_low", f"{name}_high").all()).item()
