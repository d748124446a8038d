import csv
import gzip
import json
import re
import subprocess

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import valuescope
from tests.support import services
from tests.support.data import START, record, simulated_dump, write
from valuescope.cli.main import main
from valuescope.stream import inputs

COLUMNS = ["id", "community", "created_utc", "politeness", "supportiveness", "sarcasm", "humor", "formality"]
COLUMNS += ["verbosity", "preference"]


def run(*arguments):
    return main(list(map(str, arguments)))


@pytest.mark.parametrize(
    ("suffix", "load"), [("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson), ("csv", pl.read_csv)]
)
def test_score_writes_a_row_per_scored_comment_in_input_order(suffix, load, tmp_path):
    records = [record(9), record(2, body="[deleted]"), record(1, subreddit="Boats"), record(5)]
    assert run("score", write(tmp_path / "dump", records), "-o", tmp_path / f"out.{suffix}") == 0
    table = load(tmp_path / f"out.{suffix}")
    assert table.columns[:10] == COLUMNS
    assert table.select("id", "community").rows() == [("c9", "Kites"), ("c1", "Boats"), ("c5", "Kites")]
    assert table["humor"][0] == pytest.approx(valuescope.score(records[0]["body"])["humor"][0], abs=1e-6)
    assert not any(secret in str(table.rows()) for secret in ("flyer", "flew"))


def test_csv_holds_no_formulas(tmp_path):
    run("score", write(tmp_path / "dump", [record(id="=1+1", subreddit="@sum")]), "-o", tmp_path / "out.csv")
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1][:2] == ["'=1+1", "'@sum"]


def test_replaying_scores_equals_replaying_the_dump_without_the_encoder(tmp_path, monkeypatch):
    files = simulated_dump(tmp_path, days=5)
    assert run("replay", *files, "--out", tmp_path / "direct") == 0
    assert run("score", *files, "-o", tmp_path / "scores.parquet") == 0
    monkeypatch.delattr("valuescope.models.scorer.Scorer")
    assert run("replay", tmp_path / "scores.parquet", "--out", tmp_path / "again") == 0
    for name in ("summary.json", "alerts.jsonl"):
        assert (tmp_path / "direct" / name).read_text() == (tmp_path / "again" / name).read_text()
    norms = pl.read_parquet(tmp_path / "direct/norms.parquet")
    assert_frame_equal(norms, pl.read_parquet(tmp_path / "again/norms.parquet"))
    assert set(norms["window"]) == {"hour", "day", "week", "28d", "all"}
    assert not norms.select("community", "series", "window", "end", "dimension", "bin").is_duplicated().any()
    summary, dump = json.loads((tmp_path / "direct/summary.json").read_text()), pl.read_ndjson(files[0])
    assert summary["comments_read"] == len(dump)
    assert summary["skipped"] == {"removed": len(dump.filter(body="[removed]"))}
    assert "10 more for behavior_shift" in summary["communities"]["simulated-cyclists"]["learning"]
    assert "humorous rather than serious" in summary["communities"]["simulated-cyclists"]["sentence"]


def test_file_order_changes_no_output(tmp_path):
    records = [record(i, score=i % 7, created_utc=START + i * 4001 % 200_000) for i in range(60)]
    first = write(tmp_path / "a", [*records[:40], {"body": "undated"}])
    second = write(tmp_path / "b", [{}, *(each | {"body": "Changed since"} for each in records[:19:-1])])
    posts = write(tmp_path / "c", [{"id": "p1", "title": "Wind?", "created_utc": START}])
    one, other = valuescope.replay([first, second, posts]), valuescope.replay([posts, second, first])
    assert one.summary["skipped"] == {"duplicate": 20, "malformed": 2}
    assert (one.summary, one.html) == (other.summary, other.html)
    assert_frame_equal(one.norms, other.norms)


def test_a_dump_with_nothing_to_score_says_so(tmp_path):
    dump = write(tmp_path / "dump", [record(body="[deleted]")])
    assert run("score", dump, "-o", tmp_path / "scores.parquet") == 0
    for path in (dump, tmp_path / "scores.parquet"):
        replay = valuescope.replay(path)
        assert (replay.summary["comments_read"], replay.summary["comments_scored"], len(replay.norms)) == (1, 0, 0)


BAD_FILES = {
    "No such file": None,
    "is empty": b"",
    "is cut off": gzip.compress(b"".join(json.dumps(record(i)).encode() + b"\n" for i in range(500)))[:-99],
    "is not a dump": b"\x89PNG\r\n\x1a\n\0\0\0",
    "no body or title": b'{"temperature": 3}\n',
    "UTF-16": json.dumps(record()).encode("utf-16"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
@pytest.mark.parametrize(("command", "out"), [("replay", "out"), ("score", "out/scores.csv")])
def test_a_bad_file_gets_one_line_and_leaves_earlier_output_whole(command, out, cause, tmp_path, capsys):
    good, bad = write(tmp_path / "good", [record()]), tmp_path / "bad"
    if BAD_FILES[cause] is not None:
        bad.write_bytes(BAD_FILES[cause])
    assert run(command, good, "--out", tmp_path / out) == 0
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    capsys.readouterr()
    assert run(command, good, bad, "--out", tmp_path / out) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert str(bad) in line and cause in line
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_an_interrupted_replay_leaves_earlier_output_whole(tmp_path, monkeypatch):
    dump = write(tmp_path / "dump", [record()])
    run("replay", dump, "--out", tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("valuescope.models.scorer.Scorer.score", interrupt)
    assert run("replay", dump, "--out", tmp_path / "out") == 130
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize(("command", "out", "result"), [("score", "s.csv", "s.csv"), ("replay", "", "summary.json")])
def test_a_stopped_run_resumes_without_scoring_again(command, out, result, scorer, tmp_path, monkeypatch):
    dump, score, seen = write(tmp_path / "dump", [record(i) for i in range(12)]), scorer.score, []
    monkeypatch.setattr("valuescope.stream.inputs.open_scorer", lambda _: scorer)
    monkeypatch.setattr(scorer, "batch_size", 3)
    assert run(command, dump, "-o", tmp_path / "whole" / out) == 0

    def stopping(batch):
        seen.append(batch["id"][0])
        if len(seen) == 3:
            raise KeyboardInterrupt
        return score(batch)

    monkeypatch.setattr(scorer, "score", stopping)
    assert run(command, dump, "-o", tmp_path / "parts" / out) == 130
    (journal,) = (tmp_path / "parts").iterdir()
    kept = journal.read_bytes()
    assert b"flew" not in kept
    (tmp_path / "parts" / f".{result}.1.part").touch()  # as SIGKILL leaves it
    assert run(command, dump, "-o", tmp_path / "parts" / out) == 0
    assert seen == ["c0", "c3", "c6", "c6", "c9"]
    assert (tmp_path / "parts" / result).read_text() == (tmp_path / "whole" / result).read_text()
    assert not list((tmp_path / "parts").glob(".*"))

    journal.write_bytes(kept)
    dump.write_text(dump.read_text().replace("Kite 4 flew", "Kite 4 sank"))
    assert run(command, dump, "-o", tmp_path / "parts" / out) == 0
    assert seen[5:] == ["c3", "c6", "c9"]


def test_authors_are_written_on_request_as_pseudonyms_of_one_key(tmp_path, monkeypatch):
    def scored(name, *flags):
        assert run("score", dump, "-o", tmp_path / name, *flags) == 0
        return pl.read_parquet(tmp_path / name)

    def history(*names):
        _, batches = inputs.scored_history([tmp_path / n for n in names], inputs.Options(), extras=["author", "edited"])
        return pl.concat(batch for batch, _ in batches)

    names = ["flyer", "Flyer", "sailor", "[deleted]"]
    dump = write(tmp_path / "dump", [record(i, author=name, edited=True) for i, name in enumerate(names)])
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert "author" not in str(scored("none.parquet").columns) and not (tmp_path / "valuescope").exists()
    authors = scored("a.parquet", "--authors")["author"].to_list()
    assert authors[0] == authors[1] != authors[2] and authors[3] is None and not set(authors) & set(names)
    assert (tmp_path / "valuescope/author-key").stat().st_mode & 0o077 == 0
    assert scored("b.parquet", "--authors")["author"].to_list() == authors
    assert history("a.parquet", "b.parquet").select("author", "edited").rows() == [(each, True) for each in authors]
    monkeypatch.setenv("VALUESCOPE_AUTHOR_KEY", "the key of someone else")
    assert scored("c.parquet", "--authors")["author"][0] not in authors
    for other, cause in [("c.parquet", "different author keys"), ("none.parquet", "score --authors")]:
        with pytest.raises(valuescope.ValuescopeError, match=cause):
            history("a.parquet", other)


def test_escapes_score_as_the_characters_they_stand_for(tmp_path):
    dump = write(tmp_path / "dump", [record(0, body="&gt; wind &amp; rain"), record(1, body="> wind & rain")])
    assert run("score", dump, "-o", tmp_path / "out.csv") == 0
    escaped, plain = pl.read_csv(tmp_path / "out.csv").select(COLUMNS[3:9]).rows()
    assert escaped == plain


def test_score_does_not_write_over_a_file_of_its_input_folder(tmp_path):
    before = write(tmp_path / "dump.jsonl", [record()]).read_text()
    assert run("score", tmp_path, "-o", tmp_path / "dump.jsonl") == 1
    assert (tmp_path / "dump.jsonl").read_text() == before


def test_the_wheel_alone_runs_the_demo_and_a_replay(tmp_path):
    uv, python = services.ROOT / ".venv/bin/uv", tmp_path / "env/bin/python"
    subprocess.run([uv, "build", "-q", "--wheel", "--out-dir", tmp_path, services.ROOT], check=True)
    subprocess.run([uv, "venv", "-q", "--python", services.VALUESCOPE[0], tmp_path / "env"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", python, *tmp_path.glob("*.whl")], check=True)
    command, log = python.with_name("valuescope"), tmp_path / "demo.log"
    subprocess.run([command, "replay", *simulated_dump(tmp_path, 1), "--out", "out"], cwd=tmp_path, check=True)
    assert (tmp_path / "out/report.html").exists()

    with services.running([command, "demo", "--port", "0"], log) as demo:
        services.until(lambda: "All played" in log.read_text())
        port = re.search(r"http://127\.0\.0\.1:(\d+)/", log.read_text())[1]
        assert "simulated-gardeners rewards" in services.get(f"http://127.0.0.1:{port}/")
        demo.terminate()
        assert demo.wait(10) == 0
