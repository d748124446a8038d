"""The first stage: events from any partition to scores in their community's partition."""

import asyncio
import logging
import zlib

import msgspec
import polars as pl
from prometheus_client import CollectorRegistry, Counter

from valuescope.events import Clock, community_key
from valuescope.models.scorer import Scorer
from valuescope.stream.kafka import wire
from valuescope.stream.kafka.broker import Broker
from valuescope.stream.kafka.stage import Stage
from valuescope.stream.kafka.topics import Topics

log = logging.getLogger(__name__)


class Scoring(Stage):
    checkpoint_every = 2

    def __init__(self, broker: Broker, topics: Topics, scorer: Scorer, registry: CollectorRegistry) -> None:
        super().__init__(broker, topics.events, topics.scoring_state)
        self._topics, self._scorer = topics, scorer
        self._scored = Counter("valuescope_worker_scored", "Comments that this worker scored.", registry=registry)
        self._refused = Counter("valuescope_worker_refused", "Messages sent to the dead letters.", registry=registry)

    async def handle(self, partition: int, offset: int, value: bytes) -> None:
        try:
            comments, clocks = wire.decode_events(value)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            reason = f"partition {partition}, offset {offset}: {str(error)[:200]}"
            log.warning("Refused a message of %s, %s", self.topic, reason)
            await self.broker.send(self._topics.dead_letters, [(0, value[: wire.MAX_BYTES])], reason)
            self._refused.inc()
            return
        messages = await asyncio.to_thread(self._score, partition, offset, comments, clocks)
        await self.broker.send(self._topics.scored, messages)
        self._scored.inc(comments["skip"].null_count())

    def _score(self, lane: int, offset: int, comments: pl.DataFrame, clocks: list[Clock]) -> list[tuple[int, bytes]]:
        scored = self._scorer.score(comments)
        names = {*comments["community"], *(clock.community for clock in clocks)}
        home = {name: zlib.crc32(community_key(name).encode()) % self._topics.partitions for name in names}
        messages = []
        for target in set(home.values()):
            here = [name for name in names if home[name] == target]
            rows = scored.filter(pl.col("community").is_in(here))
            own_clocks = [clock for clock in clocks if home[clock.community] == target]
            messages.append((target, wire.pack(wire.Scored(1, lane, offset, rows, own_clocks))))
        return messages
