"""More comments than fit in memory, each once, in input order or in time order."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from valuescope.events import DAY, Clock
from valuescope.sources.spool import Spool, Ticket

ROWS_PER_SORT = 100_000
_COMMUNITY = pl.col("community").str.to_lowercase()
_KEY = pl.struct(_COMMUNITY, "id").hash().alias("key")
_DAY = (pl.col("created_utc") // DAY).alias("day")


class Archive:
    """Add tables, call `seal`, then read. The order of adding never changes which comments are held."""

    def __init__(self) -> None:
        self.duplicates = 0
        self.days = pl.DataFrame()  # community, day, skip, comments, last
        self._spool = Spool()
        self._tickets: list[Ticket] = []
        self._keys: list[np.ndarray] = []
        self._names: set[str] = set()
        self._spelling: dict[str, str] = {}
        self._dropped: dict[int, pl.Series] = {}

    def add(self, comments: pl.DataFrame) -> None:
        if len(comments):
            self._tickets.append(self._spool.put(comments))
            self._keys.append(comments.select(_KEY).to_series().to_numpy())
            self._names.update(comments["community"].unique())

    def seal(self) -> None:
        """Settle on one copy of each comment and one spelling of each community, and count what is held."""
        names = pl.DataFrame({"community": sorted(self._names)}, {"community": pl.String})
        self._spelling = dict(names.with_columns(spelling=pl.col("community").first().over(_COMMUNITY)).rows())
        if not self._tickets:
            return
        self._drop_copies()
        keys = "community", "day", "skip"
        parts = [
            table.group_by("community", _DAY, "skip").agg(comments=pl.len(), last=pl.max("created_utc"))
            for table in self.in_input_order()
        ]
        totals = pl.col("comments").cast(pl.Int64).sum(), pl.max("last")
        self.days = pl.concat(parts).group_by(keys).agg(totals).sort(keys)

    def __len__(self) -> int:
        return int(self.days["comments"].sum()) if len(self.days) else 0

    def in_input_order(self) -> Iterator[pl.DataFrame]:
        for number, ticket in enumerate(self._tickets):
            table = self._spool.get(ticket)
            if number in self._dropped:
                table = table.filter(~pl.int_range(pl.len()).is_in(self._dropped[number].implode()))
            if len(table):
                yield table.with_columns(pl.col("community").replace_strict(self._spelling))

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

    def _sorted(self) -> Iterator[pl.DataFrame]:
        """Deal whole community-days into piles that fit in memory, then sort each pile."""
        days = self.days.group_by("community", "day", maintain_order=True).agg(pl.sum("comments"))
        plan = days.select("community", "day", pile=pl.col("comments").cum_sum() // ROWS_PER_SORT)
        spool, piles = Spool(), defaultdict(list)
        for table in self.in_input_order():
            dealt = table.with_columns(_DAY).join(plan, on=("community", "day")).drop("day")
            for (pile,), part in dealt.partition_by("pile", as_dict=True, include_key=False).items():
                piles[pile].append(spool.put(part))
        for pile in sorted(piles):
            yield pl.concat(map(spool.get, piles[pile])).sort("community", "created_utc", "id")

    def _drop_copies(self) -> None:
        """Of the copies of a comment, keep one with its text, then the one whose votes have moved furthest."""
        keys = np.concatenate(self._keys)
        self._keys.clear()
        keys.sort()
        repeated = pl.Series(keys[1:][keys[1:] == keys[:-1]])
        self.duplicates = len(repeated)
        if not self.duplicates:
            return
        copies = pl.concat(
            self._spool.get(ticket)
            .select(
                _KEY,
                skipped=pl.col("skip").is_not_null(),
                unmoved=-(pl.col("votes") - 1).abs(),
                content=pl.struct(pl.exclude("community")).hash(),
                table=pl.lit(number),
                row=pl.int_range(pl.len()),
            )
            .join(repeated.to_frame("key"), on="key", how="semi")
            for number, ticket in enumerate(self._tickets)
        )
        losers = copies.sort(pl.all(), nulls_last=True).filter(pl.col("key") == pl.col("key").shift())
        self._dropped = {number: part["row"] for (number,), part in losers.partition_by("table", as_dict=True).items()}
