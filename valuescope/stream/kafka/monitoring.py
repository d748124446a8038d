"""The second stage: scores into the Monitor of their partition."""

import asyncio
import threading

from valuescope.events import Dimension
from valuescope.norms.monitor import Monitor
from valuescope.stream import metrics
from valuescope.stream.kafka import wire
from valuescope.stream.kafka.broker import Broker
from valuescope.stream.kafka.partition import Partition
from valuescope.stream.kafka.stage import Stage
from valuescope.stream.kafka.topics import Topics


class Monitoring(Stage):
    checkpoint_every = 60

    def __init__(self, broker: Broker, topics: Topics, dimensions: list[Dimension]) -> None:
        super().__init__(broker, topics.scored, topics.monitor_state)
        self._dimensions, self._lanes = dimensions, topics.partitions
        self._partitions: dict[int, Partition] = {}
        self._samples: dict[str, list[metrics.Sample]] = {}  # of communities unchanged since the last scrape
        self._lock = threading.Lock()  # scrapes come on the server's threads

    async def handle(self, partition: int, offset: int, value: bytes) -> None:
        await asyncio.to_thread(self._apply, partition, wire.unpack(value, wire.Scored))

    def restore(self, partition: int, state: bytes | None) -> None:
        restored = wire.unpack(state, Partition) if state else Partition(Monitor(self._dimensions), self._lanes)
        with self._lock:
            self._partitions[partition] = restored
            self._samples.clear()

    def state(self, partition: int) -> bytes:
        with self._lock:
            return wire.pack(self._partitions[partition])

    def release(self, partition: int) -> None:
        with self._lock:
            del self._partitions[partition]

    def samples(self) -> list[metrics.Sample]:
        with self._lock:
            owned = (state for number, state in self._partitions.items() if number in self.owned)
            communities = {key: each for state in owned for key, each in state.monitor.communities.items()}
        found = []
        for key, community in communities.items():
            with self._lock:
                if key not in self._samples:
                    self._samples[key] = metrics.samples(community, self._dimensions)
                found += self._samples[key]
        return found

    def _apply(self, partition: int, scored: wire.Scored) -> None:
        with self._lock:
            for key in self._partitions[partition].apply(scored):
                self._samples.pop(key, None)
