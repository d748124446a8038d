"""A Monitor that remembers its closed days for the page."""

from dataclasses import dataclass, field

from valuescope.events import Clock, community_key
from valuescope.norms.community import Recorder
from valuescope.norms.monitor import Monitor
from valuescope.norms.windows import Window
from valuescope.report.timeline import Timeline


@dataclass
class History(Monitor):
    timelines: dict[str, Timeline] = field(default_factory=dict)
    days_kept: int | None = None  # of each community; by default all

    def advance(self, clock: Clock, record: Recorder | None = None) -> None:
        timeline = self.timeline(clock.community)

        def remember(window: Window) -> None:
            timeline.record(window, self.days_kept)
            if record:
                record(window)

        super().advance(clock, remember)

    def timeline(self, name: str) -> Timeline:
        return self.timelines.setdefault(community_key(name), Timeline())

    def forget(self, name: str) -> None:
        del self.communities[community_key(name)], self.timelines[community_key(name)]
