"""Dump files, and what moderators say, into the events topic."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from valuescope.errors import ValuescopeError
from valuescope.events import Acceptance, Note
from valuescope.stream import inputs, progress
from valuescope.stream.kafka import wire
from valuescope.stream.kafka.broker import HOLDS_TEXT, Settings, connect


def ingest_files(paths: Sequence[Path], settings: Settings, options: inputs.Options, live: bool = False) -> int:
    """Returns the number of comments sent, once Kafka has stored them all."""
    return asyncio.run(_ingest(paths, settings, options, live))


def tell(settings: Settings, notes: Sequence[Note] = (), acceptances: Sequence[Acceptance] = ()) -> None:
    try:
        message = msgspec.json.encode(wire.Events(1, notes=list(notes), acceptances=list(acceptances)))
    except ValueError as error:
        raise ValuescopeError(str(error)) from error

    async def send() -> None:
        async with connect(settings) as broker:
            if settings.events not in await broker.admin.list_topics():
                raise ValuescopeError(f"there is no topic {settings.events}; check --broker and --prefix")
            await broker.send(settings.events, [(0, message)])

    asyncio.run(send())


async def _ingest(paths: Sequence[Path], settings: Settings, options: inputs.Options, live: bool) -> int:
    dump = inputs.open_dump(paths, options)
    async with connect(settings) as broker:
        lanes = await broker.declare(settings.events, settings.partitions, HOLDS_TEXT)
        with progress.bar("Sending", len(dump.archive), options.progress) as bar:
            for batch, clocks in dump.in_time_order(lanes * wire.COMMENTS_PER_MESSAGE):
                clocks = [replace(clock, live=live) for clock in clocks]
                # Every partition gets a share of the comments, whatever their community, and all the clocks.
                size = math.ceil(len(batch) / lanes)
                shares = (wire.encode_events(batch.slice(lane * size, size), clocks) for lane in range(lanes))
                await broker.send(settings.events, ((lane, m) for lane, share in enumerate(shares) for m in share))
                bar.update(len(batch))
    return len(dump.archive)
