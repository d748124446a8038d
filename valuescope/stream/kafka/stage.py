"""Handling every message of a topic once and in order, whatever Faust delivers.

Faust shares out the partitions and feeds the agents, but round a rebalance it can repeat messages, and it acknowledges
those that it drops (`Stream._py_aiter`). So a stage keeps its own position in each partition. The order is:

1. Read from Kafka whatever lies between the position and the delivered message, and handle it.
2. Handle the message, unless it is behind the position. Whatever it sends on is stored before this step ends.
3. Move the position, and acknowledge the message to Faust.
4. Every so often, and at shutdown, checkpoint state and position together.

A new owner starts from the checkpoint and repeats the rest. Work is deterministic, so it ends up in the same state.
"""

import asyncio
import logging
import time
from abc import ABC, abstractmethod

from aiokafka import TopicPartition
from prometheus_client import CollectorRegistry, Counter, Gauge

from valuescope.stream.kafka import checkpoints
from valuescope.stream.kafka.broker import Broker

log = logging.getLogger(__name__)


class Stage(ABC):
    checkpoint_every: float  # seconds

    def __init__(self, broker: Broker, topic: str, state_topic: str, registry: CollectorRegistry) -> None:
        self.broker, self.topic, self.state_topic = broker, topic, state_topic
        self.owned: set[int] = set()
        self._positions: dict[int, int] = {}
        self._saved: dict[int, tuple[int, float]] = {}  # position and time
        self._turn = asyncio.Lock()
        self._ends: dict[int, int] = {}
        name = f"valuescope_worker_{type(self).__name__.lower()}"
        self._handled = Counter(f"{name}_messages", "Messages that this stage has handled.", registry=registry)
        Gauge(f"{name}_lag_messages", "Messages waiting for this stage.", registry=registry).set_function(self._lag)

    @abstractmethod
    async def handle(self, partition: int, offset: int, value: bytes) -> None: ...

    def restore(self, partition: int, state: bytes | None) -> None:  # noqa: B027
        """Take up a partition from its checkpoint, if it has one."""

    def state(self, partition: int) -> bytes:
        return b""

    def release(self, partition: int) -> None:  # noqa: B027
        """Forget a partition that another worker now owns."""

    async def deliver(self, partition: int, offset: int, value: bytes) -> None:
        async with self._turn:
            await self._reach(partition, offset)
            if offset == self._positions[partition]:
                await self._step(partition, offset, value)

    async def tend(self, committed: dict[TopicPartition, int]) -> None:
        """Follow changes of ownership, catch up with the group's offsets, and checkpoint where it is due."""
        async with self._turn:
            for partition in self._positions.keys() - self.owned:
                self.release(partition)
                del self._positions[partition]
            for partition in sorted(self.owned):
                await self._reach(partition, committed.get(TopicPartition(self.topic, partition), 0))
        await self.checkpoint(self.checkpoint_every)

    async def measure_lag(self) -> None:
        self._ends = await self.broker.ends(self.topic, self.owned)

    async def checkpoint(self, older_than: float = 0, changed: int | None = None) -> None:
        """Save the partitions that have moved, and the one that has `changed` without moving."""
        async with self._turn:
            for partition, position in self._positions.items():
                saved, at = self._saved[partition]
                if (position > saved or partition == changed) and time.monotonic() - at >= older_than:
                    state = await asyncio.to_thread(self.state, partition)
                    await checkpoints.save(self.broker, self.state_topic, partition, position, state)
                    self._saved[partition] = position, time.monotonic()

    async def _reach(self, partition: int, stop: int) -> None:
        if partition not in self._positions:
            position, state = await checkpoints.load(self.broker, self.state_topic, partition) or (0, None)
            await asyncio.to_thread(self.restore, partition, state)
            self._positions[partition] = position
            self._saved[partition] = position, time.monotonic()
        if (start := self._positions[partition]) < stop:
            missing = stop - start
            async for record in self.broker.read(self.topic, partition, start, stop):
                await self._step(partition, record.offset, record.value)
                missing -= 1
            if missing and start:
                log.warning("%s messages of %s, partition %s, expired unread", missing, self.topic, partition)
            self._positions[partition] = stop

    async def _step(self, partition: int, offset: int, value: bytes | None) -> None:
        await self.handle(partition, offset, value or b"")
        self._positions[partition] = offset + 1
        self._handled.inc()

    def _lag(self) -> int:
        ends, positions = self._ends, self._positions.copy()
        return sum(max(end - positions.get(partition, end), 0) for partition, end in ends.items())
