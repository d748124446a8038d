"""`ingest` and `worker` on Apache Kafka give the numbers of `replay`."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

import valuescope
from tests.support import chaos, services
from tests.support.compare import differences, expected_gauges
from tests.support.data import SHARED, START, needs_shared, record, simulated_dump, write
from tests.support.reddit import Reddit
from tests.support.services import scrape, total, until
from valuescope.config import Config
from valuescope.stream.kafka.broker import connect


def ingest(broker, prefix, files):
    services.valuescope("ingest", *files, "--broker", broker, "--prefix", prefix)


def settled(ports, replay, seconds=90):
    """The workers' metrics, once every community's clock has reached the end of the replay."""
    ends = replay.norms.filter(window="all", series="predicted").select("community", "end").unique().rows()

    def probe():
        samples = {key: value for port in ports for key, value in scrape(port).items()}
        clock = "valuescope_event_time_seconds"
        return all(total(samples, clock, community=name) == end.timestamp() for name, end in ends) and samples

    return until(probe, seconds)


def assert_same(samples, replay):
    assert differences(samples, replay.norms) == {}
    assert total(samples, "valuescope_comments_total", outcome="scored") == replay.summary["comments_scored"]
    assert total(samples, "valuescope_comments_total") == replay.summary["comments_read"]


@needs_shared
def test_all_of_bitcoin_through_two_workers_to_prometheus(broker, tmp_path):
    files = sorted(SHARED.glob("reddit/corpus/bitcoin_*"))
    replay = valuescope.replay(files)
    assert replay.summary["comments_read"] == 59_617
    with ExitStack() as stack:
        ports = [stack.enter_context(services.worker(tmp_path, broker, "bitcoin"))[1] for _ in range(2)]
        ingest(broker, "bitcoin", files)
        assert_same(settled(ports, replay, seconds=600), replay)
        assert all(total(scrape(port), "valuescope_worker_scored_total") > 15_000 for port in ports)

        query = stack.enter_context(services.prometheus(tmp_path, ports))
        found = until(lambda: query('{__name__=~"valuescope_.+", community="Bitcoin"}'))
    stored = {}
    for series in found:
        labels = {key: value for key, value in series["metric"].items() if key not in ("job", "instance")}
        stored[labels.pop("__name__"), frozenset(labels.items())] = float(series["value"][1])
    assert len(expected_gauges(replay.norms)) > 350
    assert_same(stored, replay)


def test_a_worker_that_is_killed_and_then_one_that_is_stopped_lose_nothing(broker, tmp_path):
    files = simulated_dump(tmp_path, days=10)
    replay = valuescope.replay(files)
    ingest(broker, "restart", files)
    with services.worker(tmp_path, broker, "restart") as (_, port):
        until(lambda: total(scrape(port), "valuescope_comments_total") > 3000)
    with services.worker(tmp_path, broker, "restart") as (process, port):
        assert_same(settled([port], replay), replay)
        process.terminate()
        assert process.wait(30) == 0
    with services.worker(tmp_path, broker, "restart") as (_, port):
        samples = settled([port], replay)
        assert_same(samples, replay)
        assert total(samples, "valuescope_worker_scored_total") == 0


def test_malformed_messages_go_to_the_dead_letters_and_the_stream_goes_on(broker, tmp_path):
    bad = [b"\xff not json", b'{"format": 2}', b'{"format": 1, "comments": [{"id": "x"}]}']
    settings = Config(broker=broker, prefix="malformed")

    async def send():
        async with connect(settings) as kafka:
            await kafka.send(kafka.events, [(0, message) for message in bad])

    async def dead_letters():
        async with connect(settings) as kafka:
            return [letter async for letter in kafka.read("malformed-dead-letters", 0)]

    files = [write(tmp_path / "few.ndjson", [record(i, subreddit='a"b\\c') for i in range(30)])]
    with services.worker(tmp_path, broker, "malformed") as (_, port):
        asyncio.run(send())
        ingest(broker, "malformed", files)
        replay = valuescope.replay(files)
        assert_same(settled([port], replay), replay)
    letters = asyncio.run(dead_letters())
    assert [letter.value for letter in letters] == bad
    assert b"missing required field `community`" in dict(letters[2].headers)["reason"]


@pytest.mark.parametrize("command", ["ingest", "worker"])
def test_no_broker_is_one_clear_line(command, tmp_path):
    address = f"127.0.0.1:{services.free_port()}"
    files = [write(tmp_path / "one.ndjson", [record()])] if command == "ingest" else []
    done = subprocess.run([*services.VALUESCOPE, command, *files, "--broker", address], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"valuescope: cannot use Kafka at {address}")
    assert "Traceback" not in done.stderr


def test_tls_and_sasl_carry_a_live_subreddit_and_no_secret_reaches_a_log(kafka, tmp_path):
    reddit = Reddit()
    for i in range(250):
        reddit.comment("Kites", time.time() - 30 * 3600 + 60 * i, votes=i % 9)
    secure = {"broker": kafka.secure, "prefix": "secure", "kafka_tls": True, "kafka_ca_file": str(kafka.certificate)}
    secure |= {"kafka_username": "monitor", "kafka_password": "s3cret", "state": str(tmp_path)}
    with reddit.serving() as settings, ExitStack() as stack:
        config = "--config", services.settings_file(tmp_path / "settings.toml", **secure, **settings)
        _, port = stack.enter_context(services.service(tmp_path, "worker", *config))
        ingester, _ = stack.enter_context(services.service(tmp_path, "ingest", "--reddit", "kites", *config))
        until(lambda: total(scrape(port), "valuescope_window_comments", series="voted", window="week") == 250)
        ingester.terminate()
        assert ingester.wait(20) == 0
    environment = os.environ | {"VALUESCOPE_KAFKA_PASSWORD": "s3cret-not"}
    done = subprocess.run([*services.VALUESCOPE, "worker", *config], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "cannot use Kafka" in done.stderr
    assert "s3cret" not in done.stderr + "".join(log.read_text() for log in tmp_path.glob("*.log"))


def test_topics_with_text_expire_within_48_hours_and_the_others_hold_none(broker, tmp_path):
    files = [write(tmp_path / "few.ndjson", [*map(record, range(30)), record(31, created_utc=4_000_000_000)])]
    ingest(broker, "private", files)
    with services.worker(tmp_path, broker, "private") as (process, port):
        until(lambda: total(scrape(port), "valuescope_event_time_seconds") == START + 30)
        process.terminate()
        process.wait(30)

    async def inspect():
        async with connect(Config(broker=broker)) as kafka:
            for topic in (name for name in await kafka.admin.list_topics() if name.startswith("private-")):
                (answer,) = await kafka.admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
                config = {entry[0]: entry[1] for entry in answer.resources[0][4]}
                partitions = range(1 if topic.endswith("letters") else 8)
                held = b"".join([record.value for p in partitions async for record in kafka.read(topic, p)])
                yield topic, int(config["retention.ms"]) + int(config["segment.ms"]), held

    async def collect():
        return [each async for each in inspect()]

    topics = asyncio.run(collect())
    assert len(topics) == 5
    for topic, lifetime, held in topics:
        assert b"flyer" not in held
        assert (b"flew" in held) == (topic == "private-events")
        if topic in ("private-events", "private-dead-letters"):
            assert 0 < lifetime < 48 * 3_600_000


def test_a_seeded_run_of_crashes_changes_nothing(tmp_path):
    with services.Kafka(tmp_path) as kafka:
        chaos.kafka_run(kafka, tmp_path, seed=0)


CRASH_FAUST_ONCE = """
import asyncio, sys
from valuescope.cli.main import main
from valuescope.stream.kafka import worker

def crashing(*arguments, real=worker._app):
    worker._app, app = real, real(*arguments)
    crash = lambda: asyncio.ensure_future(app.consumer.crash(RuntimeError("planted")))
    asyncio.get_running_loop().call_later(4, crash)
    return app

worker._app = crashing
sys.exit(main())
"""


def test_a_worker_outlives_a_crash_of_fausts_consumer(broker, tmp_path):
    port, log = services.free_port(), tmp_path / "worker.log"
    arguments = "worker", "--broker", broker, "--prefix", "outlive", "--port", port
    with services.running([sys.executable, "-c", CRASH_FAUST_ONCE, *arguments], log) as process:
        until(lambda: "Scoring partitions" in log.read_text().partition("starting it again")[2], 60)
        ingest(broker, "outlive", [write(tmp_path / "few.ndjson", map(record, range(30)))])
        until(lambda: total(scrape(port), "valuescope_comments_total") == 30)
        process.terminate()
        assert process.wait(30) == 0
