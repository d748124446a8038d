import bz2
import csv
import gzip
import io
import json
import lzma

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.support.data import SHARED, START, needs_shared, record, write
from valuescope import ValuescopeError
from valuescope.events import COMMENT
from valuescope.sources import archive, documents, ndjson, opening
from valuescope.sources.dump import Dump
from valuescope.sources.records import MAX_LINE, OWN_FIELDS
from valuescope.sources.reddit import EXTRAS

RECORDS = [record(i, body=f'Café, "line"; {i}\nnext') for i in range(200)]
LINES = "".join(json.dumps(each) + "\n" for each in RECORDS).encode()


def streamed_with_long_window():
    compressor = opening.zstd.ZstdCompressor(options={opening.zstd.CompressionParameter.window_log: 31})
    return compressor.compress(LINES) + compressor.flush()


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
    "gzipped parquet": gzip.compress(as_parquet()),
    "tiny first frame": opening.zstd.compress(as_csv()[:3]) + opening.zstd.compress(as_csv()[3:]),
    "search response": json.dumps({"data": RECORDS, "metadata": {"size": 200}}).encode(),
    "things": "".join(json.dumps({"kind": "t1", "data": each}) + "\n" for each in RECORDS).encode(),
    "long window": streamed_with_long_window(),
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
        *(({"score": score}, "votes", -4) for score in ("\u22124", "(4)", "4-", "-4,0")),
        *(({"score": score}, "votes", 1500) for score in ("1,500", "1.500", "1\xa0500")),
        ({"created_utc": f"{START:,}"}, "created_utc", START),
        ({"score": 12.0}, "votes", 12),
        ({"score": "NaN"}, "votes", None),
        ({"retrieved_on": START + 20}, "votes", None),
        ({"retrieved_utc": START + 20}, "votes", None),
        ({"retrieved_on": START + 20, "_meta": {"retrieved_2nd_on": START + 130_000}}, "votes", 3),
        ({"retrieved_on": START + 130_000}, "votes", 3),
        ({"retrieved_on": "2022-01-08T00:00:20Z"}, "votes", None),
        ({"retrieved_on": -1}, "votes", 3),
        ({"score": 1, "score_hidden": True}, "votes", None),
        ({"score": 1, "score_hidden": True, "_meta": {"retrieved_2nd_on": START + 130_000}}, "votes", 1),
        ({"retrieved_on": START + 20, "_meta": {"retrieved_2nd_on": START + 130_000}}, "score_age", 130_000),
        ({"parent_id": int("k1te5", 36)}, "parent", "k1te5"),
        ({"parent_id": 17, "id": 18, "link_id": 2}, "parent", "17"),
        ({"parent_id": "t1_17"}, "parent", "17"),
        ({"parent_id": None}, "parent", None),
        ({"parent_id": None, "nest_level": 1}, "parent", "p1"),
        ({"parent_id": "t1_c9"}, "top_level", False),
        ({"parent_id": None, "tree_path": "14"}, "top_level", True),
        ({"parent_id": None, "tree_path": "14_2"}, "top_level", False),
        ({}, "id", "c0"),
        ({"id": None, "name": "t1_c7"}, "id", "c7"),
        ({}, "edited", None),
        ({"edited": False}, "edited", False),
        ({"edited": "False"}, "edited", False),
        ({"edited": True}, "edited", True),
        ({"edited": START + 99.0}, "edited", True),
        ({"edited": False, "_meta": {"is_edited": True}}, "edited", True),
        ({"author": "Flyer"}, "author", "flyer"),
        ({"author": "[deleted]"}, "author", None),
        ({"author": "AutoModerator"}, "author", None),
        ({"body": "whole \U0001fa81, and \\ud83d typed out"}, "text", "whole \U0001fa81, and \\ud83d typed out"),
        ({"body": "other half \ude81"}, "text", "other half ?"),
        ({"body": "one\u2028two\x85three"}, "text", "one\u2028two\x85three"),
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
    path = write(tmp_path / "dump", [record(**fields)])
    comments = read(path, extras=EXTRAS.names())
    assert comments[column].to_list() == [expected]
    assert comments.schema == {**COMMENT, **EXTRAS}
    path.write_bytes(path.read_bytes() + b"a bad line, which sends its block down the careful path\n")
    assert_frame_equal(read(path, extras=EXTRAS.names()), comments)


