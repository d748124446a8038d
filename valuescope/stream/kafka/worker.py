"""The worker: both stages as Faust agents."""

import asyncio
import logging
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import faust
from aiokafka.errors import KafkaError
from mode import CrashingSupervisor

from valuescope.config import Config
from valuescope.models.scorer import Scorer
from valuescope.stream import inputs
from valuescope.stream.kafka import topics as kafka_topics
from valuescope.stream.kafka.broker import Broker, connect
from valuescope.stream.kafka.monitoring import Monitoring
from valuescope.stream.kafka.scoring import Scoring
from valuescope.stream.kafka.stage import Message, Stage
from valuescope.stream.service import Service, until_stopped

log = logging.getLogger(__name__)
TEND_EVERY, RETRY_AFTER, STOP_LIMIT, SHUTDOWN_LIMIT = 1, 2, 4, 25  # seconds


def run(options: inputs.Options) -> None:
    """Work until SIGINT or SIGTERM."""
    asyncio.run(_run(inputs.open_scorer(options), options.config))


async def _run(scorer: Scorer, config: Config) -> None:
    async with connect(config) as broker:
        topics = await kafka_topics.declare(broker, scorer.bundle.id)
        service = Service(scorer, config, topics.partitions)
        scoring, monitoring = stages = Scoring(broker, topics, service), Monitoring(broker, topics, service)
        checks = (lambda: scoring.healthy() or monitoring.healthy()), (lambda: scoring.ready() or monitoring.ready())
        with service.serving(*checks), tempfile.TemporaryDirectory() as unused:
            failures: asyncio.Queue[Exception] = asyncio.Queue()  # of our own code, which starting again cannot mend
            agents = _serve(lambda: _app(broker, topics.group, list(stages), failures, unused))
            deliver = service.deliver(lambda partition: _patiently(lambda: monitoring.checkpoint(partition)))
            try:
                await until_stopped(agents, _raise(failures), deliver, *map(_tend, stages))
            finally:
                with suppress(TimeoutError, KafkaError):  # a checkpoint only saves the next owner some time
                    async with asyncio.timeout(SHUTDOWN_LIMIT):
                        for stage in stages:
                            await stage.checkpoint()


def _app(broker: Broker, group: str, stages: list[Stage], failures: asyncio.Queue[Exception], folder: str) -> faust.App:
    app = faust.App(
        group,
        broker=[f"kafka://{address}" for address in broker.config.broker.split(",")],
        broker_credentials=_credentials(broker.connection),
        datadir=folder,
        web_enabled=False,
        key_serializer="raw",
        value_serializer="raw",
        agent_supervisor=CrashingSupervisor,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,  # selects the plain round-robin assignor
        # Faust pauses a partition for up to a second when this buffer fills, so it also caps messages a second.
        stream_buffer_maxsize=1024,
        broker_max_poll_records=256,
        consumer_max_fetch_size=128 * 1024,
        stream_wait_empty=False,
        stream_recovery_delay=0,
        broker_commit_interval=1,
        broker_heartbeat_interval=1,
        broker_session_timeout=8,
    )
    for stage in stages:
        app.agent(app.topic(stage.topic), name=type(stage).__name__)(_agent(stage, failures))

    @app.on_partitions_assigned.connect
    async def assigned(_: faust.App, partitions: set[Any], **__: Any) -> None:
        for stage in stages:
            stage.owned = {each.partition for each in partitions if each.topic == stage.topic}
        log.info("Scoring partitions %s", sorted(stages[0].owned or ()))

    return app


def _credentials(connection: dict[str, Any]) -> Any:
    if username := connection["sasl_plain_username"]:
        return faust.SASLCredentials(
            username=username,
            password=connection["sasl_plain_password"],
            mechanism=connection["sasl_mechanism"],
            ssl_context=connection["ssl_context"],
        )
    return connection["ssl_context"] and faust.SSLCredentials(connection["ssl_context"])


def _agent(stage: Stage, failures: asyncio.Queue[Exception]) -> Any:
    async def agent(stream: Any) -> None:
        # Of Faust's ways to iterate, only this one neither loses a failed message nor stalls on a malformed one.
        stream = stream.noack()
        async for event in stream.events():
            got = event.message
            message = Message(got.partition, got.offset, got.timestamp, got.value or b"")
            try:
                await _patiently(partial(stage.deliver, message))
            except Exception as error:
                failures.put_nowait(error)
                raise
            await stream.ack(event)

    return agent


async def _serve(make: Callable[[], faust.App]) -> None:
    """Faust's consumer can crash in a broker's outage. The stages hold all the state, so a new app takes over."""
    while True:
        app = make()
        try:
            with suppress(KafkaError, ConnectionError):
                await app.start()
                await app.wait_until_stopped()
        finally:
            with suppress(Exception):  # a crashed app fails to stop in many ways
                await asyncio.wait_for(app.stop(), STOP_LIMIT)
        log.warning("Faust stopped (%r); starting it again", app.crash_reason)
        await asyncio.sleep(RETRY_AFTER)


async def _raise(failures: asyncio.Queue[Exception]) -> None:
    raise await failures.get()


async def _tend(stage: Stage) -> None:
    while True:
        await asyncio.sleep(TEND_EVERY)
        await _patiently(stage.tend)


async def _patiently(step: Callable[[], Awaitable[None]]) -> None:
    """Every step of a stage can be repeated, so an outage is waited out."""
    while True:
        try:
            return await step()
        except (KafkaError, TimeoutError, ConnectionError) as error:
            log.warning("Kafka did not answer (%r); trying again", error)
            await asyncio.sleep(RETRY_AFTER)
