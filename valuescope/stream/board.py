"""A process's Monitors, shared between the thread that feeds them and those that serve and deliver."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import polars as pl
from prometheus_client import CollectorRegistry, Gauge, Histogram

from valuescope.events import DAY, HOUR, Dimension
from valuescope.norms.alerts.incident import FIRING, Incident
from valuescope.norms.community import Community
from valuescope.report import view
from valuescope.stream import metrics, wire
from valuescope.stream.history import History
from valuescope.stream.kafka.topics import home
from valuescope.stream.partition import Partition
from valuescope.stream.quotes import Examples

REFRESH_SHARE = 0.3  # of a core, at most
LATENCY_BUCKETS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 2, 5, 15, 60, 300)
TREND_DAYS, LEAST_TREND_DAYS = 60_000, 60  # for all communities together, and for each
TEXT_KEPT, SWEEP_EVERY = DAY, 60  # seconds
BACKLOG = 20  # communities waiting, past which a verdict may be an hour of votes behind
Key = tuple[int, str]  # partition and community


@dataclass
class _State(Partition):
    monitor: History


class Board:
    """A scrape only joins text. A thread renders the communities that have changed, longest waiting first."""

    def __init__(
        self, dimensions: list[Dimension], lanes: int, false_alerts: float, registry: CollectorRegistry
    ) -> None:
        self._dimensions, self._lanes, self._false_alerts = dimensions, lanes, false_alerts
        self._partitions: dict[int, _State] = {}
        self._verdicts: dict[Key, tuple[int, view.Plain]] = {}  # with the time up to which each has the votes
        self._examples = Examples(dimensions)
        self._rendered: dict[Key, dict[bytes, bytes]] = {}
        self._changed: dict[Key, list[float]] = defaultdict(list)  # with when each change was sent
        self._lock, self._wake = threading.Lock(), threading.Event()
        name, text = "valuescope_worker_latency_seconds", "From a message being sent to its being in the metrics."
        self._latency = Histogram(name, text, buckets=LATENCY_BUCKETS, registry=registry)
        stale = Gauge("valuescope_worker_stale_communities", "Communities whose metrics are due.", registry=registry)
        stale.set_function(lambda: len(self._changed))

    def restore(self, number: int, state: bytes | None) -> None:
        partition = wire.unpack(state, _State) if state else _State(History(self._dimensions), self._lanes)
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
                self._verdicts.pop((number, name), None)
                self._examples.forget(name)

    def apply(self, number: int, scored: wire.Scored) -> None:
        with self._lock:
            held = sum(len(state.monitor.communities) for state in self._partitions.values())
            self._partitions[number].monitor.days_kept = max(TREND_DAYS // max(held, 1), LEAST_TREND_DAYS)
            for name in self._partitions[number].apply(scored):
                self._changed[number, name].append(scored.sent_at)
            for rows, reason in ((scored.comments, "skip"), (scored.readings, "gone")):
                if rows[reason].null_count() < len(rows):
                    for name, ids in rows.drop_nulls(reason).group_by("community").agg("id").rows():
                        self._examples.delete(name, set(ids))
        self._wake.set()

    def quote(self, comments: pl.DataFrame, sent_at: float) -> None:
        """Keep examples, but only of the communities held here: no other's deletions reach this process."""
        with self._lock:
            own = [name for name in comments["community"].unique() if home(name, self._lanes) in self._partitions]
            if not own or (expires := min(sent_at, time.time()) + TEXT_KEPT) <= time.time():
                return
            for name in self._examples.offer(comments.filter(pl.col("community").is_in(own)), expires):
                if community := self._partitions[home(name, self._lanes)].monitor.communities.get(name):
                    self._examples.delete(name, _gone(community))  # a deletion can overtake its comment

    @contextmanager
    def refreshing(self) -> Iterator[None]:
        stop = threading.Event()

        def refresh() -> None:
            swept = time.monotonic()
            while not stop.is_set():
                if not self._changed:
                    self._wake.wait(0.5)
                    self._wake.clear()
                started = time.thread_time()
                self._render_next()
                if time.monotonic() - swept > SWEEP_EVERY:
                    swept = time.monotonic()
                    with self._lock:
                        self._examples.expire(time.time())
                stop.wait((time.thread_time() - started) * (1 / REFRESH_SHARE - 1))

        (thread := threading.Thread(target=refresh, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def exposition(self, first: bytes = b"") -> bytes:
        return metrics.join(list(self._rendered.values()), first)

    def overview(self) -> view.Plain:
        """Measures nothing, so it is quick however many communities there are. A new one has no verdict yet."""
        with self._lock:
            headlines = [
                view.headline(community, self._verdicts.get((number, name), (0, {}))[1])
                for number, state in self._partitions.items()
                for name, community in state.monitor.communities.items()
            ]
        return {"headlines": headlines}

    def detail(self, name: str) -> view.Plain | None:
        with self._lock:
            state = self._partitions.get(home(name, self._lanes))
            if state is None or (community := state.monitor.communities.get(name)) is None:
                return None
            found = view.detail(community, state.monitor.timeline(name))
            community.trim()
            return found | {"examples": self._examples.of(name)}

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

    def _render_next(self) -> None:
        with self._lock:
            if not self._changed:
                return
            key = number, name = next(iter(self._changed))
            community = self._partitions[number].monitor.communities[name]
            self._rendered[key] = metrics.render(community)
            behind = community.voted.until - self._verdicts[key][0] if key in self._verdicts else HOUR
            if behind >= HOUR or (behind and len(self._changed) <= BACKLOG):
                self._verdicts[key] = community.voted.until, view.verdict(community)
            community.trim()
            for sent_at in self._changed.pop(key):
                self._latency.observe(time.time() - sent_at)


def _gone(community: Community) -> set[str]:
    tables = ((community.held, "skip"), (community.readings, "gone"))
    return {
        id_ for days, reason in tables for day in days.values() for id_ in day["id"].filter(day[reason].is_not_null())
    }


def _told_key(incident: Incident) -> str:
    return f"{incident.community}/{incident.id}"
