"""The windows that a Monitor records as days close, measured in batches."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from valuescope.events import Dimension
from valuescope.norms.community import Community
from valuescope.norms.table import tabulate
from valuescope.norms.windows import Window
from valuescope.report.view import community_view

WINDOWS_PER_BATCH = 256


class History:
    """Hands every measured table to `keep`, and holds on to what the page's trends need."""

    def __init__(
        self, dimensions: Sequence[Dimension], page: str, keep: Callable[[pl.DataFrame], object] = len
    ) -> None:
        self._dimensions = dimensions
        self._page, self._keep = page, keep
        self._waiting: list[Window] = []
        self._trends: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def record(self, window: Window) -> None:
        self._waiting.append(window)
        if len(self._waiting) >= WINDOWS_PER_BATCH:
            self._measure()

    def view(self, community: Community, counts: Mapping[str, int]) -> dict[str, Any]:
        self._measure()
        latest = tabulate(community.windows(), self._dimensions)
        trends = _once(pl.concat([*self._trends[community.name], latest])).sort("end", maintain_order=True)
        return community_view(community, latest, trends, counts, self._page)

    def finish(self, community: Community, counts: Mapping[str, int]) -> dict[str, Any]:
        """Record the windows as they stand, and let go of the community."""
        view = self.view(community, counts)
        for window in community.unrecorded():
            self.record(window)
        self._measure()
        del self._trends[community.name]
        return view

    def _measure(self) -> None:
        if self._waiting:
            table = tabulate(self._waiting, self._dimensions)
            self._waiting = []
            self._keep(table.filter(pl.col("comments") > 0))
            trends = table.filter(pl.col("window").is_in(["day", "week"]))
            for (name,), rows in trends.partition_by("community", as_dict=True).items():
                self._trends[name].append(rows)


def _once(table: pl.DataFrame) -> pl.DataFrame:
    return table.unique(["series", "window", "end", "dimension", "bin"], keep="first", maintain_order=True)
