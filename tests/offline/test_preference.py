import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import somersd

from tests.support.data import START, record, write
from valuescope.cli.main import main
from valuescope.errors import ValuescopeError
from valuescope.events import COMMENT, DAY, HOUR
from valuescope.models.bundle import Bundle
from valuescope.models.preference import OWN
from valuescope.models.scorer import Scorer
from valuescope.offline import preference
from valuescope.offline.preference import accuracy, context
from valuescope.offline.preference.comments import TEST, read_ages
from valuescope.sources.dump import Dump

KIND, RUDE = "Thank you, that is a lovely kite.", "Your kite is garbage, idiot."
THREADS, PER_THREAD = 40, 35


def community(name, liked):
    """Threads in which one text and one author get more votes."""
    random = np.random.default_rng(len(name))
    for thread in range(THREADS):
        post, time = f"{name}{thread}", START + thread * 8 * HOUR
        yield {"id": post, "subreddit": name, "title": f"Kites, part {thread % 3}", "created_utc": time}
        for i in range(PER_THREAD):
            text, author = random.choice([KIND, RUDE]), random.integers(5)
            votes = round(np.exp(2 + (text == liked) + 0.7 * (author == 0) - i / 50 + random.normal(0, 0.3)))
            links = {"link_id": f"t3_{post}", "parent_id": f"t3_{post}", "created_utc": time + 300 * i + 1}
            yield record(
                id=f"{post}x{i}", subreddit=name, author=f"secretflyer{author}", body=text, score=votes, **links
            )


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return write(
        tmp_path_factory.mktemp("votes") / "dump.ndjson", [*community("Kind", KIND), *community("Rough", RUDE)]
    )


@pytest.fixture(scope="module")
def votes(dump):
    return preference.sample(Dump([dump], extras=preference.EXTRAS), 10_000)


@pytest.fixture(scope="module")
def trained(dump):
    assert main(["train", "preference", str(dump), "--out", str(dump.parent / "bundle")]) == 0
    return Bundle.load(dump.parent / "bundle")


def test_each_community_is_scored_with_its_own_head(trained):
    comments = pl.DataFrame(schema=COMMENT).clear(6)
    names = ["kind", "KIND", "Rough", "Rough", "Other", "Other"]
    comments = comments.with_columns(community=pl.Series(names), text=pl.Series([KIND, RUDE] * 3))
    scorer = Scorer(trained, "cpu")
    found = scorer.score(comments)["preference"]
    kind, rough, other = found[::2] - found[1::2]
    assert kind > 1 > abs(other) and rough < -1
    assert found.to_list() == [scorer.score(row)["preference"].item() for row in comments.iter_slices(1)]


def test_the_results_rank_the_variants_and_reach_the_card(trained):
    measured = trained.manifest.measurements["preference"]
    found = {name: each[0] for name, each in measured["test"]["Kind"]["pairs"][accuracy.ACROSS]["accuracy"].items()}
    assert 55 < found["exposure"] < found["comment"] < found["bundle"] < found["bundle + author"] - 3
    assert "| `Kind` | own | 280 |" in preference.card_section(measured)


def test_no_author_and_no_draft_is_left(trained):
    assert not any(b"secretflyer" in path.read_bytes() for path in trained.folder.iterdir())
    assert {path.name for path in trained.folder.parent.iterdir()} == {"bundle", "dump.ndjson"}


def test_evaluating_repeats_what_training_recorded(trained, tmp_path, capsys):
    dump = write(tmp_path / "kind.ndjson", community("Kind", KIND))
    arguments = ["--votes", dump, "--bundle", trained.folder, "--out", tmp_path / "card.md", "--json"]
    assert main(["evaluate", *map(str, arguments)]) == 0
    found = json.loads(capsys.readouterr().out)["preference"]["Kind"]
    recorded = trained.manifest.measurements["preference"]["test"]["Kind"]
    assert found["spearman"] == pytest.approx(recorded["spearman"], abs=0.01)
    ours, theirs = (each["pairs"][accuracy.ACROSS]["accuracy"]["bundle"] for each in (found, recorded))
    assert ours == pytest.approx(theirs, abs=0.2)
    assert f"| {ours[0]} ({ours[1]} to {ours[2]}) |" in (tmp_path / "card.md").read_text()


