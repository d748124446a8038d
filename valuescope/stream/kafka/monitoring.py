"""The second stage: scores into the Monitor of their partition."""

import asyncio
import threading
from copy import deepcopy
from typing import Any

from prometheus_client import CollectorRegistry

from valuescope.events import Dimension
from valuescope.norms.alerts.incident import FIRING, Incident
from valuescope.norms.community import Community
from valuescope.norms.monitor import Monitor
from valuescope.norms.table import tabulate
from valuescope.report.view import community_view
from valuescope.stream import metrics
from valuescope.stream.kafka import wire
from valuescope.stream.kafka.broker import Broker
from valuescope.stream.kafka.partition import Partition
from valuescope.stream.kafka.stage import Stage
from valuescope.stream.kafka.topics import Topics


class Monitoring(Stage):
    checkpoint_every = 60

    def __init__(
        self,
        broker: Broker,
        topics: Topics,
        dimensions: list[Dimension],
        false_alerts: float,
        registry: CollectorRegistry,
    ) -> None:
        super().__init__(broker, topics.scored, topics.monitor_state, registry)
        self._dimensions, self._lanes, self._false_alerts = dimensions, topics.partitions, false_alerts
        self._partitions: dict[int, Partition] = {}
        self._samples: dict[str, list[metrics.Sample]] = {}  # of communities unchanged since the last scrape
        self._lock = threading.Lock()  # scrapes come on the server's threads

    async def handle(self, partition: int, offset: int, value: bytes) -> None:
        await asyncio.to_thread(self._apply, partition, wire.unpack(value, wire.Scored))

    def restore(self, partition: int, state: bytes | None) -> None:
        restored = wire.unpack(state, Partition) if state else Partition(Monitor(self._dimensions), self._lanes)
        restored.monitor.allow(self._false_alerts)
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
        found = []
        for _, key, community in self._communities():
            with self._lock:
                if key not in self._samples:
                    self._samples[key] = metrics.samples(community)
                found += self._samples[key]
        return found

    def views(self, page: str) -> list[dict[str, Any]]:
        found = []
        for _, _, community in self._communities():
            with self._lock:
                latest = tabulate(community.windows(), self._dimensions)
                found.append(community_view(community, latest, None, community.counts, page))
        return found

    def live_incidents(self) -> list[tuple[int, Incident, str | None]]:
        """Copies of the live incidents that are open or whose end is untold, with partition and status last told."""
        found = []
        for number, _, community in self._communities():
            with self._lock:
                if number not in self._partitions:
                    continue
                for incident in community.watch.incidents:
                    status = self._partitions[number].told.get(_told_key(incident))
                    if incident.live and status in (None, FIRING):
                        found.append((number, deepcopy(incident), status))
        return found

    async def mark_told(self, partition: int, incident: Incident) -> None:
        """Checkpoint at once, so that the next owner does not tell it again."""
        with self._lock:
            if partition in self._partitions:
                self._partitions[partition].told[_told_key(incident)] = incident.status
        await self.checkpoint(changed=partition)

    def _communities(self) -> list[tuple[int, str, Community]]:
        with self._lock:
            owned = ((number, state) for number, state in self._partitions.items() if number in self.owned)
            return [(number, *each) for number, state in owned for each in state.monitor.communities.items()]

    def _apply(self, partition: int, scored: wire.Scored) -> None:
        with self._lock:
            for key in self._partitions[partition].apply(scored):
                self._samples.pop(key, None)


def _told_key(incident: Incident) -> str:
    return f"{incident.community}/{incident.id}"
