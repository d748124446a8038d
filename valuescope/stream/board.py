"""A process's Monitors, shared between the thread that feeds them and those that serve and deliver."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, Histogram

from valuescope.events import Dimension
from valuescope.norms.alerts.incident import FIRING, Incident
from valuescope.norms.community import Community
from valuescope.norms.monitor import Monitor
from valuescope.norms.table import tabulate
from valuescope.report.view import community_view
from valuescope.stream import metrics, wire
from valuescope.stream.partition import Partition

REFRESH_SHARE = 0.3  # of a core, at most
LATENCY_BUCKETS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 2, 5, 15, 60, 300)
Key = tuple[int, str]  # partition and community


class Board:
    """A scrape only joins text. A thread renders the communities that have changed, longest waiting first."""

    def __init__(
        self, dimensions: list[Dimension], lanes: int, false_alerts: float, registry: CollectorRegistry
    ) -> None:
        self._dimensions, self._lanes, self._false_alerts = dimensions, lanes, false_alerts
        self._partitions: dict[int, Partition] = {}
        self._rendered: dict[Key, dict[bytes, bytes]] = {}
        self._changed: dict[Key, list[float]] = defaultdict(list)  # with when each change was sent
        self._lock, self._wake = threading.Lock(), threading.Event()
        name, text = "valuescope_worker_latency_seconds", "From a message being sent to its being in the metrics."
        self._latency = Histogram(name, text, buckets=LATENCY_BUCKETS, registry=registry)
        stale = Gauge("valuescope_worker_stale_communities", "Communities whose metrics are due.", registry=registry)
        stale.set_function(lambda: len(self._changed))

    def restore(self, number: int, state: bytes | None) -> None:
        partition = wire.unpack(state, Partition) if state else Partition(Monitor(self._dimensions), self._lanes)
        partition.monitor.allow(self._false_alerts)
        with self._lock:
            self._partitions[number] = partition
            self._changed.update({(number, name): [] for name in partition.monitor.communities})
        self._wake.set()

    def state(self, number: int) -> bytes:
        with self._lock:
            return wire.pack(self._partitions[number])

    def release(self, number: int) -> None:
        with self._lock:
            for name in self._partitions.pop(number).monitor.communities:
                self._rendered.pop((number, name), None)
                self._changed.pop((number, name), None)

    def apply(self, number: int, scored: wire.Scored) -> None:
        with self._lock:
            for name in self._partitions[number].apply(scored):
                self._changed[number, name].append(scored.sent_at)
        self._wake.set()

    @contextmanager
    def refreshing(self) -> Iterator[None]:
        stop = threading.Event()

        def refresh() -> None:
            while not stop.is_set():
                self._wake.wait(0.5)
                self._wake.clear()
                while self._changed and not stop.is_set():
                    started = time.thread_time()
                    self._render_next()
                    stop.wait((time.thread_time() - started) * (1 / REFRESH_SHARE - 1))

        (thread := threading.Thread(target=refresh, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def exposition(self, first: bytes = b"") -> bytes:
        return metrics.join(list(self._rendered.values()), first)

    def views(self) -> list[dict[str, Any]]:
        found = []
        for _, community in self._communities():
            with self._lock:
                latest = tabulate(community.windows(), self._dimensions)
                found.append(community_view(community, latest, None, community.counts, ""))
        return found

    def live_incidents(self) -> list[tuple[int, Incident, str | None]]:
        """Copies of the live incidents that are open or whose end is untold, with partition and status last told."""
        with self._lock:
            return [
                (number, deepcopy(incident), told)
                for number, partition in self._partitions.items()
                for community in partition.monitor.communities.values()
                for incident in community.watch.incidents
                if incident.live and (told := partition.told.get(_told_key(incident))) in (None, FIRING)
            ]

    def mark_told(self, number: int, incident: Incident) -> None:
        with self._lock:
            if number in self._partitions:
                self._partitions[number].told[_told_key(incident)] = incident.status

    def _communities(self) -> list[tuple[int, Community]]:
        with self._lock:
            return [(n, each) for n, state in self._partitions.items() for each in state.monitor.communities.values()]

    def _render_next(self) -> None:
        with self._lock:
            if not self._changed:
                return
            key = number, name = next(iter(self._changed))
            community = self._partitions[number].monitor.communities[name]
            self._rendered[key] = metrics.render(community)
            community.trim()
            for sent_at in self._changed.pop(key):
                self._latency.observe(time.time() - sent_at)


def _told_key(incident: Incident) -> str:
    return f"{incident.community}/{incident.id}"
