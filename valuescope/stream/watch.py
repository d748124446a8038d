"""The one-process live driver, with its state in SQLite.

The commit order: a batch is scored; its scores join the journal in the transaction that updates the feed's own state;
only then does the Monitor see them. A checkpoint replaces the journal. After any crash, checkpoint plus journal is
exactly what the feed believes it has delivered.
"""

import asyncio
import logging
import sqlite3
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from valuescope.events import DAY, READING
from valuescope.schema import Events
from valuescope.sources.live.feed import Batch, Feed
from valuescope.stream import feeds, inputs, store, wire
from valuescope.stream.service import Service, until_stopped

log = logging.getLogger(__name__)
CHECKPOINT_EVERY, CHECKPOINT_SHARE = 60, 0.03  # seconds, and the most of the time that checkpoints may take
RETRY_AFTER = 2
PIECE = 64 * 2**20
TABLES = """
CREATE TABLE IF NOT EXISTS journal (position INTEGER PRIMARY KEY AUTOINCREMENT, bundle TEXT, scored BLOB);
CREATE TABLE IF NOT EXISTS checkpoints (bundle TEXT, piece INTEGER, data BLOB, PRIMARY KEY (bundle, piece));
CREATE TABLE IF NOT EXISTS seeds (bundle TEXT, files TEXT);
"""


def run(names: Sequence[str], seeds: Sequence[Path], options: inputs.Options) -> None:
    """Follow subreddits, or standard input, until that ends or SIGINT or SIGTERM comes."""
    with store.opened(Path(options.config.state), "watch") as database:
        service = Service(inputs.open_scorer(options), options.config, lanes=1)
        feed = feeds.open_feed(names, options.config, database, service.registry)
        watch = Watch(service, database)
        with service.serving(watch.pulse.healthy, watch.pulse.ready):
            if seeds:
                watch.seed(seeds, options)
            asyncio.run(watch.run(feed))


class Watch:
    """Each bundle has a Monitor of its own, so scales are never mixed."""

    def __init__(self, service: Service, database: sqlite3.Connection) -> None:
        self._service, self._board, self._database = service, service.board, database
        self._bundle = (service.scorer.bundle.id,)
        self.pulse = feeds.Pulse(service.registry)
        self._turn = asyncio.Lock()
        self._checkpoint_due = time.monotonic() + CHECKPOINT_EVERY
        database.executescript(TABLES)
        pieces = database.execute("SELECT data FROM checkpoints WHERE bundle = ? ORDER BY piece", self._bundle)
        packed = b"".join(data for (data,) in pieces)
        self._board.restore(0, zlib.decompress(packed) if packed else None)
        journal = "SELECT position, scored FROM journal WHERE bundle = ? ORDER BY position"
        for position, scored in database.execute(journal, self._bundle):
            self._apply(position, wire.unpack(scored, wire.Scored))

    def seed(self, paths: Sequence[Path], options: inputs.Options) -> None:
        """Play history into the Monitor, unless these files have been played before."""
        files = (*self._bundle, repr(sorted((path.name, path.stat().st_size) for path in paths)))
        if self._database.execute("SELECT 1 FROM seeds WHERE bundle = ? AND files = ?", files).fetchone():
            return
        _, batches = inputs.scored_history(paths, options, self._service.scorer, latest=int(time.time()) + DAY)
        for comments, clocks in batches:
            self._store(wire.Scored(1, 0, 0, time.time(), comments, pl.DataFrame(schema=READING), clocks), Batch())
            self.pulse.beat()
        with self._database:
            self._database.execute("INSERT INTO seeds VALUES (?, ?)", files)

    async def run(self, feed: Feed) -> None:
        notes = [note.event() for note in self._service.config.notes]
        await self._take(Batch(Events(1, notes=notes)))
        await until_stopped(self._follow(feed), self._listen(), self._service.deliver(self._save))

    async def _follow(self, feed: Feed) -> None:
        while batch := await feeds.abandonable(feed.poll):
            for _, reason in batch.refused:
                log.warning("Refused a message: %s", reason)
                self._service.refused.inc()
            await self._take(batch)
            self.pulse.beat()
            if time.monotonic() >= self._checkpoint_due:
                await self._save()
        log.info("The input has ended. Still serving; press Ctrl-C to stop")
        while True:
            self.pulse.beat()
            await asyncio.sleep(60)

    async def _listen(self) -> None:
        """Take what `accept` and `note` leave in the state folder."""
        while True:
            for path in sorted(Path(self._service.config.state).glob(f"*{store.LETTER}")):
                await self._take(Batch(wire.unpack(path.read_bytes(), Events)))
                path.unlink()
            await asyncio.sleep(1)

    async def _take(self, batch: Batch) -> None:
        if batch.events.communities():
            scored = await asyncio.to_thread(self._service.score, batch.events, 0, 0, time.time())
            await self._persistently(lambda: self._store(scored, batch))
        elif batch.changes:
            await self._persistently(lambda: self._store(None, batch))

    async def _save(self, _: int = 0) -> None:
        await self._persistently(self._checkpoint)

    async def _persistently(self, write: Callable[[], None]) -> None:
        async with self._turn:
            while True:
                try:
                    return await asyncio.to_thread(write)
                except sqlite3.OperationalError as error:
                    if not self.pulse.problem:
                        log.warning("Cannot write the state (%s). Waiting for room; nothing is lost", error)
                    self.pulse.problem = f"cannot write the state: {error}"
                    await asyncio.sleep(RETRY_AFTER)

    def _store(self, scored: wire.Scored | None, batch: Batch) -> None:
        with self._database:
            batch.remember(self._database)
            if scored is None:
                return
            row = (*self._bundle, wire.pack(scored))
            position = self._database.execute("INSERT INTO journal VALUES (NULL, ?, ?)", row).lastrowid
        self._apply(position or 0, scored)

    def _apply(self, position: int, scored: wire.Scored) -> None:
        scored.offset = position
        self._board.apply(0, scored)

    def _checkpoint(self) -> None:
        started = time.monotonic()
        packed = zlib.compress(self._board.state(0), 1)
        pieces = ((*self._bundle, at, packed[at : at + PIECE]) for at in range(0, len(packed), PIECE))
        with self._database:
            for table in ("checkpoints", "journal"):
                self._database.execute(f"DELETE FROM {table} WHERE bundle = ?", self._bundle)
            self._database.executemany("INSERT INTO checkpoints VALUES (?, ?, ?)", pieces)
        self._checkpoint_due = started + max(CHECKPOINT_EVERY, (time.monotonic() - started) / CHECKPOINT_SHARE)
