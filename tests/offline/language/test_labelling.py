import json
from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import chat
from tests.support.chat import Raw, comments_in, scripted
from tests.support.data import record, write
from valuescope.errors import ValuescopeError
from valuescope.offline.language import definitions
from valuescope.offline.language.labelling import paired

OPTIMISM = {"name": "optimism", "poles": ["gloomy", "hopeful"], "definition": "How well the writer expects it to go."}
FILES = "dimensions.json", "ratings.jsonl", "pairs.jsonl"


def number(text):
    return int(text.split()[1])


def level(text):
    """Most comments have the lowest."""
    return max(1, number(text) // 5 - 6)


def judge(prompt):
    texts = comments_in(prompt)
    return str(level(texts[0])) if len(texts) == 1 else "AB"[number(texts[1]) > number(texts[0])]


@pytest.fixture
def label(tmp_path):
    (tmp_path / "optimism.json").write_text(json.dumps(OPTIMISM))
    dump = write(tmp_path / "dump", [*map(record, range(60)), record(60, body="[deleted]")])
    return "label", dump, "--dimensions", tmp_path / "optimism.json", "--per-level", 4, "--pairs", 60, "--json"


def test_a_new_dimension_is_rated_then_compared_evenly_across_levels(run, label, tmp_path, capsys):
    with scripted(judge) as (url, requests):
        assert run(url, *label) == 0
    assert all(OPTIMISM["definition"] in request["messages"][0]["content"] for request in requests)
    levels = ["very gloomy", "somewhat gloomy", "in between", "somewhat hopeful", "very hopeful"]
    whole = OPTIMISM | {"comparatives": ["more gloomy", "more hopeful"], "levels": levels}
    assert json.loads((tmp_path / "out/dimensions.json").read_text()) == [whole]
    ratings, pairs = (pl.read_ndjson(tmp_path / "out" / name) for name in FILES[1:])
    assert (ratings.columns, pairs.columns) == (["text", "optimism"], ["dimension", "lower", "higher"])
    assert (len(ratings), len(pairs)) == (60, 60)
    assert all(level(text) == rating for text, rating in ratings.rows())
    assert all(name == "optimism" and number(lower) < number(higher) for name, lower, higher in pairs.rows())
    assert Counter(map(level, {*pairs["lower"], *pairs["higher"]})) == dict.fromkeys(range(1, 6), 4)
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["levels"], row["agree_with_ratings"]) == ([40, 5, 5, 5, 5], 1)


def test_refusals_unreadable_answers_and_failures_are_counted_and_left_out(run, label, tmp_path, capsys):
    odd = {0: "I cannot rate this comment.", 1: chat.completion("3", "content_filter"), 2: "Lovely!", 3: Raw(400)}

    def script(prompt):
        return odd.get(number(texts[0]), judge(prompt)) if len(texts := comments_in(prompt)) == 1 else "Both."

    with scripted(script) as (url, _):
        assert run(url, *label) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert row["ratings"] == {"read": 56, "refused": 2, "unreadable": 1, "failed": 1}
    assert row["pairs"] == {"read": 0, "refused": 0, "unreadable": 60, "failed": 0}
    assert min(map(number, pl.read_ndjson(tmp_path / "out/ratings.jsonl")["text"])) == 4


def test_a_stopped_run_resumes_to_the_same_files_and_pays_once(run, label, tmp_path, capsys):
    credit = iter(range(75))
    with scripted(lambda prompt: Raw(402, "pay") if next(credit, None) is None else judge(prompt)) as (url, _):
        assert run(url, *label, "--concurrency", 1) == 1
    assert not (tmp_path / "out/ratings.jsonl").exists()
    with scripted(judge) as (url, requests):
        assert run(url, *label, "--dry-run") == 0
        assert json.loads(capsys.readouterr().out)["requests"] == 45
        assert run(url, *label) == run(url, *label) == 0
        assert len(requests) == 45
        assert run(url, *label, out=tmp_path / "fresh") == 0
    assert all((tmp_path / "out" / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes() for name in FILES)


def test_the_estimate_asks_nothing_and_a_larger_sample_holds_the_smaller(run, label, capsys):
    with scripted(judge) as (url, requests):
        assert run(url, *label, "--dry-run", "--price", 2, 10) == 0
        estimate = json.loads(capsys.readouterr().out)
        assert (estimate["requests"], requests) == (120, [])
        assert estimate["cost"] == pytest.approx((2 * estimate["input_tokens"] + 10 * estimate["output_tokens"]) / 1e6)
        assert run(url, *label, "--per-community", 20) == run(url, *label, "--per-community", 30) == 0
    assert sum(len(comments_in(request["messages"][0]["content"])) == 1 for request in requests) == 30


def test_a_run_with_no_usable_rating_leaves_earlier_labels(run, label, tmp_path, capsys):
    with scripted(judge) as (url, _):
        assert run(url, *label[:2], "--only", "humor,sarcasm", "--per-community", 5) == 0
    before = (tmp_path / "out/ratings.jsonl").read_text()
    assert list(json.loads(before.splitlines()[0])) == ["text", "humor", "sarcasm"]
    with scripted(lambda _: "Hmm") as (url, _):
        assert run(url, *label) == 1
    assert "60 unreadable" in capsys.readouterr().err
    assert (tmp_path / "out/ratings.jsonl").read_text() == before


@given(st.integers(0, 12), st.integers(1, 80), st.integers())
def test_pairs_are_distinct_and_as_many_as_can_be(size, count, seed):
    pairs = paired([str(n) for n in range(size)], count, seed)
    assert (
        len({frozenset(pair) for pair in pairs if pair[0] != pair[1]})
        == len(pairs)
        == min(count, size * (size - 1) // 2)
    )


def test_the_order_within_a_pair_is_random():
    assert 0.45 < sum(a < b for a, b in paired([f"{n:03}" for n in range(100)], 2000, 0)) / 2000 < 0.55


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"name": "optimism"}, "needs two `poles`"),
        *((OPTIMISM | {"name": name}, "is taken") for name in ("text", "english", "author", "feature_1")),
        (OPTIMISM | {"name": "../x"}, "lower-case letter"),
        (OPTIMISM | {"levels": ["a", "b"]}, "length 5"),
        (OPTIMISM | {"poles": ["a", "a"]}, "repeats"),
        (OPTIMISM | {"pole": 1}, "unknown field `pole`"),
        ([OPTIMISM, OPTIMISM], "each once"),
        ([], "one dimension or more"),
        ([OPTIMISM] * 2000, "larger than"),
    ],
)
def test_a_wrong_definition_is_named(content, cause, tmp_path):
    (tmp_path / "wrong.json").write_text(json.dumps(content))
    with pytest.raises(ValuescopeError, match=cause):
        definitions.read(tmp_path / "wrong.json")


def test_poles_come_from_levels(tmp_path):
    (tmp_path / "size.json").write_text(json.dumps([{"name": "size", "levels": list("abcde")}]), "utf-8-sig")
    assert definitions.read(tmp_path / "size.json")[0].poles == ("a", "e")


def test_a_real_server_with_a_small_instruction_model(run, label, tmp_path, capsys):
    with chat.real(tmp_path) as url:
        assert run(url, *label, "--per-community", 2, "--pairs", 1, "--constrain", model=chat.SMALL_MODEL) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["ratings"]["read"], row["pairs"]["read"]) == (2, 1)
    assert set(pl.read_ndjson(tmp_path / "out/ratings.jsonl")["optimism"]) <= {1, 2, 3, 4, 5}
