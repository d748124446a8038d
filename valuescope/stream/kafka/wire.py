"""Messages: JSON on the events topic, and MessagePack for what only workers read."""

import io
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
import polars as pl

from valuescope.events import COMMENT, LAST_TIME, MAX_NAME, MAX_NOTE, MAX_TEXT, MAX_TITLE, Acceptance, Clock, Note
from valuescope.norms.alerts.incident import KINDS

COMMENTS_PER_MESSAGE = 256
MAX_BYTES = 900_000  # under a broker's default limit of 1 MiB
T = TypeVar("T")
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)]
Time = Annotated[int, msgspec.Meta(gt=0, le=LAST_TIME)]


class Comment(msgspec.Struct, omit_defaults=True, gc=False):
    """Its fields are those of `events.COMMENT`, in the same order."""

    id: Name
    community: Name
    created_utc: Time
    thread: Name | None = None
    parent: Name | None = None
    post_created_utc: Time | None = None
    title: Annotated[str, msgspec.Meta(max_length=MAX_TITLE)] | None = None
    votes: Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    skip: Literal["deleted", "removed", "automoderator", "empty"] | None = None
    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT)] | None = None

    def __post_init__(self) -> None:
        if self.text is None and self.skip is None:
            raise ValueError("a comment needs `text` or `skip`")


class Events(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    format: Literal[1]
    comments: Annotated[list[Comment], msgspec.Meta(max_length=COMMENTS_PER_MESSAGE)] = []
    clocks: list[Clock] = []
    notes: list[Note] = []
    acceptances: list[Acceptance] = []

    def __post_init__(self) -> None:
        if not all(0 < len(name) <= MAX_NAME for name in self.communities()):
            raise ValueError(f"a community's name needs 1 to {MAX_NAME} characters")
        if not all(0 < time <= LAST_TIME + 1 for time in [c.time for c in self.clocks] + [n.time for n in self.notes]):
            raise ValueError("a time must be Unix seconds, between 1970 and 2100")
        if not all(0 < len(note.text) <= MAX_NOTE for note in self.notes):
            raise ValueError(f"a note needs 1 to {MAX_NOTE} characters")
        if not all(each.kind in KINDS for each in self.acceptances):
            raise ValueError(f"the kinds of alert are {', '.join(KINDS)}")

    def communities(self) -> set[str]:
        groups: tuple[list, ...] = self.comments, self.clocks, self.notes, self.acceptances
        return {each.community for group in groups for each in group}

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(list(map(msgspec.structs.astuple, self.comments)), COMMENT, orient="row")


class Scored(msgspec.Struct):
    """What one events message, at `offset` of partition `lane`, holds for one partition of the scored topic."""

    format: Literal[1]
    lane: int
    offset: int
    comments: pl.DataFrame
    clocks: list[Clock]
    notes: list[Note] = []
    acceptances: list[Acceptance] = []


def encode_events(comments: pl.DataFrame, clocks: list[Clock]) -> Iterator[bytes]:
    """As few messages as the limits allow, with the clocks after every comment."""
    if len(comments) <= COMMENTS_PER_MESSAGE:
        rows = [Comment(*row) for row in comments.select(*COMMENT).iter_rows()]
        if len(message := msgspec.json.encode(Events(1, rows, clocks))) <= MAX_BYTES:
            yield message
            return
    half, early = (len(comments) + 1) // 2, 0 if len(comments) > 1 else len(clocks) // 2
    yield from encode_events(comments[:half], clocks[:early])
    yield from encode_events(comments[half:], clocks[early:])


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
