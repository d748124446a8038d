"""Opening a live feed, and stepping through it on a thread."""

import asyncio
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from prometheus_client import CollectorRegistry, Gauge

from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.sources.live.feed import Feed

STANDARD_INPUT = "-"
STALLED_AFTER = 900  # seconds; Reddit can make a client wait for ten minutes
T = TypeVar("T")


def open_feed(names: Sequence[str], config: Config, database: sqlite3.Connection, registry: CollectorRegistry) -> Feed:
    if list(names) == [STANDARD_INPUT]:
        from valuescope.sources.live.lines import Lines

        # A reader of its own, because the interpreter cannot exit while a thread waits on sys.stdin's lock.
        return Lines(open(sys.stdin.fileno(), "rb", closefd=False))
    if STANDARD_INPUT in names:
        raise ValuescopeError("give either subreddits or - for standard input")
    from valuescope.sources.live.subreddits import Subreddits

    return Subreddits(names, config, database, registry)


async def abandonable(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but shutdown does not wait for it: a poll can sleep for minutes."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class Pulse:
    """When the feed's last batch was stored."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._last, self.started, self.problem = time.time(), False, ""
        name, text = "valuescope_source_step_timestamp_seconds", "When the feed last finished a step."
        Gauge(name, text, registry=registry).set_function(lambda: self._last)

    def beat(self) -> None:
        self._last, self.started, self.problem = time.time(), True, ""

    def healthy(self) -> str | None:
        return self.problem or ("the feed has stalled" if time.time() - self._last > STALLED_AFTER else None)

    def ready(self) -> str | None:
        return None if self.started else "starting"
