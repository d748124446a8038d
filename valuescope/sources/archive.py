"""More comments than fit in memory, each once, in input order or in time order."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from valuescope.events import DAY, LAST_TIME, Clock
from valuescope.sources import copies
from valuescope.sources.spool import Spool, Ticket

ROWS_PER_SORT = 100_000
MOST_PILES = 256  # or dealing unsorted input would take time by the square of its size
_DAY = (pl.col("created_utc") // DAY).alias("day")


@dataclass
class Part:
    """A table on disk, and what is known of it without reading it."""

    ticket: Ticket
    keys: np.ndarray
    days: pl.DataFrame


class Archive:
    """Add tables, call `seal`, then read. The order of adding never changes which comments are held."""

    def __init__(self) -> None:
        self.duplicates = 0
        self.days = pl.DataFrame()  # community, day, skip, comments, last
        self._spool = Spool()
        self._parts: list[Part] = []
        self._spelling: dict[str, str] = {}

    def add(self, comments: pl.DataFrame) -> None:
        self.extend(self.parts(comments))

    def parts(self, comments: pl.DataFrame) -> list[Part]:
        """The slow half of `add`, which threads may do side by side."""
        if not len(comments):
            return []
        days = comments.group_by("community", _DAY, "skip").agg(comments=pl.len(), last=pl.max("created_utc"))
        days = days.with_columns(pl.col("comments").cast(pl.Int64))
        return [Part(self._spool.put(comments), np.sort(copies.keys(comments)), days)]

    def extend(self, parts: list[Part]) -> None:
        self._parts += parts

    def seal(self) -> None:
        """Settle on one copy of each comment and one spelling of each community, and count what is held."""
        if not self._parts:
            return
        names = pl.concat(part.days.select("community") for part in self._parts).unique().sort("community")
        spelling = pl.col("community").first().over(pl.col("community").str.to_lowercase())
        self._spelling = dict(names.with_columns(spelling=spelling).filter(pl.col("community") != spelling).rows())
        self._drop_copies()
        for part in self._parts:
            part.keys, part.days = np.zeros(0, np.uint64), self._respelt(part.days)
        keys = "community", "day", "skip"
        days = pl.concat(part.days for part in self._parts)
        self.days = days.group_by(keys).agg(pl.sum("comments"), pl.max("last")).sort(keys)

    def __len__(self) -> int:
        return int(self.days["comments"].sum()) if len(self.days) else 0

    def in_input_order(self) -> Iterator[pl.DataFrame]:
        return map(self._read, self._parts)

    def in_time_order(self, batch_size: int) -> Iterator[tuple[pl.DataFrame, list[Clock]]]:
        """Community by community, each batch with the clocks that it moves."""
        if not len(self):
            return
        last_scored = pl.col("last").filter(pl.col("skip").is_null()).max()
        totals = self.days.group_by("community").agg(pl.sum("comments"), last_scored)
        left = dict(totals.select("community", "comments").rows())
        ends = dict(totals.select("community", "last").drop_nulls().rows())
        for table in self._sorted():
            for batch in table.iter_slices(batch_size):
                clocks = []
                reached = batch.group_by("community", maintain_order=True).agg(pl.len(), pl.max("created_utc"))
                for name, count, time in reached.rows():
                    left[name] -= count
                    if name in ends:
                        final = not left[name]
                        clocks.append(Clock(name, ends[name] + 1 if final else min(time, ends[name]), final))
                yield batch, clocks

    def _read(self, part: Part) -> pl.DataFrame:
        return self._respelt(self._spool.get(part.ticket))

    def _respelt(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(pl.col("community").replace(self._spelling)) if self._spelling else table

    def _drop_copies(self) -> None:
        repeated = copies.repeated([part.keys for part in self._parts])
        if not len(repeated):
            return
        choice, touched = copies.Choice(repeated), set()
        for part in self._parts:
            if choice.concerns(part.keys):
                choice.offer(self._spool.get(part.ticket))
                touched.add(part.ticket)
        parts, self._parts = self._parts, []
        for part in parts:
            if part.ticket in touched:
                table = self._spool.get(part.ticket)
                kept = choice.take(table)
                self.duplicates += len(table) - len(kept)
                self._parts += [part] if len(kept) == len(table) else self.parts(kept)
            else:
                self._parts.append(part)

    def _sorted(self) -> Iterator[pl.DataFrame]:
        """Deal whole community-days into piles that fit in memory, then sort each pile.

        A table that falls in one or two piles, as those of sorted files do, stays where it is.
        """
        days = self.days.group_by("community", "day", maintain_order=True).agg(pl.sum("comments"))
        pile = pl.col("comments").cum_sum() // max(ROWS_PER_SORT, len(self) // MOST_PILES)
        plan = days.select("community", "day", pile=pile)
        staying: dict[int, list[Part]] = defaultdict(list)
        hands: list[list[Part]] = [[]]
        for part in self._parts:
            piles = part.days.join(plan, on=("community", "day"))["pile"].unique()
            if len(piles) <= 2:
                for number in piles:
                    staying[number].append(part)
            elif sum(each.days["comments"].sum() for each in hands[-1]) < 2 * ROWS_PER_SORT:
                hands[-1].append(part)
            else:
                hands.append([part])
        spool, dealt = Spool(), defaultdict(list)
        for hand in filter(None, hands):
            table = _placed(pl.concat(map(self._read, hand)), plan)
            for (number,), rows in table.partition_by("pile", as_dict=True, include_key=False).items():
                dealt[number].append(spool.put(rows))

        for (number,), share in plan.partition_by("pile", as_dict=True).items():
            within = partial(_within, first=share.row(0)[:2], last=share.row(-1)[:2])
            tables = [*map(within, map(self._read, staying[number])), *map(spool.get, dealt[number])]
            # One number for community and time sorts three times as fast as the two columns.
            place = pl.col("community").cast(pl.Enum(share["community"].unique(maintain_order=True))).to_physical()
            yield pl.concat(tables).sort(place.cast(pl.Int64) * (LAST_TIME + 1) + pl.col("created_utc"), "id")


def _placed(table: pl.DataFrame, plan: pl.DataFrame) -> pl.DataFrame:
    days = table.select("community", _DAY)
    return table.with_columns(days.join(plan, on=("community", "day"), how="left", maintain_order="left")["pile"])


def _within(table: pl.DataFrame, first: tuple[str, int], last: tuple[str, int]) -> pl.DataFrame:
    """The rows from one community's day to another's."""
    name, day = pl.col("community"), _DAY
    after = (name > first[0]) | ((name == first[0]) & (day >= first[1]))
    return table.filter(after & ((name < last[0]) | ((name == last[0]) & (day <= last[1]))))
