import gzip
import json
import re
from itertools import islice

import numpy as np
import polars as pl
import pytest
import torch
import transformers

from tests.support.chat import Raw, comments_in, completion, scripted
from tests.support.data import SHARED, START, needs_shared, record, write
from valuescope.events import COMMENT
from valuescope.models.bundle import SHIPPED, TOKENIZER
from valuescope.offline.language import faithfulness, simulation
from valuescope.offline.language.quality import Quality
from valuescope.stream import progress

TONES = ["Shut up, idiot. {}", "Wrong. {}", "Well, {}", "Thanks! {}", "Thank you so very much, my friend. {}"]
UNFIT = {
    "without text": {"body": "[removed]"},
    "not English": {"body": "Das ist doch nicht wahr"},
    "edited": {"edited": START + 500},
    "link only": {"body": "[https://example.org/a](https://example.org/a) www.example.org/b."},
    "media post": {"link_id": "t3_p2", "parent_id": "t3_p2"},
    "immature votes": {"retrieved_on": START + 600},
    "too long": {"body": "kite " * 400},
}


def no_bar(action, total):
    return progress.bar(action, total, shown=False)


def level_in(prompt):
    return int(re.search(r"\((\d) on the scale\)", prompt)[1])


def writer(prompt):
    return "Here is the rewritten comment:\n\n" + TONES[level_in(prompt) - 1].format(comments_in(prompt)[0])


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Untrained models of the kinds of the defaults, with a tokenizer that states no longest input."""
    folder = tmp_path_factory.mktemp("models")
    special = {"eos_token": "[SEP]", "sep_token": "[SEP]", "cls_token": "[CLS]", "pad_token": "[PAD]"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(SHIPPED / TOKENIZER), **special)
    tokenizer.model_max_length = int(1e30)
    size = {"vocab_size": len(tokenizer), "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    fluency = transformers.GPT2LMHeadModel(transformers.GPT2Config(**size, bos_token_id=0, eos_token_id=0))
    content = transformers.DebertaModel(transformers.DebertaConfig(**size, intermediate_size=16))
    for name, model in (("fluency", fluency), ("content", content)):
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return str(folder / "fluency"), str(folder / "content")


@pytest.fixture
def simulate(tiny, tmp_path):
    bodies = ["The string broke.", "See https://example.org for a knot.", "You need more wind.", "Mine is red."]
    records = [record(n, body=body) for n, body in enumerate(bodies)]
    records += [record(10 + n, **fields) for n, fields in enumerate(UNFIT.values())]
    posts = [{"id": "p1", "title": "First flight"}, {"id": "p2", "title": "Look", "post_hint": "hosted:video"}]
    posts = write(tmp_path / "posts", [post | {"created_utc": START - 60} for post in posts])
    models = "--fluency-model", tiny[0], "--content-model", tiny[1], "--content-layer", 1
    return "simulate", write(tmp_path / "dump", records), posts, *models, "--only", "politeness,verbosity"


def test_rewrites_are_filtered_and_scored_in_their_originals_place(run, simulate, scorer, tmp_path, capsys):
    odd = ["I'm sorry, but I cannot rewrite this.", "Mine is red.", completion("Mine", "length"), Raw(400), "Rewrite:"]

    def script(prompt):
        return odd[level_in(prompt) - 1] if "Mine is red" in prompt else writer(prompt)

    with scripted(script) as (url, requests):
        assert run(url, *simulate, "--content-threshold", 0, "--json") == 0
    assert len(requests) == 4 * 2 * 5
    assert all("<title>First flight</title>" in request["messages"][0]["content"] for request in requests)
    summary = json.loads(capsys.readouterr().out)
    removed = {step["reason"]: step["removed"] for step in summary["funnel"]}
    assert removed.items() >= dict.fromkeys(UNFIT, 1).items()
    assert (
        removed.items() >= dict.fromkeys(["failed", "refused", "cut short", "only a preamble", "unchanged"], 2).items()
    )

    distilled = pl.read_parquet(tmp_path / "out/distilled.parquet")
    assert distilled.columns == simulation.DISTILLED
    assert len(distilled) == summary["funnel"][-1]["left"] == 30 - removed["perplexity"] > 0
    header = json.loads(pl.read_parquet_metadata(tmp_path / "out/distilled.parquet")["valuescope"])
    assert (header["format"], header["bundle"]) == (1, scorer.bundle.id)
    assert "string" not in (tmp_path / "out/simulation.json").read_text()

    kept = distilled.join(pl.read_parquet(tmp_path / "out/rewrites.parquet"), ["id", "dimension", "level"])
    place = {"thread": "p1", "parent": "p1", "title": "First flight", "post_created_utc": START - 60}
    for row in kept.iter_rows(named=True):
        assert row["rewrite"] == TONES[row["level"] - 1].format(row["original"])
        both = [
            place | {"created_utc": row["created_utc"], "community": "Kites", "text": row[text]}
            for text in ("rewrite", "original")
        ]
        scores = scorer.score(pl.DataFrame(both, COMMENT))
        assert scores[row["dimension"]].to_list() == [row["normness"], row["original_normness"]]
        assert scores["preference"].to_list() == pytest.approx([row["preference"], row["original_preference"]])


def test_a_second_run_asks_and_measures_nothing_again(run, simulate, tmp_path, monkeypatch, capsys):
    with scripted(writer) as (url, requests):
        assert run(url, *simulate, "--content-threshold", 0) == 0
        first = capsys.readouterr().out
        monkeypatch.setattr(Quality, "_perplexity", None)
        monkeypatch.setattr(Quality, "_similarity", None)
        assert run(url, *simulate, "--content-threshold", 0) == 0
        assert capsys.readouterr().out == first
        assert run(url, *simulate, "--content-threshold", 1) == 0
    assert len(requests) == 40
    assert pl.read_parquet(tmp_path / "out/distilled.parquet").is_empty()
    assert "idiot" not in first


def test_a_wrong_set_up_costs_no_request(run, simulate, tmp_path, capsys):
    (tmp_path / "new.json").write_text('{"name": "optimism", "poles": ["gloomy", "hopeful"]}')
    wrong = {
        "cannot be loaded": ["--fluency-model", tmp_path],
        "no dimension `optimism`": ["--dimensions", tmp_path / "new.json", "--only", "optimism"],
        "two comments or more": ["--per-community", 1],
    }
    with scripted(writer) as (url, requests):
        for cause, arguments in wrong.items():
            assert run(url, *simulate, *arguments) == 1
            assert cause in capsys.readouterr().err
    assert not requests


def test_perplexity_is_the_models_own_whatever_the_batch(tiny, cache):
    texts = ["kite", "A longer line about a kite that would not fly.", "wind " * 600]
    found = Quality(*tiny, 1, "cpu", cache).perplexity(texts)
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(tiny[0]),
        transformers.GPT2LMHeadModel.from_pretrained(tiny[0]),
    )
    for text, value in zip(texts, found, strict=True):
        ids = torch.tensor([[tokenizer.eos_token_id, *tokenizer.encode(text, add_special_tokens=False)][:512]])
        assert value == pytest.approx(model(ids, labels=ids).loss.exp().item(), rel=1e-4)


def test_faithfulness_tells_rewrites_that_follow_the_level_from_noise():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"id": range(1000), "original_normness": random.random(1000), "community": "Kites"})
    table = table.join(pl.DataFrame({"level": range(1, 6), "dimension": "humor"}), how="cross")
    exact = faithfulness.measure(table.with_columns(normness=(pl.col("level") - 0.5) / 5))[-1]
    assert exact == {"dimension": "all", "rewrites": 4000, "moved": 1, "pairs": 10_000, "ordered": 1}
    noise = faithfulness.measure(table.with_columns(normness=random.random(5000)))[-1]
    assert noise["moved"] > 0.6
    assert noise["ordered"] == pytest.approx(0.5, abs=0.03)


@needs_shared
def test_the_model_filters_keep_peoples_rewrites_and_remove_spoiled_ones(cache):
    with gzip.open(SHARED / "labels/people/supportiveness-paradetox.pairs.test.jsonl.gz") as file:
        pairs = {row["lower"]: row["higher"] for row in map(json.loads, islice(file, 40))}
    real = pl.DataFrame({"original": list(pairs), "rewrite": list(pairs.values())}).head(20)
    backwards = real.with_columns(pl.col("rewrite").str.split(" ").list.reverse().list.join(" "))
    swapped = real.with_columns(pl.col("rewrite").reverse())
    table = pl.concat([real, backwards, swapped]).with_columns(removed=pl.lit(None, pl.String))
    quality = Quality("distilbert/distilgpt2", "distilbert/distilbert-base-uncased", None, "cpu", cache)
    removed = simulation.screen(table, quality, 0.75, no_bar)[0]["removed"]
    assert removed[:20].null_count() >= 15
    assert (removed[20:40] == "perplexity").sum() >= 12
    assert (removed[40:] == "bert-score").sum() >= 15
