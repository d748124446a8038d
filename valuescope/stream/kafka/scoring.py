"""The first stage: events from any partition to scores in their community's partition."""

import asyncio
import logging
import zlib
from collections import defaultdict

import msgspec
import polars as pl
from prometheus_client import CollectorRegistry, Counter

from valuescope.events import community_key
from valuescope.models.scorer import Scorer
from valuescope.stream.kafka import wire
from valuescope.stream.kafka.broker import Broker
from valuescope.stream.kafka.stage import Stage
from valuescope.stream.kafka.topics import Topics

log = logging.getLogger(__name__)


class Scoring(Stage):
    checkpoint_every = 2

    def __init__(self, broker: Broker, topics: Topics, scorer: Scorer, registry: CollectorRegistry) -> None:
        super().__init__(broker, topics.events, topics.scoring_state, registry)
        self._topics, self._scorer = topics, scorer
        self._scored = Counter("valuescope_worker_scored", "Comments that this worker scored.", registry=registry)
        self._refused = Counter("valuescope_worker_refused", "Messages sent to the dead letters.", registry=registry)

    async def handle(self, partition: int, offset: int, value: bytes) -> None:
        try:
            events = msgspec.json.decode(value, type=wire.Events)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            reason = f"partition {partition}, offset {offset}: {str(error)[:200]}"
            log.warning("Refused a message of %s, %s", self.topic, reason)
            await self.broker.send(self._topics.dead_letters, [(0, value[: wire.MAX_BYTES])], reason)
            self._refused.inc()
            return
        messages = await asyncio.to_thread(self._score, partition, offset, events)
        await self.broker.send(self._topics.scored, messages)
        self._scored.inc(sum(comment.skip is None for comment in events.comments))

    def _score(self, lane: int, offset: int, events: wire.Events) -> list[tuple[int, bytes]]:
        scored = self._scorer.score(events.table())
        homes: dict[int, set[str]] = defaultdict(set)
        for name in events.communities():
            homes[zlib.crc32(community_key(name).encode()) % self._topics.partitions].add(name)
        messages = []
        for target, names in homes.items():
            groups: tuple[list, ...] = events.clocks, events.notes, events.acceptances
            others = ([each for each in group if each.community in names] for group in groups)
            rows = scored.filter(pl.col("community").is_in(names))
            messages.append((target, wire.pack(wire.Scored(1, lane, offset, rows, *others))))
        return messages
