"""Tables parked on disk."""

import io
import tempfile
import threading
import weakref
from collections.abc import Sequence

import polars as pl
from polars.io.plugins import register_io_source

Ticket = tuple[int, int]


class Spool:
    """An unnamed temporary file, so that no comment text outlives the process however it ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, table: pl.DataFrame) -> Ticket:
        buffer = io.BytesIO()
        table.write_ipc(buffer, compression="lz4")
        with self._lock:
            return self._file.seek(0, io.SEEK_END), self._file.write(buffer.getbuffer())

    def get(self, ticket: Ticket) -> pl.DataFrame:
        start, size = ticket
        with self._lock:
            self._file.seek(start)
            stored = self._file.read(size)
        return pl.read_ipc(stored)

    def scan(self, tickets: Sequence[Ticket]) -> pl.LazyFrame:
        """One or more tables end to end, to be written out a table at a time. It takes no filter or selection."""
        return register_io_source(lambda *_: map(self.get, tickets), schema=self.get(tickets[0]).schema)
