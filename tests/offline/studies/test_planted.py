"""Each study finds an effect that is planted in real comments, and none without it."""

import numpy as np
import polars as pl
import pytest

from tests.support.data import SHARED, needs_shared
from tests.support.plantings import as_days, date_of, planted, split, unrelated, valued
from valuescope.offline import plants
from valuescope.offline.studies import adaptation, change, comments, curves, event
from valuescope.stream import inputs

pytestmark = [needs_shared, pytest.mark.usefixtures("undrawn")]
NAMES = ["humor", "verbosity"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def real(scorer):
    """A real community's times, authors and votes. Scoring all of it takes minutes, so 600 texts stand for the rest."""
    path = SHARED / "reddit/corpus/no_ids/liberal_comments.ndjson.zst"
    dump = inputs.open_dump([path], inputs.Options(), extras=["author", "top_level"])
    table = pl.concat(batch for batch, _ in dump.in_time_order(50_000)).filter(pl.col("skip").is_null()).head(24_000)
    scores = scorer.score(table.sample(600, seed=0)).select(*NAMES, "preference")
    return table.drop("text").hstack(scores.sample(len(table), with_replacement=True, shuffle=True, seed=0))


@pytest.fixture(scope="module")
def days(real):
    return as_days(real, NAMES)


def significant(result, *columns):
    return result.rows.filter(pl.col("p_value") < 0.05).select(columns).rows()


def test_curves(days, scorer, random):
    dimensions = [each for each in scorer.bundle.dimensions if each.name in NAMES]

    def peaks(days):
        return curves.study(valued(days), dimensions, {}).rows.filter(series="voted", bin=0)["pmr"].to_list()

    flat = unrelated(days, random)
    assert peaks(flat) == [None, None]
    assert peaks(planted(flat, plants.CORRELATION, 0, random))[0] == 0.9


def test_change(days, random):
    middle = len(days) // 2

    def study(days):
        return change.study(valued(days), NAMES, change.Plan(cut=date_of(days[middle]), draws=20))

    noise = study(days)
    assert significant(noise, "dimension") == []
    alone = noise.rows.filter(model="NI")
    assert min(alone["coefficient"].mean(), alone["shuffled"].mean()) > 0.5  # regression to the mean
    assert abs(alone["halves"].mean()) < 0.35

    assert significant(study(planted(days, plants.CORRELATION, 0, random)), "dimension") == []  # strong, and lasting
    faded = study(planted(days, plants.CORRELATION, 0, random, slice(middle)))
    assert ("humor", "NI") in significant(faded, "dimension", "model")
    assert faded.rows.filter(dimension="humor", model="NI")["halves"].item() == pytest.approx(1, abs=0.25)
    assert "strong norms fade (humor)" in faded.notes[-1]


@pytest.mark.parametrize(("what", "measure"), [(None, None), (plants.CORRELATION, "ni"), (plants.NORMNESS, "normness")])
def test_event(days, random, what, measure):
    middle = len(days) // 2
    day = date_of(days[middle])
    days = planted(days, what, 0, random, slice(middle, None)) if what else days
    result = event.study(valued(days, held_from=comments.midnight(day)), NAMES, "voted", day, 60)
    found = significant(result, "dimension", "measure", pl.col("jump") > 0)
    assert found[:1] == ([("humor", measure, True)] if what else [])
    if what == plants.NORMNESS:
        row = result.rows.filter(dimension="humor", measure=measure).row(0, named=True)
        assert row["low"] < 0.5 * np.concatenate([each.column("humor") for each in days[:middle]]).std() < row["high"]


def test_adaptation(real, random):
    def found(pull):
        result = adaptation.study([split(real, "humor", pull, random)], NAMES)
        return significant(result, "from", "to", "dimension", pl.col("difference") > 0)

    assert found(0) == []
    assert found(0.4)[0] == ("A", "B", "humor", True)
