import bz2
import csv
import gzip
import io
import json
import lzma

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.support.data import SHARED, START, needs_shared, record, write
from valuescope import ValuescopeError
from valuescope.sources import archive, opening
from valuescope.sources.dump import Dump
from valuescope.sources.records import MAX_LINE

RECORDS = [record(i, body=f'Café, "line"; {i}\nnext') for i in range(200)]
LINES = "".join(json.dumps(each) + "\n" for each in RECORDS).encode()


def read(*paths, **more):
    return pl.concat(Dump(paths, **more).in_input_order(1000))


def in_order(*paths):
    return pl.concat(batch for batch, _ in Dump(paths).in_time_order(7))


def as_csv(delimiter=",", header=str):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([map(header, RECORDS[0]), *(each.values() for each in RECORDS)])
    return text.getvalue().encode()


def as_parquet():
    buffer = io.BytesIO()
    pl.DataFrame(RECORDS).write_parquet(buffer)
    return buffer.getvalue()


FORMS = {
    "zstd": opening.zstd.compress(LINES),
    "zstd frames": opening.zstd.compress(LINES[:999]) + opening.zstd.compress(LINES[999:]),
    "gzip": gzip.compress(LINES),
    "bzip2": bz2.compress(LINES),
    "xz": lzma.compress(LINES),
    "windows lines": b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n\r\n"),
    "no last line break": LINES.strip(),
    "array": json.dumps(RECORDS, indent=1).encode(),
    "listing": json.dumps({"kind": "Listing", "data": {"children": [{"data": each} for each in RECORDS]}}).encode(),
    "csv": as_csv(),
    "tsv": as_csv("\t"),
    "spreadsheet": b"\xef\xbb\xbfMy export\r\n\r\n" + as_csv(";", str.upper) + b";;;;;;;\r\n",
    "parquet": as_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_comments(form, tmp_path):
    (tmp_path / "dump").write_bytes(FORMS[form])
    assert_frame_equal(read(tmp_path / "dump"), read(write(tmp_path / "plain", RECORDS)))


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_is_cut_off_is_an_error(form, tmp_path):
    (tmp_path / "dump").write_bytes(FORMS[form][:-60])
    with pytest.raises(ValuescopeError, match="cut off"):
        read(tmp_path / "dump")


@pytest.mark.parametrize(
    ("fields", "column", "expected"),
    [
        ({"created_utc": str(START)}, "created_utc", START),
        ({"created_utc": START + 0.75}, "created_utc", START),
        ({"created_utc": "2022-01-08T01:00:00+01:00"}, "created_utc", START),
        ({"created_utc": "2022-01-08 00:00:00 UTC"}, "created_utc", START),
        ({"score": None}, "votes", None),
        ({"score": "-4"}, "votes", -4),
        ({"score": 12.0}, "votes", 12),
        ({"score": "NaN"}, "votes", None),
        ({"retrieved_on": START + 20}, "votes", None),
        ({"retrieved_utc": START + 20}, "votes", None),
        ({"retrieved_on": START + 20, "_meta": {"retrieved_2nd_on": START + 130_000}}, "votes", 3),
        ({"parent_id": 17}, "parent", "h"),
        ({"subreddit": "r/Kites"}, "community", "Kites"),
        ({"body": "[deleted]"}, "skip", "deleted"),
        ({"body": "[removed]"}, "skip", "removed"),
        ({"body": " \n"}, "skip", "empty"),
        ({"author": "AutoModerator"}, "skip", "automoderator"),
        ({"author": "[deleted]"}, "skip", None),
        ({"body": "half \ud83d a\0b"}, "text", "half ? a\0b"),
    ],
)
def test_what_real_fields_mean(fields, column, expected, tmp_path):
    assert read(write(tmp_path / "dump", [record(**fields)]))[column].to_list() == [expected]


def test_bad_lines_are_counted_and_located(tmp_path):
    path = write(tmp_path / "dump", [record(0, created_utc=START * 1000), *RECORDS[1:]])
    path.write_bytes(path.read_bytes() + b'{"id": \n' + b'{"body":' + b"[" * 50_000 + b"\n")
    skipped = Dump([path]).skipped
    assert skipped.by_reason() == {"malformed": 3}
    assert [each["line"] for each in skipped.bad_lines] == [1, 201, 202]
    assert "neither Unix seconds" in skipped.bad_lines[0]["reason"]


@pytest.mark.parametrize("score", ["1.000", "1,000", "\uff11"])
def test_an_ambiguous_score_is_named_and_not_guessed(score, tmp_path):
    with pytest.raises(ValuescopeError, match=f"line 1: score '{score}' is not a whole number"):
        read(write(tmp_path / "dump", [record(score=score)]))


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "dump").write_bytes(gzip.compress(LINES + b" " * 3 * MAX_LINE))
    with pytest.raises(ValuescopeError, match=r"4 MiB or more \(line 201\)"):
        read(tmp_path / "dump")


