"""Following subreddits: new comments now, and each one's votes a day later.

All state is in SQLite and changes only through a `Batch`, so a poll that fails or is lost is simply made again.
No text but post titles is stored.
"""

import logging
import re
import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import polars as pl
from prometheus_client import CollectorRegistry, Counter, Gauge

from valuescope import schema
from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.events import DAY, HOUR, MAX_TITLE, VOTE_DELAY, Clock
from valuescope.sources import reddit
from valuescope.sources.live import paging
from valuescope.sources.live.client import Busy, Client, Closed
from valuescope.sources.live.feed import LATENESS, Batch
from valuescope.sources.live.votes import VoteReader

log = logging.getLogger(__name__)
TOGETHER = 25  # subreddits in one listing
CHECK_EVERY = 6 * HOUR  # each is also read alone, since a shared listing leaves out a closed one without a sign
APPROVED_WITHIN = HOUR  # how much older than the last poll a comment may be and still be taken as new
LONGEST_PAUSE = 60
TABLES = """
CREATE TABLE IF NOT EXISTS subreddits (name TEXT PRIMARY KEY, spelling TEXT, polled REAL, checked REAL, open INTEGER);
CREATE TABLE IF NOT EXISTS waiting (id TEXT PRIMARY KEY, community TEXT, created INTEGER, wanted INTEGER);
CREATE INDEX IF NOT EXISTS waiting_by_time ON waiting (created);
CREATE INDEX IF NOT EXISTS waiting_by_community ON waiting (community COLLATE NOCASE, created);
CREATE TABLE IF NOT EXISTS posts (id TEXT PRIMARY KEY, title TEXT, created INTEGER, fetched INTEGER);
CREATE INDEX IF NOT EXISTS posts_by_age ON posts (fetched);
"""


class Subreddit(msgspec.Struct):
    name: str  # in lower case
    spelling: str | None = None  # Reddit's, once a comment has shown it
    polled: float = 0  # everything listed before this time has been read
    checked: float = 0
    open: bool = False


