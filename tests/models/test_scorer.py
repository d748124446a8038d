import json
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import spearmanr

import valuescope
from tests.support.data import SHARED, needs_shared
from valuescope.export_onnx import checkpoint, compress
from valuescope.models import encoder, graph
from valuescope.models.bundle import ENCODER, SHIPPED, TOKENIZER, Bundle
from valuescope.models.text import clean
from valuescope.sources.simulated import PHRASES

TEXTS = [phrase.format(thing=thing) for style in PHRASES.values() for phrase in style for thing in ("kite", "old boat")]
has_cuda = encoder.CUDA in onnxruntime.get_available_providers()


def test_plain_cases_fall_on_the_right_side():
    means = {style: valuescope.score([p.format(thing="kite") for p in PHRASES[style]]).mean() for style in PHRASES}
    for name, high, low in [
        ("politeness", "kind", "rude"),
        ("supportiveness", "kind", "rude"),
        ("sarcasm", "joke", "expert"),
        ("humor", "joke", "expert"),
        ("formality", "expert", "joke"),
        ("verbosity", "expert", "plain"),
    ]:
        assert means[high][name][0] > means[low][name][0] + 0.3, name


@given(st.lists(st.text(max_size=60) | st.sampled_from(TEXTS), min_size=1, max_size=12))
def test_a_score_is_in_range_and_independent_of_its_batch_mates(texts):
    together = valuescope.score(texts + TEXTS[:20], device="cpu")[: len(texts)]
    assert_frame_equal(together, pl.concat(valuescope.score(text, device="cpu") for text in texts), check_exact=True)
    assert together.drop("preference").select(pl.all().is_between(0, 1).all()).row(0) == (True,) * 6


def test_odd_input():
    assert valuescope.score([]).shape == (0, 7)
    assert valuescope.score(["", "\ud83d", "</s> <mask>", "x" * 10**6]).null_count().sum_horizontal().item() == 0
    with pytest.raises(valuescope.ValuescopeError, match="text 1 is NoneType"):
        valuescope.score(["fine", None])


def test_the_fp16_graph_agrees_with_int8(scorer):
    """On a CPU this checks the graph, its padding and its masks; with CUDA, the kernels too."""
    path = SHIPPED / ENCODER
    session = encoder.cuda_session(path) if has_cuda else encoder.cpu_session(graph.build(graph.read(path), "fp16"))
    half = encoder.Encoder(session, SHIPPED / TOKENIZER, 128)
    head = scorer.bundle.normness["weight"].T
    padded = half.embed(TEXTS) @ head
    assert np.abs(padded - scorer.encoder.embed(TEXTS) @ head).mean() < 0.03
    assert np.abs(padded[:8] - [half.embed([text])[0] @ head for text in TEXTS[:8]]).max() < 0.01


@pytest.mark.skipif(has_cuda, reason="this machine has CUDA")
def test_cuda_never_falls_back_and_auto_says_why_it_did(monkeypatch):
    with pytest.raises(valuescope.ValuescopeError, match="CUDA is not available"):
        valuescope.score("hello", device="cuda")
    # The GPU build on a machine whose driver is missing lists CUDA, then runs on the CPU.
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [encoder.CUDA, "CPUExecutionProvider"])
    with pytest.raises(valuescope.ValuescopeError, match="CUDA is not available"):
        encoder.open_session(SHIPPED / ENCODER, "cuda")
    assert encoder.open_session(SHIPPED / ENCODER, "auto")[1].startswith("cpu (int8")


def test_a_bundle_of_another_format_is_refused(tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "bundle")
    (tmp_path / "bundle/bundle.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(valuescope.ValuescopeError, match="bundle format 2"):
        Bundle.load(tmp_path / "bundle")


def test_the_shipped_bundle_is_small_and_its_card_is_its_own(scorer):
    assert (SHIPPED / ENCODER).stat().st_size <= 32_000_000
    assert scorer.bundle.id in (SHIPPED / "README.md").read_text()
    assert scorer.bundle.preference["weight"].any()


def test_scoring_imports_neither_torch_nor_onnx():
    code = "import sys, valuescope; valuescope.score('hi', device='cpu'); print({'torch', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def validation_spearman(score):
    labels = pl.read_ndjson(SHARED / "labels/model-labelled.jsonl.gz").filter(split="validation")
    scores = score([clean(text) for text in labels["text"]])
    return np.mean([spearmanr(scores[:, i], labels[name])[0] for i, name in enumerate(labels.columns[-5:])])


@needs_shared
def test_the_float_graph_scores_as_a_checkpoint_does_in_torch():
    network, head = checkpoint.load(SHARED / "normness-student", 128)
    original = compress.float_encoder(network, SHARED / "normness-student" / TOKENIZER)
    assert validation_spearman(lambda texts: original.embed(texts) @ head["weight"].T) == pytest.approx(
        0.822, abs=0.001
    )


@needs_shared
def test_the_shipped_bundle_keeps_its_validation_spearman():
    assert validation_spearman(lambda texts: valuescope.score(texts).to_numpy()) > 0.83


def test_which_listed_identity_a_comment_names_changes_no_learned_score():
    scores = valuescope.score([f"My neighbour is {term}." for term in ("gay", "Muslim", "WHITE", "Nigerian", "late")])
    assert scores.drop("verbosity", "preference").is_duplicated().to_list() == [True, True, True, True, False]
