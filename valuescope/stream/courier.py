"""Getting live incidents to their channel: each change of status once, and again until it arrives."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from prometheus_client import CollectorRegistry, Counter

from valuescope.norms.alerts.incident import FIRING
from valuescope.stream.board import Board
from valuescope.stream.delivery import Channel, Undelivered

log = logging.getLogger(__name__)
LOOK_EVERY, RETRY_AFTER = 1, 10  # seconds


async def deliver(
    board: Board, channel: Channel, save: Callable[[int], Awaitable[None]], registry: CollectorRegistry
) -> None:
    failures = Counter("valuescope_worker_delivery_failures", "Alerts that had to be sent again.", registry=registry)
    repeated = time.monotonic()
    while True:
        await asyncio.sleep(LOOK_EVERY)
        if repeat := time.monotonic() - repeated >= channel.repeat_every:
            repeated = time.monotonic()
        failed = False
        for partition, incident, told in await asyncio.to_thread(board.live_incidents):
            if told == incident.status and not (repeat and told == FIRING):
                continue
            try:
                await channel.send(incident)
            except Undelivered as error:
                log.warning("An alert was not delivered: %s; trying again", error)
                failures.inc()
                failed = True
                continue
            if told != incident.status:
                await asyncio.to_thread(board.mark_told, partition, incident)
                await save(partition)
        if failed:
            await asyncio.sleep(RETRY_AFTER)
