"""Scores kept beside a run's output until it ends well, so that the same command goes on where it stopped."""

import hashlib
import io
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import COMMENT

if TYPE_CHECKING:
    from valuescope.models.scorer import Scorer

log = logging.getLogger(__name__)
FORMAT = 1


class Journal:
    """Scores by a hash of their batch and bundle, so other input can never be given them. It holds no text."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def score(self, scorer: "Scorer", batch: pl.DataFrame) -> pl.DataFrame:
        rows = batch.select(*COMMENT).hash_rows().to_numpy().tobytes()
        key = hashlib.blake2b(f"{FORMAT} {scorer.bundle.id} ".encode() + rows, digest_size=16).digest()
        if self.path.exists():
            with self._opened() as database:
                found = database.execute("SELECT scores FROM batches WHERE key = ?", (key,)).fetchone()
            if found:
                return batch.drop("text").hstack(pl.read_ipc(found[0]))
        scored, buffer = scorer.score(batch), io.BytesIO()
        scored.drop(batch.columns, strict=False).write_ipc(buffer)
        with self._opened() as database:
            database.execute("INSERT OR REPLACE INTO batches VALUES (?, ?)", (key, buffer.getvalue()))
        return scored

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS batches (key BLOB PRIMARY KEY, scores BLOB)")
                yield database
        except sqlite3.Error as error:
            raise ValuescopeError(f"{self.path}: {error}; if it is damaged, delete it to score afresh") from error


@contextmanager
def journal(output: Path) -> Iterator[Journal]:
    """A hidden sibling of `output`, which is deleted if the block succeeds."""
    path = output.with_name(f".{output.name}.resume")
    if path.exists():
        log.info("Resuming with the scores in %s", path)
    yield Journal(path)
    path.unlink(missing_ok=True)
