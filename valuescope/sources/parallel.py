"""Threads for work that leaves the interpreter free: polars, decompression and the encoder."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

T = TypeVar("T")
U = TypeVar("U")
MOST_THREADS = 6


def mapped(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map`, with a few items in hand at a time."""
    threads = min(pl.thread_pool_size(), MOST_THREADS)
    running: deque[Future[U]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Make each item while the one before it is being used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
