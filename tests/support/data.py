"""Made-up comments."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from valuescope.events import CONTEXT, DAY, SKETCH, Clock, Dimension
from valuescope.norms.monitor import Monitor
from valuescope.sources import simulated

SHARED = Path(__file__).parents[3] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared, with the real data, is not here")
START = 19_000 * DAY  # Saturday 2022-01-08
DIMENSIONS = [
    Dimension("politeness", ("rude", "polite"), ("ruder", "more polite"), ("p0", "p1", "p2", "p3", "p4")),
    Dimension("humor", ("serious", "humorous"), ("more serious", "more humorous"), ("h0", "h1", "h2", "h3", "h4")),
]


def record(number=0, **fields):
    base = {"id": f"c{number}", "subreddit": "Kites", "author": "flyer", "body": f"Kite {number} flew well."}
    return base | {"score": 3, "created_utc": START + number, "link_id": "t3_p1", "parent_id": "t3_p1"} | fields


def write(path, records):
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def simulated_dump(folder, days):
    """The demo's first days as a comments file and a submissions file."""
    table, _ = next(simulated.play(START + simulated.DAYS * DAY, days))
    table = table.with_columns(thread=pl.col("community") + "thread" + pl.col("thread"))
    table.select(
        "id",
        "created_utc",
        subreddit="community",
        body=pl.col("text").fill_null("[removed]"),
        score="votes",
        link_id="thread",
        parent_id="thread",
    ).write_ndjson(folder / "comments.ndjson")
    posts = table.select("title", id="thread", created_utc="post_created_utc").unique(maintain_order=True)
    posts.write_ndjson(folder / "submissions.ndjson")
    return [folder / "comments.ndjson", folder / "submissions.ndjson"]


def scored(days, per_day=300, seed=0, taste=0.0, threads_a_day=20, thread_effect=0.0):
    """Scored comments of one community whose log votes rise by `taste` from serious to humorous."""
    random = np.random.default_rng(seed)
    size = days * per_day
    time = np.sort(START + random.integers(days * DAY, size=size))
    thread = (time - START) // DAY * threads_a_day + random.integers(threads_a_day, size=size)
    politeness, humor = random.random((2, size), np.float32)
    shared = random.normal(0, thread_effect, days * threads_a_day)[thread]
    level = 1.8 + taste * (humor - 0.5) + shared + random.normal(0, 0.8, size)
    table = pl.DataFrame(schema=CONTEXT).clear(size)
    return table.with_columns(
        id=pl.Series([f"c{i}" for i in range(size)]),
        community=pl.lit("Kites"),
        created_utc=time,
        thread=pl.Series([f"p{number}" for number in thread]),
        votes=np.round(np.sign(level) * np.expm1(np.abs(level))).astype(np.int64),
        politeness=politeness,
        humor=humor,
        preference=(level - 1.8).astype(np.float32),
        english=True,
        sketch=np.zeros((size, SKETCH), np.int8),
    )


def monitored(comments, end=None, final=True, record=None):
    monitor = Monitor(DIMENSIONS)
    monitor.add(comments)
    monitor.advance(Clock("Kites", end or comments["created_utc"].max() + 1, final), record)
    return monitor.community("Kites")
