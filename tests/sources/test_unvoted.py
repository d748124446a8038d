"""Votes that never matured, from dump to report."""

import numpy as np
import polars as pl
import pytest

import valuescope
from tests.support.data import START
from valuescope.events import DAY

DAYS, A_DAY, UNVOTED = 100, 120, range(50, 80)
TEXTS = ["Thank you, that helps!", "nobody cares", "lol my kite filed for divorce", "Use a shorter line in high wind."]


@pytest.mark.parametrize("dated", [True, False])
def test_unvoted_months_count_for_normness_only_and_raise_no_alert(dated, scorer, tmp_path, monkeypatch):
    """As in 2023: most scores are the author's own 1, whether or not the dump says when it read them."""
    random, size = np.random.default_rng(0), DAYS * A_DAY
    time, style = START + np.arange(size) * DAY // A_DAY, random.integers(len(TEXTS), size=size)
    young = np.isin((time - START) // DAY, UNVOTED)
    votes = np.expm1(1.5 + 0.5 * (style == 0) + random.normal(0, 0.8, size)).round().astype(int)
    dump = pl.DataFrame(
        {
            "id": np.arange(size),
            "body": np.array(TEXTS)[style],
            "created_utc": time,
            "link_id": np.arange(size) // 10,
            "score": np.where(young, 1 + (random.random(size) < 0.03), votes),
            "retrieved_on": time + np.where(young, 15, 30 * DAY),
        }
    )
    (dump if dated else dump.drop("retrieved_on")).write_ndjson(tmp_path / "dump")
    embedded = dict(zip(TEXTS, scorer.encoder.embed(TEXTS), strict=True))
    monkeypatch.setattr(scorer.encoder, "embed", lambda texts: np.array([embedded[text] for text in texts]))
    monkeypatch.setattr("valuescope.stream.inputs.open_scorer", lambda _: scorer)
    replay = valuescope.replay(tmp_path / "dump", community="Kites")
    kites = replay.summary["communities"]["Kites"]
    assert kites["comments_scored"] == size
    assert kites["comments_with_votes"] == pytest.approx((~young).sum(), abs=0 if dated else 20)
    (period,) = kites["unvoted_periods"]
    assert (period["start"][:10], period["end"][:10]) == ("2022-02-27", "2022-03-29")
    assert replay.alerts == []
