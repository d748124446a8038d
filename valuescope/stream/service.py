"""What `worker`, `watch` and a live `ingest` share: their metrics, their endpoints and how they stop."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from prometheus_client import CollectorRegistry, Counter, Histogram, Info, ProcessCollector, generate_latest

from valuescope.config import Config
from valuescope.schema import Events
from valuescope.stream import courier, delivery, server, site, wire
from valuescope.stream.board import Board

if TYPE_CHECKING:
    from valuescope.models.scorer import Scorer

log = logging.getLogger(__name__)
Check = Callable[[], str | None]  # says what is wrong, if anything


def new_registry() -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    return registry


def probes(healthy: Check, ready: Check) -> dict[str, server.Route]:
    def answer(*checks: Check) -> bytes:
        for check in checks:
            if problem := check():
                raise server.Refusal(503, problem)
        return b"ok\n"

    return {
        "/healthz": (server.TEXT, lambda: answer(healthy)),
        "/readyz": (server.TEXT, lambda: answer(healthy, ready)),
    }


async def until_stopped(*jobs: Coroutine[Any, Any, None]) -> None:
    """Run until SIGINT or SIGTERM, or until one job ends or fails."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    tasks: list[asyncio.Task[Any]] = [*map(asyncio.create_task, jobs), asyncio.create_task(stop.wait())]
    done, pending = await asyncio.wait(tasks, return_when="FIRST_COMPLETED")
    for task in pending:
        task.cancel()
    await asyncio.wait(pending, timeout=5)
    for task in done:
        task.result()


class Service:
    """A Scorer and a Board, with the page, the metrics and the delivery of alerts."""

    def __init__(self, scorer: "Scorer", config: Config, lanes: int) -> None:
        self.scorer, self.config = scorer, config
        self.registry = registry = new_registry()
        self.board = Board(scorer.bundle.dimensions, lanes, config.false_alerts_per_year, registry)
        about = {"bundle": scorer.bundle.id, "device": scorer.device.split()[0]}
        Info("valuescope_worker", "The bundle and the device.", registry=registry).info(about)
        self.refused = Counter("valuescope_worker_refused", "Messages that could not be taken.", registry=registry)
        self._scored = Counter("valuescope_worker_scored", "Comments that this process scored.", registry=registry)
        sizes = [1, 4, 16, 64, 256]
        self._sizes = Histogram(
            "valuescope_worker_batch_comments", "Comments scored at once.", buckets=sizes, registry=registry
        )
        self._address = ""

    def score(self, events: Events, lane: int, offset: int, sent_at: float) -> wire.Scored:
        comments, readings = events.tables()
        if count := comments["skip"].null_count():
            self._scored.inc(count)
            self._sizes.observe(count)
        rest = events.clocks, events.notes, events.acceptances
        scored = self.scorer.score(comments)
        if count:
            self.board.quote(scored.with_columns(comments["text"]), sent_at)
        return wire.Scored(1, lane, offset, sent_at, scored, readings, *rest)

    @contextmanager
    def serving(self, healthy: Check, ready: Check) -> Iterator[None]:
        routes: dict[str, server.Route | server.Guarded] = {
            **probes(healthy, ready),
            **site.routes(self.scorer, self.board.overview, self.board.detail),
            "/metrics": (server.METRICS, lambda: self.board.exposition(generate_latest(self.registry))),
        }
        with ExitStack() as stack:
            config = self.config
            self._address = stack.enter_context(server.serving(config.host, config.port, routes, config.public_url))
            stack.enter_context(self.board.refreshing())
            log.info("Page: %s/  Metrics: %s/metrics", self._address, self._address)
            yield

    async def deliver(self, save: Callable[[int], Awaitable[None]]) -> None:
        """`save` stores a partition's state, so that what has been told is not told again after a restart."""
        if channel := delivery.open_channel(self.config, self.config.public_url or f"{self._address}/"):
            await courier.deliver(self.board, channel, save, self.registry)
        log.info("Alerts go only to the page and the metrics: set alertmanager_url or notify_url to be told")
        await asyncio.Event().wait()
