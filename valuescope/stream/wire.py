"""What only valuescope reads: scored events and saved state, as MessagePack."""

import io
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
import polars as pl

from valuescope.events import Acceptance, Clock, Note

T = TypeVar("T")


class Scored(msgspec.Struct):
    """The message at `offset` of `lane`, a partition of the events topic, with scores in place of text."""

    format: Literal[1]
    lane: int
    offset: int
    sent_at: float
    comments: pl.DataFrame
    readings: pl.DataFrame
    clocks: list[Clock]
    notes: list[Note] = []
    acceptances: list[Acceptance] = []

    def only(self, names: set[str]) -> "Scored":
        comments, readings = (rows.filter(rows["community"].is_in(names)) for rows in (self.comments, self.readings))
        others = ([each for each in group if each.community in names] for group in self._lists())
        return Scored(1, self.lane, self.offset, self.sent_at, comments, readings, *others)

    def _lists(self) -> tuple[list, ...]:
        return self.clocks, self.notes, self.acceptances


def pack(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_to_bytes)


def unpack(packed: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(packed, type=kind, dec_hook=_from_bytes)


def _to_bytes(value: pl.DataFrame | np.ndarray) -> bytes:
    buffer = io.BytesIO()
    if isinstance(value, pl.DataFrame):
        value.write_ipc(buffer, compat_level=pl.CompatLevel.oldest())
    else:
        np.save(buffer, value, allow_pickle=False)
    return buffer.getvalue()


def _from_bytes(kind: type, packed: bytes) -> pl.DataFrame | np.ndarray:
    return pl.read_ipc(packed) if kind is pl.DataFrame else np.load(io.BytesIO(packed), allow_pickle=False)
