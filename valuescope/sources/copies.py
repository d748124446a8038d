"""Finding the copies of a comment among more comments than fit in memory, and choosing one."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from valuescope.sources.reddit import EXTRAS

_RANGES = 16  # of keys, sorted one at a time
_FURTHEST = 2**22


def keys(comments: pl.DataFrame) -> np.ndarray:
    return comments.select(pl.col("community").str.to_lowercase(), "id").hash_rows().to_numpy()


def repeated(tables: Sequence[np.ndarray]) -> np.ndarray:
    """The keys that stand more than once in these sorted arrays.

    >>> repeated([np.array([1, 2, 2], np.uint64), np.array([1, 3], np.uint64)]).tolist()
    [1, 2]
    """
    edges = np.arange(1, _RANGES, dtype=np.uint64) * np.uint64(2**64 // _RANGES)
    found = []
    for pieces in zip(*(np.split(table, np.searchsorted(table, edges)) for table in tables), strict=True):
        merged = np.sort(np.concatenate(pieces))
        again = merged[1:][merged[1:] == merged[:-1]]
        found += [again[:1], again[1:][again[1:] != again[:-1]]]
    return np.concatenate(found)


class Choice:
    """Offer every table that holds a copy, then take from each."""

    def __init__(self, repeated: np.ndarray) -> None:
        self._keys = repeated
        self._best = np.full(len(repeated), np.iinfo(np.uint64).max, np.uint64)
        self._taken = np.zeros(len(repeated), bool)

    def concerns(self, keys: np.ndarray) -> bool:
        return bool(len(self._find(keys)[0]))

    def offer(self, table: pl.DataFrame) -> None:
        rows, places = self._find(keys(table))
        np.minimum.at(self._best, places, _rank(table[rows]))

    def take(self, table: pl.DataFrame) -> pl.DataFrame:
        """The table without the copies that lost."""
        rows, places = self._find(keys(table))
        best = (_rank(table[rows]) == self._best[places]) & ~self._taken[places]
        won, first = np.unique(places[best], return_index=True)
        self._taken[won] = True
        kept = np.ones(len(table), bool)
        kept[rows] = False
        kept[rows[best][first]] = True
        return table.filter(kept)

    def _find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = np.searchsorted(self._keys, keys) % len(self._keys)
        rows = np.flatnonzero(self._keys[places] == keys)
        return rows, places[rows]


def _rank(copies: pl.DataFrame) -> np.ndarray:
    """Lowest for a copy with its text, then for the one whose votes have moved furthest, then by content.

    The extra columns come last, so that asking for them changes no other.
    """
    moved = (copies["votes"].clip(-_FURTHEST, _FURTHEST) - 1).abs().clip(0, _FURTHEST).fill_null(-1)
    skipped, unmoved = copies["skip"].is_not_null().to_numpy(), (_FURTHEST - moved).to_numpy()
    whole = copies.drop("community")
    content, everything = (table.hash_rows().to_numpy() for table in (whole.drop(EXTRAS.names(), strict=False), whole))
    return skipped.astype(np.uint64) << 63 | unmoved.astype(np.uint64) << 40 | content >> 32 << 8 | everything >> 56
