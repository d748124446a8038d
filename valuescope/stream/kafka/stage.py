"""Handling every message of a topic once and in order, whatever Faust delivers.

Faust shares out the partitions and feeds the agents, but round a rebalance it can repeat messages, and it acknowledges
those that it drops (`Stream._py_aiter`). So a stage keeps its own position in each partition. The order is:

1. Read from Kafka whatever lies between the position and the delivered message, and handle it.
2. Handle the message, unless it is behind the position. Whatever it sends on is stored before this step ends.
3. Move the position, and acknowledge the message to Faust.
4. Every so often, and at shutdown, checkpoint state and position together.

A new owner starts from the checkpoint and repeats the rest. Work is deterministic, so it ends up in the same state.
Where messages wait and Faust delivers none, the stage reads them itself.
"""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge

from valuescope.stream.kafka import checkpoints
from valuescope.stream.kafka.broker import Broker

log = logging.getLogger(__name__)
UNDELIVERED_AFTER = 3  # seconds
STALLED_AFTER = 60
CATCH_UP = 64  # messages of one partition at a time, so that the partitions keep pace with each other
CHECKPOINT_SHARE = 0.01  # the most of the time that one partition's checkpoints may take


@dataclass(frozen=True)
class Message:
    partition: int
    offset: int
    sent_at: float
    value: bytes


@dataclass
class Place:
    position: int  # the next offset to handle
    saved: int
    save_at: float


class Stage(ABC):
    checkpoint_every: float  # seconds

    def __init__(self, broker: Broker, topic: str, state_topic: str, registry: CollectorRegistry) -> None:
        self.broker, self.topic, self.state_topic = broker, topic, state_topic
        self.owned: set[int] | None = None  # until the first assignment
        self._places: dict[int, Place] = {}
        self._ends: dict[int, int] = {}
        self._turn, self._saving = asyncio.Lock(), asyncio.Lock()
        self._delivered_at = self._progress_at = time.monotonic()
        name = f"valuescope_worker_{type(self).__name__.lower()}"
        self._handled = Counter(f"{name}_messages", "Messages that this stage has handled.", registry=registry)
        Gauge(f"{name}_lag_messages", "Messages waiting for this stage.", registry=registry).set_function(self._lag)

    @abstractmethod
    async def handle(self, message: Message) -> None: ...

    def restore(self, partition: int, state: bytes | None) -> None:  # noqa: B027
        """Take up a partition from its checkpoint, if it has one."""

    def state(self, partition: int) -> bytes:
        return b""

    def release(self, partition: int) -> None:  # noqa: B027
        """Forget a partition that another worker now owns."""

    def healthy(self) -> str | None:
        if time.monotonic() - self._progress_at > STALLED_AFTER:
            return f"{self.topic} has stalled: Kafka does not answer, or messages wait and none is handled"
        return None

    def ready(self) -> str | None:
        return "taking up partitions" if self.owned is None or self.owned - self._places.copy().keys() else None

    async def deliver(self, message: Message) -> None:
        async with self._turn:
            if message.partition in (self.owned or ()):
                await self._reach(message.partition, message.offset)
                if message.offset == self._places[message.partition].position:
                    await self._step(message)
            self._delivered_at = time.monotonic()

    async def tend(self) -> None:
        """Follow changes of ownership, read what Faust has not delivered, and checkpoint where it is due."""
        self._ends = await self.broker.ends(self.topic, self.owned or ())
        async with self._turn:
            for partition in self._places.keys() - (self.owned or ()):
                self.release(partition)
                del self._places[partition]
            idle = time.monotonic() - self._delivered_at > UNDELIVERED_AFTER
            for partition in sorted(self._ends.keys() & (self.owned or ())):
                await self._reach(partition, 0)
                if idle:
                    await self._reach(
                        partition, min(self._ends[partition], self._places[partition].position + CATCH_UP)
                    )
        if not self._lag():
            self._progress_at = time.monotonic()
        await self.checkpoint(only_due=True)

    async def checkpoint(self, changed: int | None = None, only_due: bool = False) -> None:
        """Save the partitions that have moved, or only the one that has `changed`, even without moving."""
        for partition in list(self._places) if changed is None else [changed]:
            async with self._saving:
                async with self._turn:  # messages wait only while the state is copied
                    place, started = self._places.get(partition), time.monotonic()
                    if not place or (changed is None and place.position == place.saved):
                        continue
                    if only_due and started < place.save_at:
                        continue
                    position, state = place.position, await asyncio.to_thread(self.state, partition)
                await checkpoints.save(self.broker, self.state_topic, partition, position, state)
                place.saved = position
                cost = time.monotonic() - started if state else 0
                place.save_at = started + max(self.checkpoint_every, cost / CHECKPOINT_SHARE)
                del state  # before the next partition's is made

    async def _reach(self, partition: int, stop: int) -> None:
        if partition not in self._places:
            position, state = await checkpoints.load(self.broker, self.state_topic, partition) or (0, None)
            await asyncio.to_thread(self.restore, partition, state)
            self._places[partition] = Place(position, position, time.monotonic() + self.checkpoint_every)
            self._progress_at = time.monotonic()
        place = self._places[partition]
        if (start := place.position) < stop:
            missing = stop - start
            async for record in self.broker.read(self.topic, partition, start, stop):
                await self._step(Message(partition, record.offset, record.timestamp / 1000, record.value or b""))
                missing -= 1
            if missing and start:
                log.warning("%s messages of %s, partition %s, expired unread", missing, self.topic, partition)
            place.position = stop

    async def _step(self, message: Message) -> None:
        await self.handle(message)
        self._places[message.partition].position = message.offset + 1
        self._progress_at = time.monotonic()
        self._handled.inc()

    def _lag(self) -> int:
        places = self._places.copy()
        return sum(max(end - places[p].position, 0) for p, end in self._ends.items() if p in places)
