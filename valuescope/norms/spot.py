"""The spot that a comment was posted in, which decides how many people saw it."""

import numpy as np

from valuescope.events import DAY, HOUR
from valuescope.norms.day import Day

MAX_DEPTH = 8
COLUMNS = 17
AUDIENCE = -1  # the last column: the log of the community's comments in the past 24 hours
_LOOK_BACK = np.array([[DAY], [HOUR]])


def describe(day: Day, yesterday: Day | None) -> np.ndarray:
    """One row per comment, from that comment and earlier ones alone. The first column is 1."""
    days = [yesterday, day] if yesterday else [day]
    time, thread = np.concatenate([d.time for d in days]), np.concatenate([d.thread for d in days])
    # Threads laid end to end on one time line, far enough apart that no look back reaches into another.
    lined_up = thread * 4 * DAY + (time - day.start)
    order = lined_up.argsort()
    own, lined_up = order >= len(time) - len(day), lined_up[order]
    place, busy = counts = np.empty((2, len(day)))
    counts[:, order[own] - (len(time) - len(day))] = _log_counts(lined_up, lined_up[own])
    counts *= day.threaded

    delay = day.time - day.column("post_created_utc")
    has_post = ~np.isnan(delay)
    delay = np.where(has_post, np.log1p(delay.clip(0, 30 * DAY)) - np.log(4 * HOUR), 0)
    top_level = day.array("top level")
    depth = np.log1p(_depth(days, time)[len(time) - len(day) :])
    hour = 2 * np.pi / DAY * (day.time - day.start)
    sin, cos = np.sin(hour), np.cos(hour)
    return np.array(
        [
            *(np.ones(len(day)), has_post, delay, delay**2),
            *(day.threaded, place, place**2, busy, top_level, top_level * place, depth),
            *(sin, cos, 2 * sin * cos, cos**2 - sin**2),
            *_log_counts(time, day.time)[::-1],
        ]
    ).T


def _log_counts(times: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Of the `times` in the day and in the hour before each of `at`. Both are sorted."""
    return np.log1p(times.searchsorted(at) - times.searchsorted(at - _LOOK_BACK))


def _depth(days: list[Day], time: np.ndarray) -> np.ndarray:
    """How many of each comment's ancestors are among these days' comments."""
    ids, parents = (np.concatenate([day.array(name) for day in days]) for name in ("id hash", "parent hash"))
    by_id, by_parent, parent = ids.argsort(), parents.argsort(), np.empty(len(ids), np.int64)
    parent[by_parent] = by_id.take(ids[by_id].searchsorted(parents[by_parent]), mode="clip")
    found = (ids[parent] == parents) & (time[parent] < time)
    depth = found.astype(np.int8)
    for _ in range(MAX_DEPTH - 1):
        depth = (depth.take(parent) + 1) * found
    return depth.astype(np.float64)
