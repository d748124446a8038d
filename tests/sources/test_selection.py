from datetime import date

import polars as pl
import pytest

import valuescope
from tests.support.data import START, record, write
from valuescope import ValuescopeError
from valuescope.cli.main import main
from valuescope.events import DAY
from valuescope.sources.dump import Dump
from valuescope.sources.selection import Selection

NAMES = ["Kites", "Boats", "KitesAndBoats"]
RECORDS = [
    record(i, subreddit=NAMES[i % 3], created_utc=START + i * DAY // 3, link_id=f"t3_p{i // 4}") for i in range(12)
]


def read(path, community=None, **only):
    return pl.concat(Dump([path], community, selection=Selection.of(**only)).in_input_order(10_000))


@pytest.mark.parametrize(
    ("only", "numbers"),
    [
        ({"subreddit": "kITES"}, [0, 3, 6, 9]),
        ({"subreddit": "R/Boats/"}, [1, 4, 7, 10]),
        ({"subreddit": ["/r/kites", "boats,été"], "until": "2022-01-09"}, [0, 1]),
        ({"since": date(2022, 1, 9), "until": "2022-01-10"}, [3, 4, 5]),
        ({"since": "2022-01-11T09:00+01:00"}, [10, 11]),
        ({"since": "2022-01", "until": START + 1}, [0]),
    ],
)
@pytest.mark.parametrize("form", ["write_ndjson", "write_csv"])
def test_narrowing(form, only, numbers, tmp_path):
    getattr(pl.DataFrame(RECORDS), form)(tmp_path / "dump")
    assert read(tmp_path / "dump", **only)["id"].to_list() == [f"c{i}" for i in numbers]


def test_rows_that_name_no_subreddit_and_older_posts_are_not_lost(tmp_path):
    post = {"id": "p1", "title": "Wind?", "created_utc": START - 9 * DAY}
    path = write(tmp_path / "dump", [record(1, subreddit=None), record(2, subreddit="Boats", body="kites"), post])
    assert read(path, "Kites", subreddit="kites", since=START).select("id", "title").rows() == [("c1", "Wind?")]


def test_bad_lines_keep_their_numbers_and_a_cut_is_seen_among_other_subreddits(tmp_path):
    path = write(tmp_path / "dump", [*RECORDS, record(99, created_utc="soon"), record(100, subreddit="Boats")])
    assert [each["line"] for each in Dump([path], selection=Selection.of("kites")).skipped.bad_lines] == [13]
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValuescopeError, match="cut off at line 14"):
        read(path, subreddit="kites")


def test_a_sample_is_of_whole_threads_and_lies_within_a_larger_one(tmp_path):
    path = write(tmp_path / "dump", [record(i, link_id=f"t3_p{i % 1000}") for i in range(3000)])
    small, large = (read(path, sample=share)["thread"] for share in ("10%", 0.5))
    assert set(small.value_counts()["count"]) == {3}
    assert set(small) < set(large)
    assert (small.n_unique(), large.n_unique()) == pytest.approx((100, 500), abs=40)


def test_scored_files_are_narrowed_like_their_dump(tmp_path):
    dump = write(
        tmp_path / "dump",
        [*RECORDS, *(record(20 + i, body="[removed]", created_utc=START + i * DAY) for i in range(3))],
    )
    assert main(["score", str(dump), "-o", str(tmp_path / "all.parquet")]) == 0
    only = {"subreddit": "r/kites", "since": "2022-01-09", "until": "2022-01-11"}
    direct, again = (valuescope.replay(path, **only).summary for path in (dump, tmp_path / "all.parquet"))
    assert direct == again
    assert (direct["comments_scored"], direct["skipped"]) == (2, {"removed": 2})
    sampled = [valuescope.replay(path, sample=0.5).summary for path in (dump, tmp_path / "all.parquet")]
    assert 0 < sampled[0]["comments_scored"] == sampled[1]["comments_scored"] < len(RECORDS)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--subreddit trains", "no comment is left"),
        ("--since 01/02/2022", "is not a date"),
        ("--since 2022-02-01 --until 2022-01-01", "must be before"),
        ("--sample 10", "is not a share"),
        ("--sample nan", "is not a share"),
    ],
)
def test_a_selection_that_cannot_be_met_is_an_error(flags, cause, tmp_path, capsys):
    assert main(["replay", str(write(tmp_path / "dump", RECORDS)), "-o", str(tmp_path / "out"), *flags.split()]) == 1
    assert cause in capsys.readouterr().err
