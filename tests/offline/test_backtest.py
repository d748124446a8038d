import json

import numpy as np
import polars as pl
import pytest

from tests.support.data import DIMENSIONS, monitored, scored, simulated_dump
from valuescope.cli.main import main
from valuescope.norms.day import days_of
from valuescope.norms.exposure import signed_log
from valuescope.offline import plants
from valuescope.offline.backtest import Plan, backtest


def as_days(comments):
    return list(next(days_of([comments], [dimension.name for dimension in DIMENSIONS]))[1])


def test_plants_have_their_stated_sizes():
    (day,) = as_days(scored(1, per_day=2000))
    random, covariance = np.random.default_rng(0), np.cov(day.normness.T)

    def measured(what):
        new = plants.Plant(what, 1, -1).apply(day, 0, random, covariance) if what else day
        x, y = new.normness[:, 1], signed_log(new.column("votes"))
        return np.array([x.mean() / day.normness[:, 1].std(), np.corrcoef(x, y)[0, 1], np.log2(y.var())])

    assert measured("normness") - measured(None) == pytest.approx([-0.5, 0, 0], abs=0.02)
    assert measured("burst") - measured(None) == pytest.approx([-1, 0, 0], abs=0.03)
    assert measured("correlation") - measured(None) == pytest.approx([0, -0.3, 0], abs=0.06)
    assert measured("variance") - measured(None) == pytest.approx([0, 0, 1], abs=0.02)


def test_shuffling_weeks_keeps_each_days_comments_and_weekday():
    days = as_days(scored(30, per_day=10))
    shuffled = plants.shuffled(days, np.random.default_rng(0), 7)
    before, after = ([(day.number % 7, *day.comments["id"]) for day in order] for order in (days, shuffled))
    assert before != after
    assert sorted(before) == sorted(after)


def test_a_backtest_fires_what_the_monitor_fires_and_finds_its_plants():
    comments = scored(70)
    late = pl.col("created_utc") > comments["created_utc"].quantile(0.95)
    comments = comments.with_columns(humor=pl.when(late).then(pl.col("humor") ** 3).otherwise("humor"))
    real, rows = backtest("Kites", as_days(comments), DIMENSIONS, Plan(shuffles=2, plantings=2))
    assert real.incidents == monitored(comments).watch.incidents != []
    assert len(rows) == 7
    assert {each["found"] for each in rows[0]["planted"].values()} == {1}
    for row in rows[2::2]:
        assert row["alerts_a_year"]["days_shuffled"] <= rows[0]["alerts_a_year"]["days_shuffled"]


def test_the_command_copes_with_too_little_history(tmp_path, capsys):
    files = [str(path) for path in simulated_dump(tmp_path, 2)]
    assert main(["backtest", *files, "--shuffles", "1"]) == 0
    assert "0 days judged" in capsys.readouterr().out
    assert main(["backtest", *files, "--shuffles", "1", "--json"]) == 0
    assert [json.loads(line)["incidents"] for line in capsys.readouterr().out.splitlines()] == [[]] * 3
