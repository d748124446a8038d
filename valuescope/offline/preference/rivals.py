"""One community's votes, and the predictions that a head is compared with."""

from functools import cached_property

import numpy as np
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import DAY
from valuescope.models import preference
from valuescope.norms.exposure import signed_log
from valuescope.offline.preference import context, regression
from valuescope.offline.preference.accuracy import BASELINE
from valuescope.offline.preference.comments import TEST
from valuescope.offline.preference.regression import Rows

LENGTH, EXPOSURE, CONTEXT, BUNDLE, AUTHOR = "length", "exposure", "exposure in context", "bundle", "bundle + author"
HALF_LIFE, LEAST_WEIGHT = 30 * DAY, 0.15  # recent comments say more about the next ones


class Votes:
    """Predictions are for every row. No fit sees a test row, and a feature sees only what its comment could."""

    def __init__(self, comments: pl.DataFrame) -> None:
        self.comments = comments
        split, time = comments["split"].to_numpy(), comments["created_utc"].to_numpy()
        self.tested = split == TEST
        weight = LEAST_WEIGHT + 0.5 ** (np.maximum(time[~self.tested].max() - time, 0) / HALF_LIFE)
        self._even, self._recent = Rows(split, np.ones(len(split))), Rows(split, weight / weight[~self.tested].mean())
        self.teaching = Rows(np.where(comments["teaches"], split, TEST), self._recent.weight)  # for heads
        self.taught = np.flatnonzero(self.teaching.split != TEST)
        votes = comments["votes"].to_numpy()
        self.level = signed_log(votes.astype(np.float64))
        seen = np.sort(votes[~self.tested])
        self.rank = (np.searchsorted(seen, votes) + np.searchsorted(seen, votes, "right")) / (2 * len(seen))

    @cached_property
    def expected(self) -> np.ndarray:
        """The rank of each comment's votes that its exposure explains."""
        return regression.blend(self._columns("spot", "context"), self.rank, self._recent)

    @cached_property
    def spread(self) -> float:
        return max(float((self.rank - self.expected)[~self.tested].std()), 0.01)

    @property
    def target(self) -> np.ndarray:
        """What a head learns. Ranks order votes better than logs do, which follow a few viral comments."""
        return (self.rank - self.expected) / self.spread

    def trivial(self) -> dict[str, np.ndarray]:
        """Length, whichever way round suited the earlier votes, and boosted trees on the spot."""
        length = np.log1p(self.comments["text"].str.len_chars().to_numpy())
        longer_wins = length[~self.tested] @ (self.rank[~self.tested] - 0.5) >= 0
        exposure = regression.trees(self._columns("spot"), self.level, self._even)
        return {LENGTH: length if longer_wins else -length, EXPOSURE: exposure}

    def beside(self, features: np.ndarray, head: np.ndarray) -> dict[str, np.ndarray]:
        """A head's predictions with exposure added back, among its rivals and the other input variants."""
        found = self.trivial() | {CONTEXT: self.expected}
        width = preference.width_of(features)

        def line(target: np.ndarray, rows: Rows, scale: np.ndarray) -> np.ndarray:
            return features @ regression.ridge(features, target, rows, scale)[1].astype(np.float32)

        embedding = np.concatenate([np.ones(width), np.zeros(features.shape[1] - width - 1), [1]])
        found[BASELINE] = found[EXPOSURE] + line(self.level - found[EXPOSURE], self._even, embedding)
        for name, inputs in (("comment", preference.COMMENT), ("comment + post", preference.POST)):
            found[name] = line(self.rank, self.teaching, preference.scale(width, inputs))
        found[BUNDLE] = self.expected + self.spread * head
        if self.comments["author"].count():
            errors = self.rank - found[BUNDLE]
            known = np.column_stack([self._columns("record", "spot", "context"), head])
            known = np.column_stack([known, context.surprises(self.comments, errors)])
            found[AUTHOR] = found[BUNDLE] + regression.blend(known, errors, self._recent)
        return found

    def _columns(self, *names: str) -> np.ndarray:
        return np.column_stack([self.comments[name].to_numpy() for name in names])


def by_community(comments: pl.DataFrame) -> dict[str, Votes]:
    """Those with earlier threads to learn from."""
    parts = comments.partition_by("community", as_dict=True).items()
    found = {str(name): Votes(rows) for (name,), rows in parts if (rows["teaches"] & (rows["split"] != TEST)).any()}
    if not found:
        raise ValuescopeError("the comments with mature votes are in too few threads to hold the latest ones out")
    return found
