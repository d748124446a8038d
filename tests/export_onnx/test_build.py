import json
import shutil

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import save_file

import valuescope
from tests.support.data import simulated_dump
from valuescope.cli.main import main
from valuescope.models.bundle import SHIPPED, Bundle
from valuescope.sources.simulated import PHRASES


@pytest.fixture
def export(tmp_path):
    """The arguments that export a tiny random BERT."""
    random, width, inner = np.random.default_rng(0), 16, 64
    shapes = {
        f"embeddings.{k}_embeddings": (n, width) for k, n in [("word", 50265), ("position", 128), ("token_type", 2)]
    }
    layer = {f"attention.{part}": (width, width) for part in ("self.query", "self.key", "self.value", "output.dense")}
    layer |= {"intermediate.dense": (inner, width), "output.dense": (width, inner)}
    layer |= dict.fromkeys(["attention.output.LayerNorm", "output.LayerNorm"], (width,))
    shapes |= {"embeddings.LayerNorm": (width,)} | {f"encoder.layer.0.{name}": shape for name, shape in layer.items()}
    weights = {f"{name}.weight": random.normal(len(shape) == 1, 0.25, shape) for name, shape in shapes.items()}
    weights |= {f"{name}.bias": random.normal(0, 0.1, shape[0]) for name, shape in shapes.items()}
    folder = tmp_path / "checkpoint"
    folder.mkdir()
    save_file(weights, folder / "model.safetensors")
    save_file({"weight": random.normal(0, 0.7, (5, width)), "bias": np.zeros(5)}, folder / "head.safetensors")
    config = {"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 1, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(config | {"layer_norm_eps": 1e-12}))
    shutil.copy(SHIPPED / "tokenizer.json", folder)
    words = " ".join(phrase for style in PHRASES.values() for phrase in style).split()
    texts = [" ".join(random.choice(words, random.integers(1, 12))) for _ in range(2000)]
    pl.DataFrame({"text": texts}).write_parquet(tmp_path / "reference.parquet")
    paths = [folder, "--reference", tmp_path / "reference.parquet", "--out", tmp_path / "bundle"]
    return ["export", *map(str, paths), "--votes", *map(str, simulated_dump(tmp_path, 2))]


def test_an_exported_bundle_ranks_its_reference_evenly(export, tmp_path):
    assert main([*export, "--widths", "60"]) == 0
    scores = valuescope.score(pl.read_parquet(tmp_path / "reference.parquet")["text"], bundle=tmp_path / "bundle")
    for name in scores.columns[:6]:
        assert np.quantile(scores[name], [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.02)
    assert "widths 60" in (tmp_path / "bundle/README.md").read_text()


def test_an_export_that_strays_from_its_checkpoint_is_refused(export, tmp_path, capsys):
    assert main([*export, "--widths", "1"]) == 1
    assert "from its checkpoint" in capsys.readouterr().err
    assert not (tmp_path / "bundle").exists()


def test_training_preference_learns_a_communitys_taste_and_leaves_normness_alone(tmp_path):
    comments, posts = simulated_dump(tmp_path, 6)
    pl.read_ndjson(comments).filter(subreddit="simulated-clockmakers").write_ndjson(comments)
    assert main(["train", "preference", str(comments), str(posts), "--out", str(tmp_path / "bundle")]) == 0
    bundle = Bundle.load(tmp_path / "bundle")
    assert bundle.id != Bundle.load().id
    assert bundle.manifest.measurements["preference"]["test"]["simulated-clockmakers"]["spearman"] > 0.4
    texts = [PHRASES[style][0].format(thing="clock") for style in ("expert", "joke")]
    trained = valuescope.score(texts, bundle=bundle.folder)
    assert trained["preference"][0] > trained["preference"][1] + 0.5
    assert trained.drop("preference").equals(valuescope.score(texts).drop("preference"))