def test_the_test_fifth_has_the_latest_whole_threads_and_teaches_nothing(scorer, votes):
    votes = votes.filter(community="Kind")
    assert votes.group_by("thread").agg(pl.n_unique("split"))["split"].max() == 1
    assert votes.sort("post_created_utc")["split"].is_sorted()
    assert (votes["split"] == TEST).mean() == 0.2
    spoiled = votes.with_columns(votes=pl.when(split=TEST).then(-pl.col("votes")).otherwise("votes"))
    heads = [preference.fit(scorer, each).preference[OWN + "kind"] for each in (votes, spoiled)]
    assert np.array_equal(*heads)


def test_the_papers_exclusions(tmp_path):
    odd = {
        "reply": {"parent_id": "t1_Kind0x0"},
        "edited": {"edited": START + 99},
        "deleted": {"body": "[deleted]"},
        "late": {"created_utc": START + DAY + 1},
        "young": {"retrieved_on": START + DAY - HOUR},
        "old": {"retrieved_on": START + 2 * DAY},
    }
    base = record(9, subreddit="Kind", link_id="t3_Kind0", parent_id="t3_Kind0")
    path = write(tmp_path / "d.ndjson", [*community("Kind", KIND), *(base | v | {"id": k} for k, v in odd.items())])
    (tmp_path / "ages.csv").write_text("id,min_age_s,max_age_s\nKind1x0,10,600\nKind1x1,90000,\nKind1x2,10,90000\n")
    arguments = Dump([path], extras=preference.EXTRAS), 10_000, read_ages([tmp_path / "ages.csv"])
    rows = preference.sample(*arguments)
    assert odd.keys() & set(rows["id"]) == {"young", "old"}
    assert set(rows.filter(~pl.col("teaches"))["id"]) == {"young", "Kind1x0"}
    assert set(rows.filter("mature")["id"]) == {"old", "Kind1x1"}
    assert preference.sample(*arguments, keep_young=True)["teaches"].all()


@given(st.integers(0, THREADS * PER_THREAD - 1))
def test_features_know_no_later_comment_and_no_vote_under_a_day_old(votes, row):
    comments = votes.filter(community="Kind")
    asked, now = comments[row], comments["created_utc"][row]
    recent = pl.col("created_utc") >= now - DAY
    known = comments.filter(pl.col("created_utc") < now).with_columns(
        votes=pl.when(~recent).then("votes"), voted=pl.when(recent).then(float("nan")).otherwise("voted")
    )
    again = context.describe(asked, context.outline(known))
    for name in ("context", "record"):
        assert again[name].to_numpy() == pytest.approx(asked[name].to_numpy())


@given(st.integers(0, 10**6))
def test_accuracy_agrees_with_somers_d_and_its_interval_holds_it(seed):
    random = np.random.default_rng(seed)
    votes = random.poisson(3, 300)
    guess = np.round(votes + random.normal(0, 2, 300))
    comments = pl.DataFrame(
        {"votes": votes, "thread": np.arange(300).astype(str), "created_utc": START, "mature": False}
    )
    found = accuracy.measure(comments, {"baseline": np.zeros(300), "guess": guess})
    assert list(found) == [accuracy.ACROSS]
    value, low, high = found[accuracy.ACROSS]["accuracy"]["guess"]
    assert low < value == pytest.approx(50 + 50 * somersd(votes, guess).statistic, abs=1) and value < high
    assert found[accuracy.ACROSS]["gain"]["guess"][0] == pytest.approx(value - 50, abs=0.11)


