"""Dump files, live feeds and what moderators say, into the events topic."""

import asyncio
import itertools
import logging
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from prometheus_client import generate_latest

from valuescope import schema
from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.events import HOUR
from valuescope.stream import feeds, inputs, progress, server, service, store
from valuescope.stream.kafka.broker import HOLDS_TEXT, Broker, connect

log = logging.getLogger(__name__)
LEAST_SHARE = 16  # comments; fewer go to one partition, where they are scored together


class Sender:
    """Deals comments over the partitions, whatever their community, and gives every partition all the clocks."""

    def __init__(self, broker: Broker, lanes: int) -> None:
        self.lanes, self._broker, self._turns = lanes, broker, itertools.cycle(range(lanes))

    @classmethod
    async def open(cls, broker: Broker) -> "Sender":
        await broker.declare(broker.dead_letters, 1, HOLDS_TEXT)
        return cls(broker, await broker.declare(broker.events, broker.config.partitions, HOLDS_TEXT))

    async def send(self, events: schema.Events) -> None:
        """Clocks go only once every row is stored, so that after a crash no clock has promised a row that is not."""
        size = max(-(-len(events.comments) // self.lanes), LEAST_SHARE)
        starts = range(0, len(events.comments), size)
        shares = [(next(self._turns), schema.Events(1, events.comments[at : at + size])) for at in starts]
        await self._send([*shares, (0, msgspec.structs.replace(events, comments=[], clocks=[]))])
        await self._send([(lane, schema.Events(1, clocks=events.clocks)) for lane in range(self.lanes)])

    async def _send(self, shares: list[tuple[int, schema.Events]]) -> None:
        messages = (
            (lane, message) for lane, share in shares if share.communities() for message in schema.encode(share)
        )
        await self._broker.send(self._broker.events, messages)


def ingest_files(paths: Sequence[Path], options: inputs.Options, live: bool = False) -> int:
    """Returns the number of comments sent, once Kafka has stored them all."""
    dump = inputs.open_dump(paths, options, latest=int(time.time()) + HOUR - 1)

    async def send() -> None:
        async with connect(options.config) as broker:
            sender = await Sender.open(broker)
            with progress.bar("Sending", len(dump.archive), options.progress) as bar:
                for batch, clocks in dump.in_time_order(sender.lanes * schema.MAX_ROWS):
                    marked = [replace(clock, live=live) for clock in clocks]
                    await sender.send(schema.Events(1, schema.comments_of(batch), clocks=marked))
                    bar.update(len(batch))

    asyncio.run(send())
    return len(dump.archive)


def ingest_feed(names: Sequence[str], config: Config) -> None:
    """Follow subreddits, or standard input, until that ends or SIGINT or SIGTERM comes.

    The feed's state changes only after Kafka has stored its batch, so a crash repeats events and loses none.
    """
    if list(names) == [feeds.STANDARD_INPUT]:
        asyncio.run(_follow(names, config, sqlite3.connect(":memory:")))
        return
    with store.opened(Path(config.state), "ingest") as database:
        asyncio.run(_follow(names, config, database))


async def _follow(names: Sequence[str], config: Config, database: sqlite3.Connection) -> None:
    registry = service.new_registry()
    feed, pulse = feeds.open_feed(names, config, database, registry), feeds.Pulse(registry)
    routes = service.probes(pulse.healthy, pulse.ready)
    routes["/metrics"] = server.METRICS, lambda: generate_latest(registry)

    async def forward(broker: Broker) -> None:
        sender = await Sender.open(broker)
        while batch := await feeds.abandonable(feed.poll):
            for message, reason in batch.refused:
                await broker.refuse(message, reason, time.time())
            await sender.send(batch.events)
            with database:
                batch.remember(database)
            pulse.beat()

    with server.serving(config.host, config.ingest_port, routes) as address:
        async with connect(config) as broker:
            log.info("Sending to %s. Metrics: %s/metrics", broker.events, address)
            await service.until_stopped(forward(broker))


def tell(config: Config, events: schema.Events) -> None:
    async def send() -> None:
        async with connect(config) as broker:
            if broker.events not in await broker.admin.list_topics():
                raise ValuescopeError(f"there is no topic {broker.events}; check --broker and --prefix")
            await broker.send(broker.events, [(0, message) for message in schema.encode(events)])

    asyncio.run(send())
