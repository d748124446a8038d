"""The spot that a comment was posted in, which decides how many people saw it."""

import numpy as np
import polars as pl

from valuescope.events import DAY, HOUR
from valuescope.norms.day import Day

MAX_DEPTH = 8
COLUMNS = 17
AUDIENCE = -1  # the last column: the log of the community's comments in the past 24 hours


def describe(day: Day, yesterday: Day | None) -> np.ndarray:
    """One row per comment, from that comment and earlier ones alone. The first column is 1."""
    days = [yesterday, day] if yesterday else [day]
    time, thread = np.concatenate([d.time for d in days]), np.concatenate([d.thread for d in days])
    # Threads laid end to end on one time line, far enough apart that no look back reaches into another.
    lined_up = thread * 4 * DAY + (time - day.start)
    own, lined_up = lined_up[len(time) - len(day) :], np.sort(lined_up)
    place, busy = (_log_count(lined_up, own, span) * day.threaded for span in (DAY, HOUR))

    delay = day.time - day.column("post_created_utc")
    has_post = ~np.isnan(delay)
    delay = np.where(has_post, np.log1p(np.clip(delay, 0, 30 * DAY)) - np.log(4 * HOUR), 0)
    top_level = (day.comments["parent"] == day.comments["thread"]).fill_null(False).to_numpy()
    depth = np.log1p(_depth(days)[len(time) - len(day) :])
    hour = 2 * np.pi * (day.time - day.start) / DAY
    return np.column_stack(
        [
            *(np.ones(len(day)), has_post, delay, delay**2),
            *(day.threaded, place, place**2, busy, top_level, top_level * place, depth),
            *(np.sin(hour), np.cos(hour), np.sin(2 * hour), np.cos(2 * hour)),
            *(_log_count(time, day.time, HOUR), _log_count(time, day.time, DAY)),
        ]
    )


def _log_count(times: np.ndarray, at: np.ndarray, span: int) -> np.ndarray:
    return np.log1p(np.searchsorted(times, at) - np.searchsorted(times, at - span))


def _depth(days: list[Day]) -> np.ndarray:
    """How many of each comment's ancestors are among these days' comments."""
    links = pl.concat([day.comments.select(pl.col("id", "parent").hash()) for day in days])
    ids, parents = links["id"].to_numpy(), links["parent"].to_numpy()
    order = np.argsort(ids)
    parent = order[np.searchsorted(ids, parents, sorter=order) % max(len(ids), 1)]
    time = np.concatenate([day.time for day in days])
    found = (ids[parent] == parents) & (time[parent] < time)
    depth = np.zeros(len(ids))
    for _ in range(MAX_DEPTH):
        depth = np.where(found, depth[parent] + 1, 0)
    return depth
