import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from valuescope.errors import ValuescopeError
from valuescope.offline.training import labels, variants

KNOWN = labels.standard_dimensions()[:-1]
TEXT = st.builds(
    lambda n, case: case(f"Comment {n}"), st.integers(0, 40), st.sampled_from([str, str.upper, " {} ".format])
)
SPLIT = st.sampled_from([None, "train", "validation"])


@given(st.lists(st.tuples(TEXT, SPLIT, st.just(1.0))), st.lists(st.tuples(st.just("humor"), TEXT, TEXT, SPLIT)))
def test_splits_never_share_a_comment(ratings, pairs):
    rated = pl.DataFrame(ratings, {"text": pl.String, "split": pl.String, "humor": pl.Float64}, orient="row")
    paired = pl.DataFrame(pairs, {**labels.PAIRS, "split": pl.String}, orient="row")
    training, validation = labels.Labels([KNOWN[3]], rated, paired).split()
    assert not {t.lower().strip() for t in training.texts} & {t.lower().strip() for t in validation.texts}
    assert len(training.ratings) + len(validation.ratings) == len(ratings)
    assert "validation" not in training.ratings["split"]


def test_each_form_of_table_is_read(tmp_path):
    files = {
        "a.csv": '\ufeffMy ratings\r\nText;Humor\r\n"ha &amp; ha"; 8\r\nunrated;\r\n',
        "politeness-wiki.jsonl": '\ufeff{"text": "please", "score": 2}\n',
        "sarcasm-rewrites.jsonl": '{"lower": "It rains.", "higher": "Lovely day."}\n',
        "paper.jsonl": json.dumps({"first": "one", "second": "two", "higher": {"humor": "first", "sarcasm": "second"}}),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    found = labels.read([tmp_path / name for name in files], KNOWN)
    assert found.names == ["politeness", "sarcasm", "humor"]
    assert found.only("humor").ratings.select("text", "humor").rows() == [("ha & ha", 8)]
    assert found.only("politeness").ratings["text"].to_list() == ["please"]
    expected = [("sarcasm", "It rains.", "Lovely day."), ("humor", "two", "one"), ("sarcasm", "one", "two")]
    assert found.pairs.drop("split").rows() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"text": "a", "optimism": 1}', "it has text, optimism"),
        ('{"text": "a", "humor": "high"}', "not a number"),
        ('{"dimension": "awe", "lower": "a", "higher": "b"}', "'awe', which is not defined"),
        ('{"text": "a", "humor": "inf"}', "infinite"),
        ("{broken", "is not Parquet"),
        ("", "no ratings or pairs"),
    ],
)
def test_a_bad_table_is_named(text, cause, tmp_path):
    (tmp_path / "labels.jsonl").write_text(text)
    with pytest.raises(ValuescopeError, match=cause):
        labels.read([tmp_path / "labels.jsonl"], KNOWN)


def test_counterfactuals_keep_their_targets_except_where_a_dialect_may_move_them():
    texts = ["My Muslim friend", "They are working late", "No change"] * 100
    rows = pl.DataFrame({"text": texts, "humor": [1.0, 2.0, 3.0] * 100, "formality": 5.0})
    made = variants.counterfactuals(rows, seed=1).unique()
    assert ("My Hindu friend", 1, 5) in made.rows()
    assert made.filter(pl.col("humor") > 1).rows() == [("They workin late", 2, None)]
