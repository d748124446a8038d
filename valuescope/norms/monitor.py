"""The Monitor: scored comments and clocks in, windows out."""

from dataclasses import dataclass, field

import polars as pl

from valuescope.events import Clock, Dimension, community_key
from valuescope.norms.community import Community, Recorder


@dataclass
class Monitor:
    dimensions: list[Dimension]
    communities: dict[str, Community] = field(default_factory=dict)

    def add(self, comments: pl.DataFrame) -> None:
        for (name,), rows in comments.partition_by("community", as_dict=True).items():
            self.community(name).add(rows)

    def advance(self, clock: Clock, record: Recorder | None = None) -> None:
        self.community(clock.community).advance(clock, record)

    def community(self, name: str) -> Community:
        key = community_key(name)
        if key not in self.communities:
            self.communities[key] = Community.new(name, self.dimensions)
        return self.communities[key]
