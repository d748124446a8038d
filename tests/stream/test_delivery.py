"""A planted crystallization drop, from Kafka to the people on call."""

import re
import time
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest

import valuescope
from tests.support import services
from tests.support.data import record, write
from tests.support.services import ROOT, scrape, total, until
from valuescope import config
from valuescope.events import DAY
from valuescope.sources.simulated import PHRASES

TODAY = int(time.time()) // DAY * DAY
FIRING = {"community": "Kites", "kind": "crystallization_drop"}


def days(folder, first, last, spread):
    """Days `first` to before `last` of a history of 30 that ends today, and one comment to close them."""
    random = np.random.default_rng(first)
    times = np.linspace(TODAY + (first - 30) * DAY, TODAY + (last - 30) * DAY, 200 * (last - first) + 1).astype(int)
    levels, phrases = random.normal(1.8, spread, len(times)), [p for style in PHRASES.values() for p in style]
    records = [
        record(id=f"c{at}", created_utc=int(at), body=random.choice(phrases), link_id=f"t3_p{at // DAY}x{i % 9}")
        | {"score": round(np.sign(level) * np.expm1(abs(level)))}
        for i, (at, level) in enumerate(zip(times, levels, strict=True))
    ]
    return write(folder / f"{first}.ndjson", records)


def test_a_drop_pages_once_and_resolves_and_a_dead_worker_pages_too(broker, tmp_path):
    kafka = "--broker", broker, "--prefix", "paging"
    files = days(tmp_path, 0, 21, 0.7), days(tmp_path, 21, 25, 1.3), days(tmp_path, 25, 30, 0.7)
    with ExitStack() as stack:
        inbox, posts = stack.enter_context(services.inbox())
        alertmanager = stack.enter_context(services.alertmanager(tmp_path, inbox))
        settings = tmp_path / "valuescope.toml"
        settings.write_text(f'alertmanager_url = "http://{alertmanager}"\npublic_url = "https://example.org/"')
        worker, port = stack.enter_context(services.worker(tmp_path, broker, "paging", "--config", settings))
        query = stack.enter_context(services.prometheus(tmp_path, [port], alertmanager))
        firing = 'valuescope_alert_firing{kind="crystallization_drop"}'

        services.valuescope("ingest", files[0], *kafka)
        services.valuescope("ingest", files[1], "--live", *kafka)
        (alert,) = until(lambda: posts["webhook"])[0]["alerts"]
        (replayed,) = valuescope.replay(files).alerts
        assert (alert["status"], alert["labels"]["severity"]) == ("firing", "page")
        assert alert["annotations"]["summary"] == replayed["summary"]
        assert float(alert["annotations"]["current"]) == replayed["evidence"]["current"] < 0.5
        until(lambda: query(f"{firing} == 1"))
        used = set(re.findall(r"valuescope_(?!url|source_)\w+", (ROOT / "deploy/rules.yml").read_text()))
        assert used <= {name for name, _ in scrape(port)}

        services.valuescope("ingest", files[2], "--live", *kafka)
        until(lambda: len(posts["webhook"]) == len(posts["pagerduty"]) == 2 and query(f"{firing} == 0"))
        assert [post["status"] for post in posts["webhook"]] == ["firing", "resolved"]
        assert [post["event_action"] for post in posts["pagerduty"]] == ["trigger", "resolve"]
        assert replayed["status"] == "resolved"

        worker.kill()
        down = until(lambda: [p for p in posts["webhook"] if p["commonLabels"]["alertname"] == "ValuescopeDown"])
        assert down[0]["commonAnnotations"]["runbook_url"].endswith("/#runbook-ValuescopeDown")


def test_history_tells_nobody_and_a_notification_survives_a_refusal_and_a_restart(broker, tmp_path, monkeypatch):
    kafka = "--broker", broker, "--prefix", "notifying"
    with services.inbox(refuse_first=1) as (inbox, posts):
        monkeypatch.setenv("VALUESCOPE_NOTIFY_URL", f"json://{inbox}/s3cret")
        with services.worker(tmp_path, broker, "notifying") as (process, port):
            services.valuescope("ingest", days(tmp_path, 0, 25, 0.7), days(tmp_path, 25, 29, 1.3), *kafka)
            until(lambda: total(scrape(port), "valuescope_alert_firing", **FIRING))
            time.sleep(3)
            assert (posts, total(scrape(port), "valuescope_worker_delivery_failures_total")) == ({}, 0)

            services.valuescope("ingest", days(tmp_path, 29, 30, 1.3), "--live", *kafka)
            until(lambda: posts["s3cret"])
            assert total(scrape(port), "valuescope_worker_delivery_failures_total") == 1
            process.terminate()
            process.wait(30)
        with services.worker(tmp_path, broker, "notifying") as (_, port):
            until(lambda: total(scrape(port), "valuescope_alert_firing", **FIRING))
            time.sleep(3)
            services.valuescope("note", "r/kites", "2026-03-01", "New rule: no selling", *kafka)
            services.valuescope("accept", "kites", "crystallization_drop", *kafka)
            until(lambda: len(posts["s3cret"]) > 1)
            assert total(scrape(port), "valuescope_alert_firing") == 0
            assert total(scrape(port), "valuescope_note_timestamp_seconds", text="New rule: no selling") == 1772323200
            assert "New rule: no selling" in services.get(f"http://127.0.0.1:{port}/")
    assert [post["title"][:19] for post in posts["s3cret"]] == ["Votes in r/Kites ha", "Now the new normal:"]
    assert "https://www.reddit.com/r/Kites/comments/" in posts["s3cret"][0]["message"]
    assert not any("s3cret" in log.read_text() for log in tmp_path.glob("*.log"))


def test_a_replay_tells_nobody_and_shows_noted_events(tmp_path):
    files = days(tmp_path, 0, 21, 0.7), days(tmp_path, 21, 25, 1.3)
    with services.inbox() as (inbox, posts):
        note = '[[notes]]\ncommunity = "kites"\ndate = 2026-03-01\ntext = "New rule"'
        (tmp_path / "settings.toml").write_text(f'notify_url = "json://{inbox}/x"\n{note}')
        replay = valuescope.replay(files, tmp_path, config=tmp_path / "settings.toml")
    (line,) = pl.read_ndjson(tmp_path / "alerts.jsonl").to_dicts()
    assert (line["community"], line["kind"], line["dimensions"]) == ("Kites", "crystallization_drop", [])
    assert line["started_at"] == time.strftime("%Y-%m-%dT00:00:00+00:00", time.gmtime(TODAY - 9 * DAY))
    assert posts == {}
    assert "New rule" in replay.html


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("false_alerts_per_year = 0", ">= 0.01"),
        ("false_alerts_per_yaer = 2", "false_alerts_per_yaer"),
        ('alertmanager_url = "user:s3cret@host"', "alertmanager_url"),
        ("notify_url = json://s3cret", "line 1"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(text, cause, tmp_path):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(valuescope.ValuescopeError, match=cause) as caught:
        config.load(tmp_path / "settings.toml")
    assert "s3cret" not in str(caught.value)
