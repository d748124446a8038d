"""The state folder of `watch` and of `ingest --reddit`: one SQLite file, held by one process."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from valuescope.errors import ValuescopeError
from valuescope.files import replacing
from valuescope.schema import Events

FORMAT = 1
LETTER = ".events"


@contextmanager
def opened(folder: Path, name: str) -> Iterator[sqlite3.Connection]:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    path = folder / f"{name}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=2, check_same_thread=False)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("PRAGMA journal_size_limit = 16000000")
            with database:
                database.execute("BEGIN EXCLUSIVE")
                (found,) = database.execute("PRAGMA user_version").fetchone()
                if found not in (0, FORMAT):
                    raise ValuescopeError(f"{path} has state format {found}; this release reads format {FORMAT}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            yield database
    except sqlite3.Error as error:
        cause = "another process is using it" if "locked" in str(error) else error
        raise ValuescopeError(f"{path}: {cause}") from error


def leave_letter(folder: Path, events: Events) -> None:
    """Hand events to the `watch` that owns the folder, now or when it next runs."""
    if not (folder / "watch.sqlite").exists():
        raise ValuescopeError(f"{folder} is not the state folder of a `watch`")
    with replacing(folder / f"{time.time_ns()}{LETTER}") as draft:
        draft.write_bytes(msgspec.msgpack.encode(events))
