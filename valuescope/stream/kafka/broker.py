"""The connection to Kafka, and the topics."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaConnectionError, KafkaError, TopicAlreadyExistsError, for_code

from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.schema import MAX_BYTES

log = logging.getLogger(__name__)
HOUR_MS = 3_600_000
# Retention deletes whole segments and runs every five minutes, so text is gone within 48 hours.
HOLDS_TEXT = {"retention.ms": str(46 * HOUR_MS), "segment.ms": str(HOUR_MS)}
HOLDS_SCORES = {"retention.ms": str(7 * 24 * HOUR_MS)}
HOLDS_STATE = {"retention.ms": "-1", "segment.bytes": str(32 * 2**20)}


class Broker:
    def __init__(self, config: Config) -> None:
        self.config, self.connection = config, _connection(config)
        self.events, self.dead_letters = f"{config.prefix}-events", f"{config.prefix}-dead-letters"
        self.admin = AIOKafkaAdminClient(**self.connection)
        self._producer = AIOKafkaProducer(**self.connection, enable_idempotence=True)
        self._observer = AIOKafkaConsumer(**self.connection)

    async def start(self, stack: AsyncExitStack) -> None:
        for stop in (self.admin.close, self._producer.stop, self._observer.stop):
            stack.push_async_callback(_briefly, stop)
        for client in (self.admin, self._producer, self._observer):
            await client.start()

    async def declare(self, topic: str, partitions: int, config: dict[str, str]) -> int:
        """Make the topic unless it exists, and return how many partitions it has."""
        replicas = min(3, len((await self.admin.describe_cluster())["brokers"]))
        response = await self.admin.create_topics([NewTopic(topic, partitions, replicas, topic_configs=config)])
        _, code, *message = response.topic_errors[0]
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise ValuescopeError(f"Kafka would not make the topic {topic}: {message[0]}")
        return len(await self._producer.partitions_for(topic))

    async def send(self, topic: str, messages: Iterable[tuple[int, bytes]], **options: Any) -> list[int]:
        """Send (partition, value) pairs in order, wait until all are stored, and return their offsets."""
        sent = [await self._producer.send(topic, value, partition=to, **options) for to, value in messages]
        return [stored.offset for stored in await asyncio.gather(*sent)]

    async def refuse(self, message: bytes, reason: str, sent_at: float) -> None:
        """A dead letter keeps its message's time, so that its text expires no later."""
        log.warning("Refused a message, %s", reason)
        headers = [("reason", reason.encode(errors="replace"))]
        await self.send(
            self.dead_letters, [(0, message[:MAX_BYTES])], headers=headers, timestamp_ms=int(sent_at * 1000)
        )

    async def ends(self, topic: str, partitions: Iterable[int]) -> dict[int, int]:
        found = await self._observer.end_offsets([TopicPartition(topic, partition) for partition in partitions])
        return {where.partition: offset for where, offset in found.items()}

    async def read(
        self, topic: str, partition: int, start: int = 0, stop: int | None = None
    ) -> AsyncIterator[ConsumerRecord]:
        """The stored messages from `start` to before `stop`, or to the present end, outside any consumer group."""
        where = TopicPartition(topic, partition)
        async with AIOKafkaConsumer(**self.connection, auto_offset_reset="earliest", fetch_max_wait_ms=50) as consumer:
            consumer.assign([where])
            end = (await consumer.end_offsets([where]))[where]
            end = end if stop is None else min(end, stop)
            consumer.seek(where, max(start, (await consumer.beginning_offsets([where]))[where]))
            while await consumer.position(where) < end:
                for record in (await consumer.getmany(timeout_ms=1000)).get(where, []):
                    if record.offset < end:
                        yield record


@asynccontextmanager
async def connect(config: Config) -> AsyncIterator[Broker]:
    try:
        async with AsyncExitStack() as stack:
            broker = Broker(config)
            await broker.start(stack)
            yield broker
    except KafkaError as error:
        hint = "; check the address, and the kafka_ settings for TLS and SASL" * isinstance(error, KafkaConnectionError)
        raise ValuescopeError(f"cannot use Kafka at {config.broker}: {error}{hint}") from error


async def _briefly(stop: Callable[[], Awaitable[None]]) -> None:
    """A client that has lost its broker would wait for ever to flush."""
    with suppress(TimeoutError):
        await asyncio.wait_for(stop(), 3)


def _connection(config: Config) -> dict[str, Any]:
    context = None
    if config.kafka_tls:
        try:
            context = ssl.create_default_context(cafile=config.kafka_ca_file)
            if config.kafka_certificate_file:
                context.load_cert_chain(config.kafka_certificate_file)
        except OSError as error:
            raise ValuescopeError(f"cannot load kafka_ca_file or kafka_certificate_file: {error}") from error
    return {
        "bootstrap_servers": config.broker,
        "security_protocol": "SASL_" * bool(config.kafka_username) + ("SSL" if context else "PLAINTEXT"),
        "ssl_context": context,
        "sasl_mechanism": config.kafka_sasl_mechanism,
        "sasl_plain_username": config.kafka_username,
        "sasl_plain_password": config.kafka_password,
    }
