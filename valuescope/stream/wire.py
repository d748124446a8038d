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
    return msgspec.msgpack.encode(value, enc_hook=_to_plain)


def unpack(packed: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(packed, type=kind, dec_hook=_from_plain)


def _to_plain(value: pl.DataFrame | np.ndarray) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    buffer = io.BytesIO()
    value.write_ipc(buffer, compat_level=pl.CompatLevel.oldest())
    return buffer.getvalue()


def _from_plain(kind: type, plain: Any) -> pl.DataFrame | np.ndarray:
    if kind is pl.DataFrame:
        return pl.read_ipc(plain)
    dtype, shape, data = plain
    return np.frombuffer(data, dtype).reshape(shape).copy()
