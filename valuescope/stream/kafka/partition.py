"""The state behind one partition of the scored topic."""

from dataclasses import dataclass, field

from valuescope.events import Clock, community_key
from valuescope.norms.monitor import Monitor
from valuescope.stream.kafka.wire import Scored


@dataclass
class Partition:
    """A Monitor fed by several lanes, the partitions of the events topic, which are scored at different speeds.

    A community's time is that of its slowest lane, so a slow worker delays its windows and never changes them.
    """

    monitor: Monitor
    lanes: int
    applied: dict[int, int] = field(default_factory=dict)  # the last events offset of each lane
    clocks: dict[str, dict[int, Clock]] = field(default_factory=dict)  # by community and lane

    def apply(self, scored: Scored) -> set[str]:
        """Returns the keys of the communities that changed. Applying a message again does nothing."""
        if scored.offset <= self.applied.get(scored.lane, -1):
            return set()
        self.applied[scored.lane] = scored.offset
        self.monitor.add(scored.comments)
        for clock in scored.clocks:
            lanes = self.clocks.setdefault(community_key(clock.community), {})
            lanes[scored.lane] = max(clock, lanes.get(scored.lane, clock), key=_progress)
            if len(lanes) == self.lanes:
                self.monitor.advance(min(lanes.values(), key=_progress))
        names = {*scored.comments["community"], *(clock.community for clock in scored.clocks)}
        return set(map(community_key, names))


def _progress(clock: Clock) -> tuple[int, bool]:
    return clock.time, clock.final
