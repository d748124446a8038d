import json
import re

import msgspec
import numpy as np
import polars as pl
import pytest

from tests.support.data import START, record, write
from valuescope.cli.main import main
from valuescope.events import DAY
from valuescope.norms import distilled

ODD = "=$\\frac{$<b>"
STUDIES = {
    "curves": ["--group", f"both=KITES,{ODD}"],
    "change": ["--bins", "6", "--shuffles", "3"],
    "event": ["--date", "2022-01-14"],
    "adaptation": [],
}


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    """The same authors write briefly in one community and at length in another, which rewards it."""
    random = np.random.default_rng(0)
    records = []
    for number in range(1200):
        wordy = number % 4 > 0
        size = int(np.exp(random.uniform(1.5, 6.5 if wordy else 4)))
        fields = {
            "subreddit": "Kites" if wordy else ODD,
            "author": f"flyer{number % 15}",
            "body": "Good" + "-" * size,
        }
        votes = int(random.poisson(3 + wordy * size / 20))
        thread = f"t3_p{number // 20}"
        place = {"link_id": thread, "parent_id": thread if number % 3 else "t1_c0"}
        records.append(record(number, **fields, **place, score=votes, created_utc=START + number * DAY // 100))
    return write(tmp_path_factory.mktemp("dump") / "comments.ndjson", records)


@pytest.fixture(scope="module")
def scores(dump):
    path = dump.with_name("scores.parquet")
    assert main(["score", str(dump), "--authors", "-o", str(path)]) == 0
    return path


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def study(*arguments):
        status, printed = main(["study", *map(str, arguments), "--json"]), capsys.readouterr()
        return printed.err if status else pl.DataFrame(json.loads(printed.out), infer_schema_length=None)

    return study


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_writes_a_table_and_a_figure_and_no_name(name, scores, run, tmp_path):
    rows, out = run(name, scores, *STUDIES[name]), tmp_path / "valuescope-studies"
    stored, sheet = json.loads((out / f"{name}.json").read_text()), pl.read_csv(out / f"{name}.csv")
    assert (stored["format"], stored["rows"], sheet.shape) == (1, rows.to_dicts(), rows.shape)
    assert not any(str(cell).startswith("=") for row in sheet.rows() for cell in row)
    assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert not any(b"flyer" in path.read_bytes() for path in out.iterdir())


def test_a_dump_and_its_scores_give_the_same_rows(dump, scores, run, capsys):
    rows = run("adaptation", dump, "--top-level")
    assert rows.equals(run("adaptation", scores, "--top-level"))
    row = rows.filter(dimension="verbosity").row(0, named=True)
    assert (row["from"], row["to"], row["users"]) == (ODD, "Kites", 10)
    assert row["difference"] > 0 and row["p_value"] < 0.001


def test_the_terminal_gets_a_table(scores, tmp_path, capsys):
    assert main(["study", "adaptation", str(scores), "-o", str(tmp_path)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].split()[:4] == ["from", "to", "users", "politeness"]
    assert re.fullmatch(r"\+0\.\d{3}\*", lines[1].split()[-1])
    assert lines[-1] == f"Wrote adaptation.csv, adaptation.json, adaptation.png in {tmp_path}"


def simulated(folder, bundle, version=1):
    moved = np.linspace(-0.5, 0.5, 300)
    pl.DataFrame({"id": [f"c{i}" for i in range(300)], "normness": 0.5 + moved, "preference": 1 - moved}).with_columns(
        community=pl.lit("kites"),
        thread=pl.lit(None, pl.String),
        created_utc=START,
        top_level=pl.int_range(pl.len()) % 2 == 0,
        dimension=pl.lit("humor"),
        original_normness=0.5,
        original_preference=1.0,
    ).write_parquet(
        folder / "distilled.parquet", metadata={"valuescope": json.dumps({"format": version, "bundle": bundle})}
    )
    return folder


def test_distilled_curves_go_to_the_page_and_groups_pool_comments(scores, scorer, run, tmp_path):
    rewrites = simulated(tmp_path, scorer.bundle.id)
    rows = run("curves", scores, "--distilled", rewrites, "--top-level", "-o", "report", *STUDIES["curves"])
    totals = rows.filter(series="predicted").select("community", "comments").unique()
    assert dict(totals.rows()) == {"Kites": 600, ODD: 200, "both": 800}
    (curve,) = msgspec.json.decode((tmp_path / "report" / distilled.FILE).read_bytes(), type=distilled.Distilled).curves
    assert (curve.community, curve.count, curve.pmr, curve.prd) == ("Kites", [0, 45, 60, 45, 0], -0.4, None)
    assert curve.ni[::2] == [None, pytest.approx(0, abs=0.01), None]


def test_rewrites_that_do_not_fit_are_refused(scores, scorer, run, tmp_path):
    assert "scored with bundle other" in run("curves", scores, "--distilled", simulated(tmp_path, "other"))
    assert "not what `simulate` writes" in run(
        "curves", scores, "--distilled", simulated(tmp_path, scorer.bundle.id, 2)
    )
    assert "not what `simulate` writes" in run("curves", scores, "--distilled", scores)
    assert "names gliders" in run("curves", scores, "--group", "toys=kites,gliders")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["curves"], "too few comments"),
        (["curves", "--top-level"], "no comment is known to be top-level"),
        (["change"], "too little data"),
        (["event", "--date", "2022-01-08"], "too little data within 60 days of 2022-01-08"),
        (["event", "--date", "2030-01-01"], "no comment that is chosen lies within 60 days of 2030-01-01"),
        (["adaptation"], "no two communities share"),
    ],
)
def test_too_little_data_is_said_and_writes_nothing(arguments, message, run, tmp_path):
    few = write(tmp_path / "few.ndjson", [record(number, parent_id=None) for number in range(5)])
    assert message in run(*arguments, few)
    assert not list(tmp_path.glob("valuescope-studies/[!.]*"))