@pytest.mark.parametrize(
    ("post", "media", "text"),
    [
        ({}, None, None),
        ({"url": "https://www.reddit.com/r/Kites/comments/p1/", "selftext": "Any tips? "}, False, "Any tips?"),
        ({"url": "https://example.org/about-imgur.com/", "selftext": "[removed]"}, False, None),
        ({"url": "https://example.org/kite.JPG?w=3"}, True, None),
        ({"url": "https://m.youtube.com/watch?v=1"}, True, None),
        ({"domain": "i.redd.it"}, True, None),
        ({"url": "https://example.org/", "post_hint": "rich:video"}, True, None),
    ],
)
def test_what_posts_say_of_themselves(post, media, text, tmp_path):
    path = write(tmp_path / "dump", [record(), {"id": "p1", "title": "Wind?", "created_utc": START} | post])
    assert read(path, extras=["media", "post_text"]).select("media", "post_text").rows() == [(media, text)]
    assert read(path).schema == COMMENT


def test_typed_parquet_columns(tmp_path):
    table = pl.DataFrame([record(retrieved_on=START + 5, _meta={"retrieved_2nd_on": START + 130_000}, media={"a": 1})])
    time = pl.from_epoch("created_utc").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    table.with_columns(time).write_parquet(tmp_path / "dump")
    assert read(tmp_path / "dump").select("created_utc", "votes").rows() == [(START, 3)]


def test_raw_nuls_and_bytes_that_are_not_text_cost_at_most_their_line(tmp_path):
    first, second, third = (json.dumps(record(i, body="a_b")).encode() + b"\n" for i in range(3))
    (tmp_path / "dump").write_bytes(b"\0\0" + first + second.replace(b"a_b", b"a\0b") + third.replace(b"a_b", b"\xe9"))
    assert read(tmp_path / "dump")["text"].to_list() == ["a_b", "a\0b"]
    (bad,) = Dump([tmp_path / "dump"]).skipped.bad_lines
    assert bad["line"] == 3 and "not UTF-8" in bad["reason"]


@pytest.mark.parametrize("form", ["lines", "array", "csv"])
def test_a_character_split_across_reads_stays_whole(form, tmp_path, monkeypatch):
    records = [record(i, body="\U0001fa81" * 300 + "é" * i) for i in range(12)]
    table = pl.DataFrame(records)
    (tmp_path / "dump").write_bytes(
        {"lines": table.write_ndjson, "array": table.write_json, "csv": table.write_csv}[form]().encode()
    )
    for module, name, size in [(opening, "PIECE", 7), (opening, "HEAD", 99), (ndjson, "CHUNK", 3001)]:
        monkeypatch.setattr(module, name, size)
    monkeypatch.setattr(documents, "MIB", 500)
    assert read(tmp_path / "dump")["text"].to_list() == [each["body"] for each in records]


@pytest.mark.parametrize("compress", [gzip.compress, opening.zstd.compress, bz2.compress, lzma.compress])
def test_a_cut_archive_says_how_far_it_got(compress, tmp_path):
    (tmp_path / "dump").write_bytes(compress(LINES * 2 + LINES[:-9]) + compress(LINES[-9:] + LINES)[:20])
    with pytest.raises(ValuescopeError, match="is cut off at line 600"):
        read(tmp_path / "dump")


@pytest.mark.parametrize("compress", [gzip.compress, opening.zstd.compress, bz2.compress, lzma.compress])
def test_a_download_with_its_end_still_zeros_is_an_error(compress, tmp_path):
    rest = compress(LINES)
    (tmp_path / "dump").write_bytes(compress(LINES * 3) + rest[:30].ljust(len(rest), b"\0"))
    with pytest.raises(ValuescopeError, match=r"cut off.* at line 60[01]"):
        read(tmp_path / "dump")


