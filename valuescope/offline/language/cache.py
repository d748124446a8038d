"""Results that cost money or hours, each stored as it arrives."""

import hashlib
import sqlite3

import msgspec


def key_of(*parts: object) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=16).digest()


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")

    def get(self, key: bytes) -> bytes | None:
        row = self._database.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def put(self, key: bytes, value: object) -> None:
        """As JSON. The first value of a key stands."""
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", (key, msgspec.json.encode(value)))