def test_the_community_option_names_rows_that_have_none(tmp_path):
    path = write(tmp_path / "dump", [record(subreddit=None)])
    with pytest.raises(ValuescopeError, match="--community"):
        read(path)
    assert read(path, community="kites")["community"].to_list() == ["kites"]


def test_posts_join_their_comments_from_any_file(tmp_path):
    comments = write(tmp_path / "comments", [record(0), record(1, link_id="t3_absent")])
    posts = write(tmp_path / "posts", [{"id": "p1", "title": "Wind?", "created_utc": START - 5}])
    assert read(comments, posts).select("title", "post_created_utc").rows() == [("Wind?", START - 5), (None, None)]


def test_overlapping_files_count_once_whatever_their_order(tmp_path):
    early = write(tmp_path / "a", [record(0, score=1), record(1), record(2, id=None, score=1)])
    later = write(
        tmp_path / "b", [record(0, score=9, subreddit="kites"), record(1, body="[deleted]"), record(2, id=None)]
    )
    assert_frame_equal(in_order(early, later), in_order(later, early))
    assert in_order(early, later).select("community", "votes", "skip").rows() == [("Kites", v, None) for v in (9, 3, 3)]
    assert Dump([early, later]).skipped.by_reason() == {"duplicate": 3}


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 500_000)), min_size=1, max_size=60))
def test_time_order_is_sorted_and_no_clock_runs_ahead(tmp_path_factory, rows):
    records = [record(i, subreddit=name, created_utc=START + time) for i, (name, time) in enumerate(rows)]
    dump = Dump([write(tmp_path_factory.mktemp("order") / "dump", records)])
    seen, promised, finals = [], {}, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archive, "ROWS_PER_SORT", 10)
        for batch, clocks in dump.in_time_order(4):
            seen += batch.select("community", "created_utc").rows()
            assert all(time >= promised.get(name, 0) for name, time in seen[-len(batch) :])
            promised |= {clock.community: clock.time for clock in clocks}
            finals += [clock.community for clock in clocks if clock.final]
    assert seen == sorted((name, START + time) for name, time in rows)
    assert finals == sorted({name for name, _ in rows})


@given(st.sampled_from(sorted(FORMS)), st.integers(0, 10**6), st.binary(min_size=1, max_size=8))
def test_damage_is_read_round_or_refused_and_never_crashes(tmp_path_factory, form, place, noise):
    at = place % len(FORMS[form])
    path = tmp_path_factory.mktemp("fuzz") / "dump"
    path.write_bytes(FORMS[form][:at] + noise + FORMS[form][at + len(noise) :])
    try:
        dump = Dump([path])
    except ValuescopeError as error:
        assert str(path) in str(error)
    else:
        assert len(dump.archive) + dump.skipped.malformed + dump.skipped.duplicate >= len(RECORDS) - 1


@needs_shared
@pytest.mark.parametrize(
    ("name", "comments"),
    [
        ("corpus/no_ids/coys_comments.ndjson.zst", 78_041),
        ("corpus/no_ids/liberal_comments.ndjson.zst", 50_361),
        ("formats/pushshift_2005_2006_zst_long_window/RC_2005-12.zst", 1075),
        ("formats/pushshift_2011_string_created_utc/part-00002.json.gz", 912),
        ("formats/arctic_shift_2023_mixed_era/Finanzen_comments_small.zst", 1001),
        ("formats/pushshift_api_response/comment_search_science_2021.json", 100),
        ("formats/bigquery_json_export/thread.json", 13),
        ("formats/praw_scraper_csv/comments__st8lq0.csv", 1500),
        ("formats/spark_parquet/part-00001.snappy.parquet", 600),
    ],
)
def test_real_files(name, comments):
    dump = Dump([SHARED / "reddit" / name], "unnamed")
    assert (len(dump.archive), dump.skipped.malformed) == (comments, 0)
