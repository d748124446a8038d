"""The second stage: scores into the Monitor of their partition."""

import asyncio

from valuescope.stream import wire
from valuescope.stream.kafka.broker import Broker
from valuescope.stream.kafka.stage import Message, Stage
from valuescope.stream.kafka.topics import Topics
from valuescope.stream.service import Service


class Monitoring(Stage):
    checkpoint_every = 30

    def __init__(self, broker: Broker, topics: Topics, service: Service) -> None:
        super().__init__(broker, topics.scored, topics.monitor_state, service.registry)
        self._board = service.board

    async def handle(self, message: Message) -> None:
        await asyncio.to_thread(self._board.apply, message.partition, wire.unpack(message.value, wire.Scored))

    def restore(self, partition: int, state: bytes | None) -> None:
        self._board.restore(partition, state)

    def state(self, partition: int) -> bytes:
        return self._board.state(partition)

    def release(self, partition: int) -> None:
        self._board.release(partition)
