"""The event schema: one JSON message, the same on the events topic, on standard input and from Reddit."""

from typing import Annotated, Literal

import msgspec
import polars as pl

from valuescope.events import (
    COMMENT,
    DAY,
    HOUR,
    LAST_TIME,
    MAX_NAME,
    MAX_NOTE,
    MAX_TEXT,
    MAX_TITLE,
    READING,
    Acceptance,
    Clock,
    Note,
)
from valuescope.norms.alerts.incident import KINDS

MAX_ROWS = 256  # comments in a message, and readings
MAX_BYTES = 900_000  # under a broker's default limit of 1 MiB
FUTURE = "these rows are dated more than a day ahead"
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)]
Time = Annotated[int, msgspec.Meta(gt=0, le=LAST_TIME)]
Votes = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class Comment(msgspec.Struct, omit_defaults=True, gc=False):
    """Its fields are those of `events.COMMENT`, in the same order."""

    id: Name
    community: Name
    created_utc: Time
    thread: Name | None = None
    parent: Name | None = None
    post_created_utc: Time | None = None
    title: Annotated[str, msgspec.Meta(max_length=MAX_TITLE)] | None = None
    votes: Votes | None = None
    skip: Literal["deleted", "removed", "automoderator", "empty"] | None = None
    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT)] | None = None

    def __post_init__(self) -> None:
        if self.text is None and self.skip is None:
            raise ValueError("a comment needs `text` or `skip`")


class Reading(msgspec.Struct, omit_defaults=True, gc=False):
    """A second look at a comment, once it is a day old. Its fields are those of `events.READING`."""

    id: Name
    community: Name
    created_utc: Time  # of the comment
    votes: Votes | None = None
    gone: Literal["deleted", "removed"] | None = None


class Events(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    format: Literal[1]
    comments: list[Comment] = []
    readings: list[Reading] = []
    clocks: list[Clock] = []
    notes: list[Note] = []
    acceptances: list[Acceptance] = []

    def __post_init__(self) -> None:
        if not all(0 < len(name) <= MAX_NAME for name in self.communities()):
            raise ValueError(f"a community's name needs 1 to {MAX_NAME} characters")
        if not all(0 < time <= LAST_TIME + 1 for time in [c.time for c in self.clocks] + [n.time for n in self.notes]):
            raise ValueError("a time must be Unix seconds, between 1970 and 2100")
        if not all(0 <= (clock.votes_until or 0) <= clock.time for clock in self.clocks):
            raise ValueError("a clock's `votes_until` cannot be later than its `time`")
        if not all(0 < len(note.text) <= MAX_NOTE for note in self.notes):
            raise ValueError(f"a note needs 1 to {MAX_NOTE} characters")
        if not all(each.kind in KINDS for each in self.acceptances):
            raise ValueError(f"the kinds of alert are {', '.join(KINDS)}")

    def communities(self) -> set[str]:
        groups: tuple[list, ...] = self.comments, self.readings, self.clocks, self.notes, self.acceptances
        return {each.community for group in groups for each in group}

    def tables(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The comments and the readings."""
        return _table(self.comments, COMMENT), _table(self.readings, READING)


class Refused(Exception):
    """Why a message was not taken. It quotes no comment."""


def comments_of(table: pl.DataFrame) -> list[Comment]:
    return [Comment(*row) for row in table.select(*COMMENT).iter_rows()]


def decode(message: bytes, now: float) -> Events:
    """`now` is when the message was sent."""
    if len(message) > MAX_BYTES:
        raise Refused(f"it is larger than {MAX_BYTES:,} bytes")
    try:
        events = msgspec.json.decode(message, type=Events)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refused(str(error)[:200]) from error
    if max(len(events.comments), len(events.readings)) > MAX_ROWS:
        raise Refused(f"it has more than {MAX_ROWS} comments or readings")
    if any(clock.time > now + HOUR for clock in events.clocks):
        raise Refused("it has a clock from the future")
    return events


def drop_future(events: Events, now: float) -> Events | None:
    """Take out the rows dated over a day ahead, which no clock would ever close, and return them."""
    future = Events(1, *([row for row in rows if row.created_utc > now + DAY] for rows in _rows(events)))
    if not future.comments and not future.readings:
        return None
    events.comments, events.readings = ([row for row in rows if row.created_utc <= now + DAY] for rows in _rows(events))
    return future


def encode(events: Events) -> list[bytes]:
    """As few messages as the limits allow, with the clocks after every comment and reading."""
    comments, readings = _rows(events)
    if max(len(comments), len(readings)) <= MAX_ROWS and len(message := msgspec.json.encode(events)) <= MAX_BYTES:
        return [message]
    c, r = (len(comments) + 1) // 2, len(readings) // 2
    k = 0 if len(comments) > 1 or len(readings) > 1 else len(events.clocks) // 2
    first = Events(1, comments[:c], readings if k else readings[:r], events.clocks[:k])
    rest = {"comments": comments[c:], "readings": [] if k else readings[r:], "clocks": events.clocks[k:]}
    return encode(first) + encode(msgspec.structs.replace(events, **rest))


def _rows(events: Events) -> tuple[list, list]:
    return events.comments, events.readings


def _table(rows: list, schema: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame(list(map(msgspec.structs.astuple, rows)), schema, orient="row")