class Subreddits:
    def __init__(
        self,
        names: Sequence[str],
        config: Config,
        database: sqlite3.Connection,
        registry: CollectorRegistry,
        now: Callable[[], float] = time.time,
    ) -> None:
        self._names = sorted({re.sub("^/?r/", "", name).strip("/").lower() for name in names})
        for name in self._names:
            if not re.fullmatch(r"\w{2,21}", name, re.ASCII) or name in ("all", "popular"):
                raise ValuescopeError(f"{name!r} is not the name of a subreddit")
        self._client, self._config, self._database, self._now = Client(config), config, database, now
        self._started, self._failures, self._resume_at, self._votes_next = now(), 0, 0.0, False
        database.executescript(TABLES)

        def metric(kind: type, name: str, text: str, *labels: str) -> Any:
            return kind(f"valuescope_source_{name}", text, labels, registry=registry)

        self._open = metric(Gauge, "open", "0 for a subreddit that cannot be read.", "community")
        self._gaps = metric(Counter, "gaps", "Times that comments were missed for good.", "community")
        self._errors = metric(Counter, "errors", "Requests that had to be made again.")
        self._votes = VoteReader(self._client, config, database, registry)

    def poll(self) -> Batch:
        """One round of one listing, or of votes; they take turns."""
        steps = [self._read_comments, self._read_votes]
        self._votes_next = not self._votes_next
        if self._now() >= self._resume_at:
            try:
                for step in steps[::-1] if self._votes_next else steps:
                    if batch := step():
                        self._failures = 0
                        return batch
            except Busy as error:
                pause = max(error.wait, min(self._config.reddit_poll_seconds * 2**self._failures, LONGEST_PAUSE))
                self._failures, self._resume_at = min(self._failures + 1, 20), self._now() + pause
                self._errors.inc()
                log.warning("Reddit did not answer (%s); trying again in %.0f s", error, pause)
        time.sleep(min(self._config.reddit_poll_seconds, 1))
        return Batch()

    def _known(self) -> list[Subreddit]:
        rows = {row[0]: Subreddit(*row) for row in self._database.execute("SELECT * FROM subreddits")}
        return [rows.get(name) or Subreddit(name) for name in self._names]

    def _read_votes(self) -> Batch | None:
        """`waiting` is also the record of what has been seen, so a comment stays while a poll could list it as new."""
        floors = (each.polled - APPROVED_WITHIN for each in self._known() if each.open)
        return self._votes.read(min([self._now() - VOTE_DELAY, *floors]))

    def _read_comments(self) -> Batch | None:
        known, now = self._known(), self._now()
        unchecked = [each for each in known if each.checked < max(self._started, now - CHECK_EVERY)]
        if not unchecked and not any(each.open for each in known) and now < self._started + CHECK_EVERY:
            raise ValuescopeError("none of the subreddits can be read")
        readable = sorted(
            (each for each in known if each.open and each.checked >= self._started), key=lambda s: s.polled
        )
        due = [each for each in readable if each.polled <= now - self._config.reddit_poll_seconds][:TOGETHER]
        # Checks come first, unless they have kept the others waiting for long.
        if unchecked and not (due and due[0].polled < now - 5 * LATENESS):
            return self._read(unchecked[:1])
        return self._read(due) if due else None

    def _read(self, group: list[Subreddit]) -> Batch:
        now, alone = self._now(), len(group) == 1
        since = min(each.polled for each in group) - LATENESS
        try:
            listed, complete = paging.newer_than(self._client, [each.name for each in group], since)
        except Closed as error:
            if alone:
                log.warning("r/%s %s. It is left out, and tried again every six hours", group[0].name, error)
                self._open.labels(group[0].name).set(0)
                return _saved([msgspec.structs.replace(group[0], checked=now, open=False)])
            listed, complete = [], False
        if not complete and not alone:  # a listing of its own reaches further back
            return _saved([msgspec.structs.replace(each, checked=0) for each in group])

        floors = {each.name: each.polled - APPROVED_WITHIN for each in group}
        comments = self._new_comments(
            [c for c in listed if c["created_utc"] >= floors.get(c["subreddit"].lower(), now)]
        )
        batch = self._with_posts(comments, now)
        if not complete and group[0].polled:
            log.warning("r/%s: some comments since the last poll are too far back to be listed", group[0].name)
            self._gaps.labels(group[0].name).inc()
        spellings = {comment["subreddit"].lower(): comment["subreddit"] for comment in listed}
        for each in group:
            each.spelling, each.polled, each.open = spellings.get(each.name, each.spelling), now, True
            each.checked = now if alone else each.checked
            self._open.labels(each.name).set(1)
            self._gaps.labels(each.name)
            if each.spelling:
                batch.events.clocks.append(self._clock(each.spelling, now, batch.events.comments))
        waiting = [(c.id, c.community, c.created_utc, c.skip is None) for c in batch.events.comments]
        batch.changes += [("INSERT OR IGNORE INTO waiting VALUES (?, ?, ?, ?)", waiting), *_saved(group).changes]
        return batch

    def _new_comments(self, listed: list[dict]) -> pl.DataFrame:
        seen = "SELECT 1 FROM waiting WHERE id = ?"
        return reddit.from_api([c for c in listed if not self._database.execute(seen, (c["id"],)).fetchone()])

    def _with_posts(self, comments: pl.DataFrame, now: float) -> Batch:
        find = "SELECT title, created FROM posts WHERE id = ?"
        posts = {
            id_: self._database.execute(find, (id_,)).fetchone() for id_ in comments["thread"].drop_nulls().unique()
        }
        fetched: dict[str | None, tuple] = {id_: (None, None) for id_, post in posts.items() if not post}
        for post in self._client.things([f"t3_{id_}" for id_ in fetched]):
            fetched[post["id"]] = post["title"].encode(errors="replace").decode(), int(post["created_utc"])
        rows = schema.comments_of(comments)
        for comment in rows:
            title, comment.post_created_utc = fetched.get(comment.thread) or posts.get(comment.thread) or (None, None)
            comment.title = (title or comment.title or "")[:MAX_TITLE] or None
            comment.votes = None  # nobody has voted yet
        changes: list = [
            ("INSERT OR REPLACE INTO posts VALUES (?, ?, ?, ?)", [(id_, *post, now) for id_, post in fetched.items()]),
            ("DELETE FROM posts WHERE fetched < ?", [(now - DAY,)]),
        ]
        return Batch(schema.Events(1, rows), changes)

    def _clock(self, community: str, now: float, new: list[schema.Comment]) -> Clock:
        oldest = "SELECT min(created) FROM waiting WHERE community = ? COLLATE NOCASE"
        until = int(now) - LATENESS
        unread = [c.created_utc for c in new if c.community == community]
        unread += filter(None, self._database.execute(oldest, (community,)).fetchone())
        return Clock(community, until, live=True, votes_until=min([until - VOTE_DELAY, *unread]))


def _saved(group: list[Subreddit]) -> Batch:
    rows = [msgspec.structs.astuple(each) for each in group]
    return Batch(changes=[("INSERT OR REPLACE INTO subreddits VALUES (?, ?, ?, ?, ?)", rows)])