@pytest.mark.parametrize(
    ("start", "endless", "cause"),
    [
        (b"[", b"[", "nested more than 200 deep"),
        (b'[{"body":', b"[", "nested more than 200 deep"),
        (b'[{"body":"', b"a", "value of over 16 MiB"),
        (b"[{}", b",{}", "is not a dump"),
        (b'body,created_utc\n"', b"a\n", "row of 4 MiB or more"),
        (LINES, b"x\n", "mostly bad lines from line 201"),
        (LINES, b"{}\n", "line 201: it has no body"),
        (LINES, b"\xff", "4 MiB or more at line 201"),
    ],
    ids=range(8),
)
def test_endless_input_is_refused_early(start, endless, cause, tmp_path):
    gigabytes = opening.zstd.compress(endless * 2**22) * 10_000
    (tmp_path / "dump").write_bytes(opening.zstd.compress(start) + gigabytes)
    with pytest.raises(ValuescopeError, match=cause):
        read(tmp_path / "dump")


@pytest.mark.parametrize(("depth", "bad"), [(199, 0), (200, 1), (1_000_000, 1)])
def test_a_line_may_nest_to_the_limit(depth, bad, tmp_path):
    line = json.dumps(record(999))[:-1] + ', "awards": ' + "[" * depth + "]" * depth + "}\n"
    (tmp_path / "dump").write_bytes(LINES + line.encode())
    assert Dump([tmp_path / "dump"]).skipped.malformed == bad


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('[]{}",:\\ aé'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["data", "a]", "{"]), inner),
)


@given(st.lists(VALUES.map(lambda value: {"x": value})), st.sampled_from([None, 1]))
def test_arrays_stream_as_the_standard_parser_reads_them(items, indent):
    content = opening.Content(io.BytesIO(json.dumps(items, indent=indent).encode()))
    assert [value for value, _ in documents.values(content)] == items


@given(st.dictionaries(st.sampled_from(OWN_FIELDS), VALUES | st.floats(), max_size=4))
def test_any_values_give_a_comment_a_post_or_a_bad_line(tmp_path_factory, fields):
    dump = Dump(
        [write(tmp_path_factory.mktemp("odd") / "dump", [record(1), record(2) | fields])], extras=EXTRAS.names()
    )
    assert "c1" in pl.concat(dump.in_input_order(9))["id"]
    assert len(dump.archive) + dump.skipped.malformed == 2 or "title" in fields or "name" in fields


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
    with pytest.raises(ValuescopeError, match=r"4 MiB or more at line 201"):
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


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 500_000)), min_size=1, max_size=60))
def test_time_order_is_sorted_and_no_clock_runs_ahead(tmp_path_factory, rows):
    records = [record(i, subreddit=name, created_utc=START + time) for i, (name, time) in enumerate(rows)]
    folder = tmp_path_factory.mktemp("order")
    dump = Dump([write(folder / "a", records[:3]), write(folder / "b", records), write(folder / "c", records[-9:])])
    assert dump.skipped.duplicate == len(records[:3] + records[-9:])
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
        ("formats/pushshift_2005_2006_zst_long_window", 1075 + 3664),
        ("formats/pushshift_2021_2022_comments", 90),
        ("formats/convokit", 1519 - 50),
        ("formats/praw_scraper_csv", 1500),
        ("formats/reddit_api_responses/kakapo_comment_stream_with_empty_polls_2017", 17),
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


@needs_shared
@pytest.mark.parametrize(
    ("name", "cause"), [("pushshift_2019_submissions", "only posts"), ("praw_scraper_nested_json", "no comments")]
)
def test_real_files_without_comments(name, cause):
    with pytest.raises(ValuescopeError, match=cause):
        Dump([SHARED / "reddit/formats" / name])
