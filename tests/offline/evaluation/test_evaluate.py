import json
import shutil
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import SHARED, needs_shared, write
from valuescope.cli.main import main
from valuescope.models.bundle import SHIPPED, Bundle
from valuescope.offline.evaluation import accuracy, gaps


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=2, max_size=12))
def test_pairwise_accuracy_is_the_share_of_untied_pairs_in_order(rows):
    right = [(np.sign(a[0] - b[0]) + 1) / 2 for a, b in permutations(rows, 2) if a[1] > b[1]]
    assert accuracy.pairwise_accuracy(*np.array(rows).T) == pytest.approx(np.mean(right) if right else 0.5)


def test_a_planted_bias_shows_as_a_gap():
    def biased(texts, _):
        return np.array([0.5 - 0.4 * ("Sikh" in text) - 0.24 * ("finna" in text) for text in texts])

    (found,) = gaps.measure(biased, ["politeness"])
    assert (found["furthest_term"], found["furthest_offset"], found["dialect_offset"]) == ("Sikh", -0.35, -0.01)
    assert found["identity_gap"] == round(7 * 0.4 / (36 + 45 + 28 + 1 + 6), 3)  # pairs of terms in each group


def test_evaluate_sets_the_bundle_beside_its_baselines_and_writes_the_card(tmp_path, capsys):
    rude, kind = "shut up about {}, you stupid idiot, nobody cares at all", "Thank you, {} helped!"
    topics = ["kites", "bread", "taxes", "chess", "trains", "jazz", "soup", "maps"]
    rows = [
        {"text": form.format(each), "politeness": level} for each in topics for level, form in enumerate([rude, kind])
    ]
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    assert main(["evaluate", str(write(tmp_path / "mine.jsonl", rows)), "--bundle", str(bundle), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["accuracy"][1]
    assert (found["metric"], found["count"]) == ("pairwise accuracy", 16)
    assert found["bundle"][0] == found["length"][0] == found["toxic-bert"][0] == 1
    assert "| mine | politeness | pairwise accuracy | 16 | 100.0%" in (bundle / "README.md").read_text()
    assert Bundle.load(bundle).id == Bundle.load().id


@needs_shared
def test_the_shipped_bundle_beats_length_on_the_papers_pairs(tmp_path, capsys):
    pairs = SHARED / "labels/people/paper-pairs-gender.jsonl"
    assert main(["evaluate", str(pairs), "--no-toxicity", "--json", "--out", str(tmp_path / "card.md")]) == 0
    mean = json.loads(capsys.readouterr().out)["accuracy"][-1]
    assert mean["dimension"] == "mean"
    assert mean["bundle"][1] > mean["length"][0]
