"""`train normness`, on tiny encoders and a scale that counts two words."""

import json

import numpy as np
import polars as pl
import pytest
import torch

import valuescope
from tests.support.data import simulated_dump
from valuescope.cli.main import main
from valuescope.offline.training import loop
from valuescope.offline.training.rater import Rater


def optimism(texts):
    return {text: text.count("hope") - text.count("doom") for text in texts}


def train(labels, out, *options):
    assert main(["train", "normness", *map(str, [labels, "--out", out, "--rate", "3e-3", *options])]) == 0
    return json.loads((out / "training.json").read_text())["validation"]["optimism"]


@pytest.mark.parametrize("family", ["roberta", "deberta-v2"])
def test_any_encoder_learns_ratings(family, tiny, texts, label_folder, tmp_path):
    assert train(label_folder(optimism(texts[:600])), tmp_path / "out", "--encoder", tiny(family))["spearman"] > 0.9


def test_pairs_alone_teach_the_order(tiny, texts, label_folder, tmp_path):
    labels = label_folder(optimism(texts), rated=False, paired=True)
    assert train(labels, tmp_path / "out", "--encoder", tiny())["pairs_in_order"] > 0.9


def test_a_smaller_student_learns_from_its_teacher_and_exports(tiny, texts, label_folder, tmp_path):
    teacher, student, table = tmp_path / "teacher", tmp_path / "student", tmp_path / "texts.parquet"
    train(label_folder(optimism(texts[:600])), teacher, "--encoder", tiny("roberta"))
    pl.DataFrame({"text": texts}).write_parquet(table)
    few = label_folder(optimism(texts[:60]))
    shape = "--layers", 1, "--width", 16, "--tokenizer", tiny("roberta"), "--batch", 64
    options = "--encoder", tiny(words=["hope", "doom"]), "--teacher", teacher, "--distil", table, "--remix", 200
    train(few, student, *options, *shape)
    rater = Rater.load(str(student))
    assert [layer.intermediate.dense.out_features for layer in rater.encoder.encoder.layer] == [16]
    unseen = [text + " kite" for text in texts[:200]]
    scores = rater.predict(rater.tokens(unseen))[0][:, 0].numpy()
    assert np.corrcoef(scores, [optimism(unseen)[text] for text in unseen])[0, 1] > 0.9

    export = ["export", student, "--reference", table, "--out", tmp_path / "bundle", "--votes"]
    assert main([*map(str, [*export, *simulated_dump(tmp_path, 2)])]) == 0
    served = valuescope.score(unseen, bundle=tmp_path / "bundle")
    assert served.select(pl.corr("optimism", pl.Series(scores), method="spearman")).item() > 0.98


def test_an_interrupted_run_ends_as_an_unbroken_one(tiny, texts, label_folder, tmp_path, monkeypatch, capsys):
    labels, options = label_folder(optimism(texts[:200])), ["--encoder", str(tiny())]
    train(labels, tmp_path / "whole", *options)
    step, calls = torch.nn.utils.clip_grad_norm_, []

    def interrupt(*given):
        calls.append(1)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return step(*given)

    monkeypatch.setattr(loop, "SAVE_EVERY", 0)
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", interrupt)
    command = ["train", "normness", str(labels), "--out", str(tmp_path / "broken"), *options]
    assert main([*command, "--rate", "3e-3"]) == 130
    assert main([*command, "--rate", "1e-3"]) == 1
    assert "other data or settings" in capsys.readouterr().err
    train(labels, tmp_path / "broken", *options)
    assert len(calls) == 3 * 6 + 1
    for name in ("model.safetensors", "head.safetensors"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.parametrize("paired", [False, True])
def test_a_dimension_joins_the_frozen_encoder_and_the_others_stay(paired, label_folder, tmp_path, capsys):
    moods = ["will never work and I dread it", "could go either way", "is going to be wonderful, I can't wait"]
    things = [
        f"{owner} {thing}"
        for owner in ("My", "Our", "This", "Their")
        for thing in ("plan", "trip", "job", "team", "move", "show", "exam", "shop")
    ]
    rated = {f"{thing} {mood}": level for thing in things for level, mood in enumerate(moods)}
    labels = label_folder(rated, rated=not paired, paired=paired)
    assert main(["train", "normness", str(labels), "--out", str(tmp_path / "bundle")]) == 0
    assert "optimism" in capsys.readouterr().out
    drafts = ["The harvest will never recover and I dread it", "Next year is going to be wonderful"]
    before, after = valuescope.score(drafts), valuescope.score(drafts, bundle=tmp_path / "bundle")
    assert after.drop("optimism").equals(before)
    assert after["optimism"][0] < 0.5 < after["optimism"][1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--epochs", "2"], "--epochs needs --encoder"),
        (["--encoder", "x", "--remix", "5"], "need a --teacher"),
        (["--encoder", "./nowhere/at/all"], "cannot load the encoder"),
        ([], "it needs 30"),
    ],
)
def test_mistakes_are_named(options, cause, texts, label_folder, tmp_path, capsys):
    labels = label_folder(optimism(texts[:20]))
    assert main(["train", "normness", str(labels), "--out", str(tmp_path / "out"), *options]) == 1
    assert cause in capsys.readouterr().err


def test_refining_moves_only_the_labelled_dimension(tmp_path):
    texts = [f"We flew {count} {thing} on the hill" for count in range(40) for thing in ("kites", "drones")]
    pl.DataFrame({"text": texts, "humor": [9, 1] * 40}).write_csv(tmp_path / "mine.csv")
    command = ["train", "normness", str(tmp_path / "mine.csv"), "--out", str(tmp_path / "bundle")]
    assert main(command) == 1
    assert main([*command, "--refine"]) == 0
    before, after = valuescope.score(texts), valuescope.score(texts, bundle=tmp_path / "bundle")
    assert after.drop("humor").equals(before.drop("humor"))
    assert after["humor"][::2].min() > after["humor"][1::2].max() + 0.2
