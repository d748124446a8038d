"""The Monitor: scored comments and clocks in, windows and incidents out."""

from dataclasses import dataclass, field

import polars as pl

from valuescope.events import Clock, Dimension, community_key
from valuescope.norms.alerts.watch import FALSE_ALERTS
from valuescope.norms.community import Community, Recorder


@dataclass
class Monitor:
    dimensions: list[Dimension]
    false_alerts: float = FALSE_ALERTS
    communities: dict[str, Community] = field(default_factory=dict)

    def add(self, comments: pl.DataFrame) -> None:
        for (name,), rows in comments.partition_by("community", as_dict=True).items():
            self.community(name).add(rows)

    def advance(self, clock: Clock, record: Recorder | None = None) -> None:
        self.community(clock.community).advance(clock, record)

    def allow(self, false_alerts: float) -> None:
        """Change the one setting, from now on."""
        self.false_alerts = false_alerts
        for community in self.communities.values():
            community.watch.false_alerts = false_alerts

    def community(self, name: str) -> Community:
        key = community_key(name)
        if key not in self.communities:
            self.communities[key] = Community.new(name, self.dimensions, self.false_alerts)
        return self.communities[key]
