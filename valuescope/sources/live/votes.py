"""The second look at each comment, a day later, for its votes or its removal."""

import sqlite3
import zlib

import polars as pl
from prometheus_client import CollectorRegistry, Counter, Gauge

from valuescope import schema
from valuescope.config import Config
from valuescope.sources import reddit
from valuescope.sources.live.client import PAGE, Client
from valuescope.sources.live.feed import Batch

BUDGET = 1 / 3  # of the requests


class VoteReader:
    """Works through the table `waiting`, oldest first."""

    def __init__(
        self, client: Client, config: Config, database: sqlite3.Connection, registry: CollectorRegistry
    ) -> None:
        self._client, self._database = client, database
        self._allowed = int(config.reddit_requests_per_minute * BUDGET) * PAGE
        name = "valuescope_source_vote"
        self._votes = Counter(
            f"{name}s", "Day-old comments: read, sampled_out or missing.", ["outcome"], registry=registry
        )
        self._backlog = Gauge(f"{name}_backlog", "Comments that are due for their votes to be read.", registry=registry)
        self._share = Gauge(f"{name}_share", "The share of the latest due comments that was read.", registry=registry)
        self._share.set(1)

    def read(self, before: float) -> Batch | None:
        """Whole minutes of comments at a time. Of a minute with more than its share of requests, an even sample."""
        due = int(before) // 60 * 60
        (backlog,) = self._database.execute("SELECT count(*) FROM waiting WHERE created < ?", (due,)).fetchone()
        self._backlog.set(backlog)
        if not backlog:
            return None
        if backlog > self._allowed:
            nth = "SELECT created FROM waiting ORDER BY created LIMIT 1 OFFSET ?"
            first, last = (
                self._database.execute(nth, (place,)).fetchone()[0] // 60 * 60 for place in (0, self._allowed)
            )
            due = max(last, first + 60)
        wanted = self._database.execute("SELECT id FROM waiting WHERE created < ? AND wanted", (due,)).fetchall()
        sample = sorted((id_ for (id_,) in wanted), key=lambda id_: zlib.crc32(id_.encode()))[: self._allowed]
        found = reddit.from_api(self._client.things([f"t1_{id_}" for id_ in sample]))
        gone = pl.when(pl.col("skip").is_in(["deleted", "removed"])).then("skip")
        rows = found.select("id", "community", "created_utc", pl.when(gone.is_null()).then("votes"), gone).rows()
        outcomes = {"read": len(rows), "missing": len(sample) - len(rows), "sampled_out": len(wanted) - len(sample)}
        for outcome, count in outcomes.items():
            self._votes.labels(outcome).inc(max(count, 0))
        self._share.set(len(sample) / len(wanted) if wanted else 1)
        events = schema.Events(1, readings=[schema.Reading(*row) for row in rows])
        return Batch(events, [("DELETE FROM waiting WHERE created < ?", [(due,)])])
