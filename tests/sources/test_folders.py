import gzip
import json
import subprocess

import polars as pl
import pytest

import valuescope
from tests.support import services
from tests.support.data import START, record, write
from valuescope import ValuescopeError
from valuescope.sources.dump import Dump


def read(*paths, **more):
    return pl.concat(Dump(paths, **more).in_input_order(1000))


def test_a_folder_is_every_dump_below_it(tmp_path, caplog):
    (tmp_path / "2022").mkdir()
    write(tmp_path / "2022/b.ndjson", [record(1)])
    write(tmp_path / "a.json", [record(2)])
    write(tmp_path / ".hidden.ndjson", [record(3)])
    (tmp_path / "2022/loop").symlink_to(tmp_path)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "README.md").write_text("Kite comments")
    (tmp_path / "index.json").write_text('[{"file": "a.json"}]')
    (tmp_path / "poll.json").write_text('{"kind": "Listing", "data": {"children": []}}')
    assert read(tmp_path)["id"].to_list() == ["c1", "c2"]
    assert ["README.md" in caplog.text, "index.json" in caplog.text, "poll.json" in caplog.text] == [True, True, False]


@pytest.mark.parametrize(
    ("name", "content"),
    [("b.zst", bytes(999)), ("b.json", b""), ("b", gzip.compress(json.dumps(record()).encode())[:-9])],
    ids=["reserved", "empty", "cut"],
)
def test_an_unfinished_download_in_a_folder_is_an_error(name, content, tmp_path):
    write(tmp_path / "a", [record()])
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValuescopeError, match=f"{name} is "):
        read(tmp_path)


def test_an_empty_folder_is_an_error(tmp_path):
    with pytest.raises(ValuescopeError, match="no files in it"):
        read(tmp_path)


def test_a_report_inside_the_folder_is_not_input(tmp_path):
    write(tmp_path / "a", [record()])
    assert [valuescope.replay(tmp_path, tmp_path / "report").summary["comments_read"] for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("old", [False, True])
def test_convokit(old, tmp_path):
    thread, speaker, reply = ("root", "user", "reply_to") if old else ("conversation_id", "speaker", "reply-to")
    rows = [("p1", None, "My first kite", -1), ("c1", "p1", "Nice", START + 10**6), ("c2", "c1", "Thanks", START + 9)]
    utterances = [
        {"id": id_, thread: "p1", speaker: "flyer", reply: parent, "text": text, "timestamp": START + i}
        | {"meta": {"score": 4, "subreddit": "Kites", "retrieved_on": read_at}}
        for i, (id_, parent, text, read_at) in enumerate(rows)
    ]
    post = {"title": "Look", "timestamp": START, "domain": "imgur.com"}
    write(tmp_path / "utterances.jsonl", utterances)
    write(tmp_path / "conversations.json", [{"p1": post if old else {"meta": post}}])
    write(tmp_path / "speakers.json", [{"flyer": {}}])
    for paths in [tmp_path], [tmp_path / "utterances.jsonl"], sorted(tmp_path.iterdir()):
        comments = read(*paths, extras=["author", "media", "post_text"])
        assert comments.select("id", "parent", "votes").rows() == [("c1", "p1", 4), ("c2", "c1", None)]
        shared = comments.select("community", "author", "thread", "title", "post_created_utc", "media", "post_text")
        assert shared.unique().rows() == [("Kites", "flyer", "p1", "Look", START, True, "My first kite")]


def test_a_dump_on_standard_input(tmp_path):
    dump = gzip.compress(write(tmp_path / "dump", [record(1), record(2)]).read_bytes())
    subprocess.run([*services.VALUESCOPE, "score", "-", "-o", "out.csv"], input=dump, cwd=tmp_path, check=True)
    assert pl.read_csv(tmp_path / "out.csv")["id"].to_list() == ["c1", "c2"]
