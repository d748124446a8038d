"""Dump files into the events topic."""

import asyncio
import math
from collections.abc import Sequence
from pathlib import Path

from valuescope.stream import inputs, progress
from valuescope.stream.kafka import wire
from valuescope.stream.kafka.broker import HOLDS_TEXT, Settings, connect


def ingest_files(paths: Sequence[Path], settings: Settings, options: inputs.Options) -> int:
    """Returns the number of comments sent, once Kafka has stored them all."""
    return asyncio.run(_ingest(paths, settings, options))


async def _ingest(paths: Sequence[Path], settings: Settings, options: inputs.Options) -> int:
    dump = inputs.open_dump(paths, options)
    async with connect(settings) as broker:
        lanes = await broker.declare(settings.events, settings.partitions, HOLDS_TEXT)
        with progress.bar("Sending", len(dump.archive), options.progress) as bar:
            for batch, clocks in dump.in_time_order(lanes * wire.COMMENTS_PER_MESSAGE):
                # Every partition gets a share of the comments, whatever their community, and all the clocks.
                size = math.ceil(len(batch) / lanes)
                shares = (wire.encode_events(batch.slice(lane * size, size), clocks) for lane in range(lanes))
                await broker.send(settings.events, ((lane, m) for lane, share in enumerate(shares) for m in share))
                bar.update(len(batch))
    return len(dump.archive)
