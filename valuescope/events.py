"""What flows from sources through the Scorer to the Monitor: tables of comments and of vote readings, and clocks.

Times are whole seconds since 1970, UTC.
"""

from dataclasses import dataclass

import polars as pl

HOUR = 3600
DAY = 24 * HOUR
VOTE_DELAY = DAY
LAST_TIME = 4_102_444_800  # 2100-01-01; anything later is in milliseconds or simply wrong
MAX_TEXT = 40_000  # Reddit's own limit for any text; longer ones are cut here
MAX_TITLE = 1000
MAX_NOTE = 200
MAX_NAME = 200  # communities and ids
HASHED_ID = "~"  # starts the id of a comment whose source gave none

CONTEXT = pl.Schema(
    {
        "id": pl.String,
        "community": pl.String,
        "created_utc": pl.Int64,
        "thread": pl.String,
        "parent": pl.String,  # equals `thread` for a top-level comment
        "post_created_utc": pl.Int64,
        "title": pl.String,
        "votes": pl.Int64,  # net votes once mature; null where unknown
        "skip": pl.String,  # why the comment is counted and not scored
    }
)
COMMENT = pl.Schema([*CONTEXT.items(), ("text", pl.String)])
SKETCH, SKETCH_UNIT = 12, 32  # a comment's embedding in this many bytes, with this many steps to a deviation
# What the Scorer adds in place of the text, beside a column for each dimension.
SCORES = pl.Schema({"preference": pl.Float32(), "english": pl.Boolean(), "sketch": pl.Array(pl.Int8, SKETCH)})
READING = pl.Schema(
    [*((name, CONTEXT[name]) for name in ("id", "community", "created_utc", "votes")), ("gone", pl.String)]
)


@dataclass(frozen=True)
class Dimension:
    """A scale from one pole to the other, with a name for each fifth of it."""

    name: str
    poles: tuple[str, str]
    comparatives: tuple[str, str]  # "ruder", "more polite"
    levels: tuple[str, str, str, str, str]


@dataclass(frozen=True)
class Clock:
    """A source's promise that it has sent every comment of a community from before `time`.

    Votes count a day after their comment. `final` marks the end of a dump, where there is nothing left to wait
    for and the votes of its last day count as well. Only a `live` clock lets an incident reach anyone.
    """

    community: str
    time: int
    final: bool = False
    live: bool = False
    votes_until: int | None = None  # every reading has been sent for the comments from before this

    @property
    def voted(self) -> int:
        if self.votes_until is not None:
            return self.votes_until
        return self.time if self.final else self.time - VOTE_DELAY


@dataclass(frozen=True)
class Note:
    """A dated event, such as a rule change, for the page and the panels to show."""

    community: str
    time: int
    text: str


@dataclass(frozen=True)
class Acceptance:
    """A moderator's word that a community's open incident of this kind is the new normal."""

    community: str
    kind: str


def community_key(name: str) -> str:
    """Names that differ only in case are one community."""
    return name.lower()
