"""The connection to Kafka, and the topics."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from valuescope.errors import ValuescopeError

HOUR_MS = 3_600_000
# Retention deletes whole segments and runs every five minutes, so text is gone within 48 hours.
HOLDS_TEXT = {"retention.ms": str(46 * HOUR_MS), "segment.ms": str(HOUR_MS)}
HOLDS_SCORES = {"retention.ms": str(7 * 24 * HOUR_MS)}
HOLDS_STATE = {"retention.ms": "-1", "segment.bytes": str(32 * 2**20)}


@dataclass(frozen=True)
class Settings:
    servers: str = "127.0.0.1:9092"
    prefix: str = "valuescope"
    partitions: int = 8  # used when the events topic is first made

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]{1,200}", self.prefix, re.ASCII):
            raise ValuescopeError("--prefix may hold only letters, digits, '.', '_' and '-'")
        if not all(re.fullmatch(r"[\w.:\[\]-]+:\d{1,5}", server) for server in self.servers.split(",")):
            raise ValuescopeError("--broker takes HOST:PORT, or several with commas between them")

    @property
    def events(self) -> str:
        return f"{self.prefix}-events"


class Broker:
    def __init__(
        self, settings: Settings, admin: AIOKafkaAdminClient, producer: AIOKafkaProducer, observer: AIOKafkaConsumer
    ) -> None:
        self.settings, self.admin, self._producer, self._observer = settings, admin, producer, observer

    async def declare(self, topic: str, partitions: int, config: dict[str, str]) -> int:
        """Make the topic unless it exists, and return how many partitions it has."""
        replicas = min(3, len((await self.admin.describe_cluster())["brokers"]))
        response = await self.admin.create_topics([NewTopic(topic, partitions, replicas, topic_configs=config)])
        _, code, *message = response.topic_errors[0]
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise ValuescopeError(f"Kafka would not make the topic {topic}: {message[0]}")
        return len(await self._producer.partitions_for(topic))

    async def send(self, topic: str, messages: Iterable[tuple[int, bytes]], reason: str = "") -> list[int]:
        """Send (partition, value) pairs in order, wait until all are stored, and return their offsets."""
        headers = [("reason", reason.encode(errors="replace"))] if reason else None
        sent = [await self._producer.send(topic, value, partition=to, headers=headers) for to, value in messages]
        return [stored.offset for stored in await asyncio.gather(*sent)]

    async def ends(self, topic: str, partitions: Iterable[int]) -> dict[int, int]:
        found = await self._observer.end_offsets([TopicPartition(topic, partition) for partition in partitions])
        return {where.partition: offset for where, offset in found.items()}

    async def read(
        self, topic: str, partition: int, start: int = 0, stop: int | None = None
    ) -> AsyncIterator[ConsumerRecord]:
        """The stored messages from `start` to before `stop`, or to the present end, outside any consumer group."""
        where = TopicPartition(topic, partition)
        async with AIOKafkaConsumer(
            bootstrap_servers=self.settings.servers, auto_offset_reset="earliest", fetch_max_wait_ms=50
        ) as consumer:
            consumer.assign([where])
            end = (await consumer.end_offsets([where]))[where]
            end = end if stop is None else min(end, stop)
            consumer.seek(where, max(start, (await consumer.beginning_offsets([where]))[where]))
            while await consumer.position(where) < end:
                for record in (await consumer.getmany(timeout_ms=1000)).get(where, []):
                    if record.offset < end:
                        yield record


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Broker]:
    try:
        async with AsyncExitStack() as stack:
            admin = AIOKafkaAdminClient(bootstrap_servers=settings.servers)
            stack.push_async_callback(admin.close)
            await admin.start()
            producer = AIOKafkaProducer(bootstrap_servers=settings.servers, enable_idempotence=True)
            await stack.enter_async_context(producer)
            observer = await stack.enter_async_context(AIOKafkaConsumer(bootstrap_servers=settings.servers))
            yield Broker(settings, admin, producer, observer)
    except KafkaError as error:
        raise ValuescopeError(f"cannot use Kafka at {settings.servers}: {error}") from error