def test_knowing_only_the_thread_is_worth_nothing_within_it():
    thread = np.repeat(np.arange(20), 10)
    columns = {"votes": 10 * thread + np.arange(200) % 3, "thread": thread.astype(str)}
    found = accuracy.measure(pl.DataFrame(columns | {"created_utc": START, "mature": False}), {"thread": thread})
    assert [found[kind]["accuracy"]["thread"][0] for kind in (accuracy.ACROSS, accuracy.WITHIN)] == [100, 50]


def test_a_stopped_run_does_not_encode_again(dump, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    arguments = ["train", "preference", str(dump), "--per-community", "250", "--out", str(tmp_path / "bundle")]
    with monkeypatch.context() as patch:
        patch.setattr(Bundle, "save", stop)
        assert main(arguments) == 130
    monkeypatch.setattr(Scorer, "measure", stop)
    assert main(arguments) == 0


def test_bad_input_is_named(tmp_path, capsys):
    one_thread = write(tmp_path / "one.ndjson", [record(i, score=i % 7) for i in range(600)])
    (tmp_path / "ages.csv").write_text("id,age\nc1,5\n")
    for options, message in [
        ([], "too few threads"),
        (["--per-community", "10"], "training needs 500"),
        (["--ages", str(tmp_path / "ages.csv")], "must be CSV with the columns"),
        (["--inputs", "author"], "goes with --reference"),
    ]:
        assert main(["train", "preference", str(one_thread), "--out", str(tmp_path / "bundle"), *options]) == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "bundle").exists()


def test_heads_of_another_encoder_are_refused():
    bundle = Bundle.load()
    bundle.preference[OWN + "kites"] = np.zeros(3)
    with pytest.raises(ValuescopeError, match="do not fit its encoder"):
        Scorer(bundle, "cpu")


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    folder, words = tmp_path_factory.mktemp("gpt2"), ["?", "<|endoftext|>", "lovely", "garbage"]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=words[1]).save_pretrained(folder)
    sizes = {"vocab_size": 4, "n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 32}
    GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=1, eos_token_id=1)).save_pretrained(folder)
    return folder


def test_the_reference_learns_and_a_resumed_run_ends_the_same(dump, gpt2, tmp_path, monkeypatch, capsys):
    from valuescope.offline.training import loop

    def run(out, *options):
        plan = ["--reference", gpt2, "--epochs", 3, "--rate", 0.02, "--subreddit", "Kind", "--device", "cpu"]
        return main(["train", "preference", *map(str, [dump, *plan, *options, "--out", tmp_path / out])])

    assert run("whole") == 0
    results = json.loads((tmp_path / "whole/community-kind/results.json").read_text())
    assert results["pairs"][accuracy.ACROSS]["accuracy"]["reference"][0] > 65

    def stop_at_step_10(*_, steps=iter(range(100))):  # noqa: B008
        if next(steps) == 10:
            raise KeyboardInterrupt
        return clip(*_)

    clip = loop.torch.nn.utils.clip_grad_norm_
    monkeypatch.setattr(loop, "SAVE_EVERY", 0)
    monkeypatch.setattr(loop.torch.nn.utils, "clip_grad_norm_", stop_at_step_10)
    assert (run("parts"), run("parts")) == (130, 0)
    whole, parts = ((tmp_path / out / "community-kind/model.safetensors").read_bytes() for out in ("whole", "parts"))
    assert whole == parts
    assert run("whole", "--inputs", "author") == 1
    assert "other data or settings" in capsys.readouterr().err


def test_each_input_variant_adds_to_the_prompt(votes):
    from valuescope.offline.preference.reference import prompts

    row = votes.filter(id="Kind0x1").with_columns(text=pl.lit("a|b"))
    found = [prompts(row, inputs, "|")[0] for inputs in ("comment", "post", "time", "author")]
    assert found[:3] == ["|a b", "Kites, part 0|a b", "Kites, part 0\nSaturday 00:05, 5 minutes in|a b"]
    assert "\nby " in found[3] and "secretflyer" not in found[3]
