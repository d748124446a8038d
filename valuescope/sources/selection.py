"""Narrowing a dump to some communities, a period and a sample of threads."""

import hashlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import DAY, LAST_TIME, community_key
from valuescope.sources.reddit import iso_seconds

Moment = str | int | float | date


@dataclass(frozen=True)
class Selection:
    subreddits: tuple[str, ...] = ()  # none means all
    since: int = 0
    until: int = LAST_TIME + 1  # the first second that is left out
    sample: float = 1

    @classmethod
    def of(
        cls,
        subreddit: str | Iterable[str] | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        sample: str | float | None = None,
    ) -> "Selection":
        """From what a user types.

        >>> Selection.of("r/Kites,boats", "1970-01-02", 90_000, "10%")
        Selection(subreddits=('boats', 'kites'), since=86400, until=90000, sample=0.1)
        """
        chosen = cls(
            () if subreddit is None else _names(subreddit if isinstance(subreddit, str) else ",".join(subreddit)),
            cls.since if since is None else _time("--since", since),
            cls.until if until is None else _time("--until", until),
            cls.sample if sample is None else _share(str(sample)),
        )
        if chosen.since >= chosen.until:
            raise ValuescopeError("--since must be before --until, which is the first moment left out")
        return chosen

    def __bool__(self) -> bool:
        return self != Selection()

    def comments(self, table: pl.DataFrame) -> pl.DataFrame:
        """A comment with no thread is sampled by itself."""
        if not self:
            return table
        table = table.filter(pl.col("created_utc").is_between(self.since, self.until, "left"))
        return self._narrow(table, pl.coalesce("thread", "id"))

    def posts(self, table: pl.DataFrame) -> pl.DataFrame:
        """Of any date, since a post is older than its comments."""
        return self._narrow(table, pl.col("thread"))

    def covers(self, community: str, day: int) -> bool:
        """Whether every comment of a community's day is chosen."""
        named = not self.subreddits or community_key(community) in self.subreddits
        return named and self.sample == 1 and self.since <= day * DAY <= self.until - DAY

    def _narrow(self, table: pl.DataFrame, thread: pl.Expr) -> pl.DataFrame:
        if self.subreddits:
            table = table.filter(pl.col("community").str.to_lowercase().is_in(self.subreddits).fill_null(True))
        if self.sample < 1:
            threads = table.select(thread.unique().drop_nulls()).to_series()
            drawn = pl.Series([each for each in threads if _draw(each) < self.sample], dtype=pl.String)
            table = table.filter(thread.is_in(drawn.implode()))
        return table


def _draw(thread: str) -> float:
    """The same in every file, run and release, so that a larger sample holds a smaller one."""
    return int.from_bytes(hashlib.blake2b(thread.encode(), digest_size=6).digest()) / 2**48


def _names(text: str) -> tuple[str, ...]:
    names = {community_key(name).strip().strip("/").removeprefix("r/") for name in re.split(r"[,+]", text)} - {""}
    if not names:
        raise ValuescopeError("--subreddit needs a name")
    return tuple(sorted(names))


def _time(flag: str, value: Moment) -> int:
    text = str(value).strip()
    if re.fullmatch(r"[0-9]{4}(-[0-9]{2})?", text):
        text = f"{text}-01-01"[:10]
    numeric = re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", text) and not re.fullmatch(r"[0-9]{8}", text)
    seconds = int(float(text)) if numeric else iso_seconds(text)
    if seconds is None or not 0 <= seconds <= LAST_TIME:
        raise ValuescopeError(f"{flag} {value!r} is not a date such as 2022-05-16, an ISO 8601 time or Unix seconds")
    return seconds


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise ValuescopeError(f"--sample {text!r} is not a share of threads above 0 and up to 1, such as 0.1 or 10%")
    return share
