"""The threads and comments behind a change."""

import numpy as np

from valuescope.norms.alerts.incident import Change, Comment, Evidence, Thread
from valuescope.norms.day import Day

THREADS, COMMENTS = 3, 5


def gather(changes: list[Change], sample_size: int, day: Day, rows: np.ndarray, push: np.ndarray) -> Evidence:
    """`push` says how far each of the day's `rows` moves the statistic in the direction of the change."""
    _, first, thread = np.unique(day.thread[rows], return_index=True, return_inverse=True)
    by_thread = np.where(day.threaded[rows[first]], np.bincount(thread, push), 0)
    threads = day.comments[rows[first[_strongest(by_thread, THREADS)]]].select("thread", "title")
    comments = day.comments[rows[_strongest(push, COMMENTS)]].select("id", "thread")
    return Evidence(changes, sample_size, [Thread(*r) for r in threads.rows()], [Comment(*r) for r in comments.rows()])


def largest_threads(day: Day, rows: np.ndarray, most: int) -> np.ndarray:
    threads, sizes = np.unique(day.thread[rows[day.threaded[rows]]], return_counts=True)
    return threads[_strongest(sizes, most)]


def _strongest(values: np.ndarray, most: int) -> np.ndarray:
    order = np.argsort(-values, kind="stable")[:most]
    return order[values[order] > 0]
