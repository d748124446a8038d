"""One worker on real Kafka: latency under a steady load, recovery from kill -9, and 1,000 communities.

python -m benchmarks.live latency DUMP [SECONDS]
python -m benchmarks.live communities
"""

import asyncio
import itertools
import logging
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.support import services
from tests.support.services import scrape, total, until
from valuescope import schema
from valuescope.config import Config
from valuescope.events import CONTEXT, DAY, SKETCH, SKETCH_UNIT, Clock
from valuescope.models.bundle import Bundle
from valuescope.sources.dump import Dump
from valuescope.stream import wire
from valuescope.stream.board import LEAST_TREND_DAYS
from valuescope.stream.history import History
from valuescope.stream.kafka import checkpoints, topics
from valuescope.stream.kafka.broker import connect
from valuescope.stream.kafka.ingest import Sender
from valuescope.stream.partition import Partition

RATE, TICKS = 200, 10  # comments and messages a second


def own_metrics(port: int) -> dict[str, float]:
    """Those that belong to no community, without parsing the rest."""
    text = services.get(f"http://127.0.0.1:{port}/metrics").partition("# HELP valuescope_window_comments")[0]
    return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in text.splitlines() if line[0] != "#"}


async def load(config: Config, comments: list[schema.Comment], seconds: int) -> None:
    """Real comments dated now, with a clock every five seconds."""
    async with connect(config) as broker:
        sender, source, started = await Sender.open(broker), itertools.cycle(comments), time.monotonic()
        for tick in range(seconds * TICKS):
            await asyncio.sleep(started + tick / TICKS - time.monotonic())
            batch, now = list(itertools.islice(source, RATE // TICKS)), int(time.time())
            for i, comment in enumerate(batch):
                comment.id, comment.created_utc = f"{now}x{tick}x{i}", now
            clocks = [Clock(batch[0].community, now - 5, live=True)] * (tick % (5 * TICKS) == 0)
            await sender.send(schema.Events(1, batch, clocks=clocks))


def latency(kafka: services.Kafka, folder: Path, dump: str, seconds: str = "600") -> None:
    comments = schema.comments_of(next(Dump([Path(dump)]).in_input_order(10**6)))
    config = Config(broker=kafka.address, prefix="bench")
    with services.worker(folder, kafka.address, "bench") as (_, port):
        asyncio.run(load(config, comments, int(seconds)))
        time.sleep(2)
        found, held = own_metrics(port), total(scrape(port), "valuescope_comments_total")
    print(f"{held:,.0f} of {RATE * int(seconds):,} comments in the metrics two seconds after the last was sent")
    for limit in ("0.2", "0.3", "0.5", "0.75", "1.0", "2.0"):
        within = found[f'valuescope_worker_latency_seconds_bucket{{le="{limit}"}}']
        print(f"within {limit} s: {within / found['valuescope_worker_latency_seconds_count']:.2%}")
    print(f"worker: {found['process_resident_memory_bytes'] / 1e6:.0f} MB")
    killed = time.monotonic()
    with services.worker(folder, kafka.address, "bench") as (_, port):
        until(lambda: total(scrape(port), "valuescope_comments_total") == held)
    print(f"after kill -9, a new worker had the same count in {time.monotonic() - killed:.0f} s")


def mature_community(bundle: Bundle, end: int) -> bytes:
    """The history of a community of 200 comments a day in 40 threads, with every window, baseline and trend full."""
    random, days, size = np.random.default_rng(0), 95, 95 * 200
    times = np.sort(end - random.integers(1, days * DAY, size))
    scores = {dimension.name: random.random(size, np.float32) for dimension in bundle.dimensions}
    comments = pl.DataFrame(schema=CONTEXT).clear(size).with_columns(
        id=pl.Series([f"c{i:06}" for i in range(size)]),
        community=pl.lit("name0000"),
        created_utc=times,
        thread=pl.Series([f"p{at // DAY}{at % 40}" for at in times]),
        title=pl.lit("A title of about the length that titles have"),
        votes=random.geometric(0.2, size),
        preference=random.normal(size=size).astype(np.float32),
        english=True,
        sketch=random.normal(0, SKETCH_UNIT, (size, SKETCH)).clip(-127, 127).astype(np.int8),
        **scores,
    )  # fmt: skip
    monitor = History(bundle.dimensions, days_kept=LEAST_TREND_DAYS)
    monitor.add(comments)
    monitor.advance(Clock("name0000", end))
    return wire.pack(monitor)


def communities(kafka: services.Kafka, folder: Path) -> None:
    """The worker starts from checkpoints that hold 1,000 copies of one mature community, and then gets clocks."""
    bundle, config, end = Bundle.load(), Config(broker=kafka.address, prefix="bench"), int(time.time()) - 600
    state, names = mature_community(bundle, end), [f"name{i:04}" for i in range(1000)]

    async def prepare() -> None:
        async with connect(config) as broker:
            made = await topics.declare(broker, bundle.id)
            for number in range(made.partitions):
                partition = Partition(history := History(bundle.dimensions), made.partitions)
                for name in (name for name in names if topics.home(name, made.partitions) == number):
                    copy = wire.unpack(state.replace(b"name0000", name.encode()), History)
                    history.communities |= copy.communities
                    history.timelines |= copy.timelines
                await checkpoints.save(broker, made.monitor_state, number, 0, wire.pack(partition))

    async def tick() -> None:
        async with connect(config) as broker:
            comments = [schema.Comment("new", name, end + 1, text=f"Hello, {name}") for name in names]
            clocks = [Clock(name, end + 300, live=True) for name in names]
            await (await Sender.open(broker)).send(schema.Events(1, comments, clocks=clocks))

    asyncio.run(prepare())
    started = time.monotonic()
    with services.worker(folder, kafka.address, "bench") as (process, port):
        print(f"ready after {time.monotonic() - started:.0f} s")
        asyncio.run(tick())
        scrapes = []
        while True:
            time.sleep(3)
            began = time.monotonic()
            text = services.get(f"http://127.0.0.1:{port}/metrics")
            scrapes.append(time.monotonic() - began)
            if len(re.findall(r"\nvaluescope_live\S+ 1", text)) == len(names):
                break
        peak = int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
    print(f"all metrics current after {time.monotonic() - started:.0f} s")
    print(f"{text.count(chr(10)):,} lines, {len(text) / 1e6:.0f} MB; slowest scrape {max(scrapes):.2f} s")
    print(f"worker's peak memory: {peak * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    logging.getLogger("aiokafka").disabled = logging.getLogger("aiokafka.cluster").disabled = True
    with tempfile.TemporaryDirectory() as name, services.Kafka(Path(name)) as kafka:
        {"latency": latency, "communities": communities}[sys.argv[1]](kafka, Path(name), *sys.argv[2:])
