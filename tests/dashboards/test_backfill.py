import json
import math
import shutil
import subprocess
import time

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from tests.dashboards.story import DAYS, END, HOSTILE, TICKED
from tests.support import services
from tests.support.data import START, monitored, record, scored, write
from tests.support.services import until
from valuescope.cli.main import main
from valuescope.events import DAY, HOUR
from valuescope.norms import words
from valuescope.stream import journal, metrics
from valuescope.stream.backfill import BLOCK, TARGET


def rendered(community):
    families = text_string_to_metric_families(metrics.join([metrics.render(community)]).decode())
    return {(s.name, frozenset(s.labels.items())): s.value for family in families for s in family.samples}


def stored(query, name, at):
    found = {}
    for series in query(f'{{__name__=~"valuescope_.+", community={json.dumps(name)}}}', time=at):
        labels = series["metric"]
        assert {key: labels.pop(key) for key in TARGET} == TARGET
        if not math.isnan(value := float(series["value"][1])):
            found[labels.pop("__name__"), frozenset(labels.items())] = value
    return found


def comparable(samples):
    """A replay does not record the share of votes, the story's removals are only counts, and thin hours are absent."""
    left_out = {("outcome", "removed"), ("window", "hour")}
    return {key: value for key, value in samples.items() if "votes_mature" not in key[0] and not key[1] & left_out}


def test_history_has_the_series_labels_and_values_that_a_worker_had(replayed, tmp_path):
    shutil.copytree(replayed.folder / "blocks", tmp_path / "tsdb")
    with services.prometheus(tmp_path, []) as query:
        until(lambda: query("vector(1)"))
        for name, at in (("Kites", START + 5 * DAY), ("Kites", START + 35 * DAY), ("Kites", None), (HOSTILE, None)):
            community = replayed.monitored(name, at)
            live, past = rendered(community), stored(query, name, community.now)
            assert comparable(past) == pytest.approx(comparable(live), abs=1e-6)
            assert len(live) <= 500 + len(community.notes)
            if at == START + 35 * DAY:
                assert services.total(past, "valuescope_alert_firing", kind="crystallization_drop") == 1
                assert services.total(past, "valuescope_comments_total", outcome="removed") == 3500

        norms = pl.read_parquet(replayed.folder / "norms.parquet")
        hours = norms.filter(community="Kites", series="predicted", window="hour", dimension="humor", bin=0)
        hours = hours.select(pl.col("end").dt.epoch("s"), "normness").drop_nulls().rows()
        (series,) = query('valuescope_normness{window="hour", dimension="humor"}[90d]', time=END)
        assert len(hours) > 100
        assert [(at, float(value)) for at, value in series["values"] if value != "NaN"] == hours
        assert len(query(f"valuescope_live{{community={json.dumps(TICKED)}}}[90d]", time=END)) == 1


@pytest.mark.parametrize("retention", [True, False])
def test_the_deployed_retention_keeps_what_the_default_deletes(replayed, tmp_path, retention):
    """Retention counts back from the newest block, so the loss comes hours after the copy."""
    shutil.copytree(replayed.folder / "blocks", tmp_path / "tsdb")
    (tmp_path / "recent").write_text(f"recent 1 {int(time.time()) - DAY}\n# EOF\n")
    command = [services.program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "recent", "tsdb"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with services.prometheus(tmp_path, [], retention=retention) as query:
        until(lambda: query("recent[2d]"))
        assert bool(query("valuescope_live", time=START + DAY)) == retention


def test_blocks_are_few_and_nothing_else_is_left(replayed):
    assert len(list((replayed.folder / "blocks").iterdir())) <= math.ceil(DAYS * DAY / BLOCK) + 1


def recent_replay(folder, *ages):
    now = int(time.time())
    dump = write(folder / "dump", [record(i, created_utc=now - age) for i, age in enumerate(ages)])
    assert main(["replay", str(dump), "--out", str(folder)]) == 0
    return str(folder)


def test_the_last_three_hours_are_left_to_the_scraper_and_the_data_folder_is_only_added_to(tmp_path, capsys):
    services.program("promtool")
    (out := tmp_path / "data").mkdir()
    (out / "lock").write_text("theirs")
    assert main(["backfill", recent_replay(tmp_path, 2 * DAY, 60), "--out", str(out)]) == 0
    assert "last three hours are left out" in (printed := capsys.readouterr().out)
    assert "--storage.tsdb.retention.time=100y" in printed
    newest = max(json.loads(meta.read_text())["maxTime"] for meta in out.glob("*/meta.json")) / 1000
    assert 3 * HOUR - 1 < time.time() - newest < 4.1 * HOUR
    assert (out / "lock").read_text() == "theirs"
    assert main(["backfill", recent_replay(tmp_path, 60)]) == 1
    assert "nothing from more than three hours ago" in capsys.readouterr().err


def test_each_failure_is_one_line_and_leaves_no_block(replayed, tmp_path, capsys, monkeypatch):
    good, norms = replayed.folder / "norms.parquet", tmp_path / "norms.parquet"

    def refused(words):
        assert main(["backfill", str(tmp_path)]) == 1
        assert words in capsys.readouterr().err.splitlines()[-1]
        assert not list(tmp_path.glob("blocks/*"))

    refused("is missing")
    norms.write_bytes(good.read_bytes()[:5000])
    refused("is damaged")
    few = pl.read_parquet(good, n_rows=30)
    few.write_parquet(norms, metadata={journal.KEY: '{"format": 99}'})
    refused("replay again")
    few.drop("ni").write_parquet(norms, metadata={journal.KEY: pl.read_parquet_metadata(good)[journal.KEY]})
    refused("is damaged")
    shutil.copy(good, norms)
    monkeypatch.setenv("PATH", str(tmp_path))
    refused("needs promtool")


def test_a_community_that_is_not_in_english_is_said_to_reward_nothing():
    community = monitored(scored(3, taste=2.0).with_columns(english=False))
    samples = rendered(community)
    assert services.total(samples, "valuescope_rewards", text=words.unreadable("Kites")) == 1
    assert services.total(samples, "valuescope_favours") == 0
    assert (
        services.total(samples, "valuescope_not_english_total")
        == services.total(samples, "valuescope_comments_total")
        == 900
    )


@given(st.text(min_size=1))
def test_any_text_comes_back_from_a_label(text):
    line = metrics.series_of("rewards", {"community": text, "text": text}) + " 1\n"
    ((sample,),) = (family.samples for family in text_string_to_metric_families(line))
    assert sample.labels == {"community": text, "text": text}
