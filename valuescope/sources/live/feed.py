"""What a driver needs of a live source."""

import sqlite3
from dataclasses import dataclass, field
from typing import Protocol

from valuescope.schema import Events

LATENESS = 120  # seconds that a comment may take to show up; a live clock runs this far behind the real time


@dataclass
class Batch:
    """Events, and the changes to the source's own state that are to be made once those are safely stored."""

    events: Events = field(default_factory=lambda: Events(1))
    changes: list[tuple[str, list[tuple]]] = field(default_factory=list)  # SQL, and rows of its parameters
    refused: list[tuple[bytes, str]] = field(default_factory=list)  # messages, and why

    def remember(self, database: sqlite3.Connection) -> None:
        for statement, rows in self.changes:
            database.executemany(statement, rows)


class Feed(Protocol):
    def poll(self) -> Batch | None:
        """The next batch, which may be empty, after at most a short wait. None when the feed has ended."""
