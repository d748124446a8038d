import json

import pytest

from tests.support.chat import comments_in, scripted
from tests.support.data import record, write
from valuescope.offline.language import definitions
from valuescope.offline.language.induction import proposals


@pytest.fixture
def dump(tmp_path):
    kites = [record(n, body=f"Kite {n} will soar tomorrow!") for n in range(60)]
    return write(tmp_path / "dump", kites + [record(n, subreddit="Boats") for n in range(60, 100)])


def reader(prompt):
    """Names what is in the batch, and something of its own each time."""
    texts = comments_in(prompt)
    whim = "".join(chr(ord("a") + int(digit)) for digit in texts[0].split()[1])
    planted = "1. **Optimism** | gloomy | hopeful | How well it is expected to go.\n" * ("soar" in prompt)
    return f"Here are the scales:\n{planted}whim {whim} | calm | wild | Seen once."


def test_what_recurs_in_a_community_becomes_a_file_that_label_takes(run, dump, tmp_path, capsys):
    with scripted(reader) as (url, requests):
        assert run(url, "study", "dimensions", dump, "--json") == 0
    assert len(requests) == 5
    row = {"community": "Kites", "dimension": "optimism", "low": "gloomy", "high": "hopeful", "batches": 3, "share": 1}
    assert json.loads(capsys.readouterr().out) == [row]
    (found,) = definitions.read(tmp_path / "out/dimensions.json")
    assert (found.name, found.definition) == ("optimism", "How well it is expected to go.")
    assert (tmp_path / "out/dimensions.png").read_bytes().startswith(b"\x89PNG")


def test_nothing_is_proposed_where_nothing_recurs(run, tmp_path, capsys):
    with scripted(reader) as (url, _):
        assert run(url, "study", "dimensions", write(tmp_path / "dump", map(record, range(60))), "--json") == 0
    assert json.loads(capsys.readouterr().out) == []
    assert json.loads((tmp_path / "out/dimensions.json").read_text()) == []


def test_a_model_that_cannot_be_read_is_not_a_finding(run, dump, capsys):
    with scripted(lambda _: "They are about kites.") as (url, _):
        assert run(url, "study", "dimensions", dump) == 1
    assert "5 unreadable" in capsys.readouterr().err


def test_headers_and_names_that_label_would_refuse_are_dropped():
    lines = ["| Scale | Low | High | Definition |", "|--|--|--|--|", "votes | few | many | x", "a | b | b | x"]
    lines += ["=cmd() | a | b | x", "| inside jargon | plain | arcane | Words that outsiders lack. |"]
    assert [each.name for each in proposals("\n".join(lines))] == ["inside_jargon"]
