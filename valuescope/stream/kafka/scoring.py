"""The first stage: events from any partition to scores in their community's partition."""

import asyncio
from collections import defaultdict

import msgspec

from valuescope import schema
from valuescope.stream import wire
from valuescope.stream.kafka.broker import Broker
from valuescope.stream.kafka.stage import Message, Stage
from valuescope.stream.kafka.topics import Topics, home
from valuescope.stream.service import Service


class Scoring(Stage):
    checkpoint_every = 2

    def __init__(self, broker: Broker, topics: Topics, service: Service) -> None:
        super().__init__(broker, broker.events, topics.scoring_state, service.registry)
        self._topics, self._service = topics, service

    async def handle(self, message: Message) -> None:
        try:
            events = schema.decode(message.value, message.sent_at)
        except schema.Refused as error:
            await self._refuse(message, message.value, str(error))
            return
        if future := schema.drop_future(events, message.sent_at):
            await self._refuse(message, msgspec.json.encode(future), schema.FUTURE)
        await self.broker.send(self._topics.scored, await asyncio.to_thread(self._score, message, events))

    async def _refuse(self, message: Message, value: bytes, reason: str) -> None:
        where = f"partition {message.partition}, offset {message.offset}"
        await self.broker.refuse(value, f"{where}: {reason}", message.sent_at)
        self._service.refused.inc()

    def _score(self, message: Message, events: schema.Events) -> list[tuple[int, bytes]]:
        scored = self._service.score(events, message.partition, message.offset, message.sent_at)
        homes: dict[int, set[str]] = defaultdict(set)
        for name in events.communities():
            homes[home(name, self._topics.partitions)].add(name)
        return [(to, wire.pack(scored.only(names) if len(homes) > 1 else scored)) for to, names in homes.items()]
