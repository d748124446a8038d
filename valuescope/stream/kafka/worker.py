"""The worker: both stages as Faust agents, and `/metrics`."""

import asyncio
import logging
import signal
import tempfile
from typing import Any

import faust
from aiokafka.errors import KafkaError
from mode import CrashingSupervisor
from prometheus_client import CollectorRegistry, Info, ProcessCollector

from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.models.scorer import Scorer
from valuescope.report import page
from valuescope.stream import delivery, inputs, metrics, server
from valuescope.stream.kafka import courier
from valuescope.stream.kafka import topics as kafka_topics
from valuescope.stream.kafka.broker import Broker, Settings, connect
from valuescope.stream.kafka.monitoring import Monitoring
from valuescope.stream.kafka.scoring import Scoring
from valuescope.stream.kafka.stage import Stage

log = logging.getLogger(__name__)
TEND_EVERY = 1  # seconds
SHUTDOWN_LIMIT = 20


def run(settings: Settings, options: inputs.Options, host: str, port: int) -> None:
    """Work until SIGINT or SIGTERM."""
    asyncio.run(_run(settings, inputs.open_scorer(options), options.config, host, port))


async def _run(settings: Settings, scorer: Scorer, config: Config, host: str, port: int) -> None:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    about = {"bundle": scorer.bundle.id, "device": scorer.device.split()[0]}
    Info("valuescope_worker", "The worker's bundle and device.", registry=registry).info(about)
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with connect(settings) as broker:
        topics = await kafka_topics.declare(broker, scorer.bundle.id)
        monitoring = Monitoring(broker, topics, scorer.bundle.dimensions, config.false_alerts_per_year, registry)
        stages = [Scoring(broker, topics, scorer, registry), monitoring]
        registry.register(metrics.NormsCollector(monitoring.samples))

        def report() -> bytes:
            return page.render(page.data(scorer.bundle.dimensions, monitoring.views(""), scorer.bundle.id))

        routes = {"/metrics": server.metrics_route(registry), "/": (server.HTML, report)}
        with server.serving(host, port, routes) as address, tempfile.TemporaryDirectory() as unused:
            channel = delivery.open_channel(config, config.public_url or f"{address}/")
            log.info("Reading %s. Page: %s/  Metrics: %s/metrics", topics.events, address, address)
            app = _app(settings, topics.group, stages, unused)
            work: list[asyncio.Task[Any]] = [
                asyncio.create_task(_serve(app)),
                *(asyncio.create_task(_tend(broker, topics.group, stage)) for stage in stages),
            ]
            if channel:
                work.append(asyncio.create_task(courier.deliver(monitoring, channel, registry)))
            else:
                log.info("Alerts go only to the page and the metrics: set alertmanager_url or notify_url to be told")
            done, _ = await asyncio.wait([*work, asyncio.create_task(stop.wait())], return_when="FIRST_COMPLETED")
            for task in work:
                task.cancel()
            async with asyncio.timeout(SHUTDOWN_LIMIT):
                for stage in stages if stop.is_set() else ():
                    await stage.checkpoint()
                await app.stop()
            for task in done:
                task.result()


def _app(settings: Settings, group: str, stages: list[Stage], folder: str) -> faust.App:
    app = faust.App(
        group,
        broker=[f"kafka://{address}" for address in settings.servers.split(",")],
        datadir=folder,
        web_enabled=False,
        key_serializer="raw",
        value_serializer="raw",
        agent_supervisor=CrashingSupervisor,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,  # selects the plain round-robin assignor
        # A message can take half a second to score, so few are fetched ahead.
        stream_buffer_maxsize=8,
        broker_max_poll_records=8,
        consumer_max_fetch_size=128 * 1024,
        stream_wait_empty=False,
        stream_recovery_delay=0,
        broker_commit_interval=1,
        broker_heartbeat_interval=1,
        broker_session_timeout=10,
    )
    for stage in stages:
        app.agent(app.topic(stage.topic), name=type(stage).__name__)(_agent(stage))

    @app.on_partitions_assigned.connect
    async def assigned(_: faust.App, partitions: set[Any], **__: Any) -> None:
        for stage in stages:
            stage.owned = {each.partition for each in partitions if each.topic == stage.topic}
        log.info("Scoring partitions %s", sorted(stages[0].owned))

    return app


def _agent(stage: Stage) -> Any:
    async def agent(stream: Any) -> None:
        # Of Faust's ways to iterate, only this one neither loses a failed message nor stalls on a malformed one.
        stream = stream.noack()
        async for event in stream.events():
            await stage.deliver(event.message.partition, event.message.offset, event.message.value)
            await stream.ack(event)

    return agent


async def _serve(app: faust.App) -> None:
    await app.start()
    await app.wait_until_stopped()
    raise ValuescopeError(f"the worker failed: {app.crash_reason!r}; started again, it resumes where it was")


async def _tend(broker: Broker, group: str, stage: Stage) -> None:
    while True:
        await asyncio.sleep(TEND_EVERY)
        try:
            offsets = await broker.admin.list_consumer_group_offsets(group) if stage.owned else {}
            await stage.measure_lag()
            await stage.tend({where: found.offset for where, found in offsets.items()})
        except KafkaError as error:
            log.warning("Kafka did not answer (%s); trying again", error)
