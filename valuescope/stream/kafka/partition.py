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
    told: dict[str, str] = field(default_factory=dict)  # the status last delivered, by community and incident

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
        for note in scored.notes:
            self.monitor.community(note.community).note(note)
        for acceptance in scored.acceptances:
            self.monitor.community(acceptance.community).accept(acceptance.kind)
        groups: tuple[list, ...] = scored.clocks, scored.notes, scored.acceptances
        names = {*scored.comments["community"], *(each.community for group in groups for each in group)}
        return set(map(community_key, names))


def _progress(clock: Clock) -> tuple[int, bool, bool]:
    return clock.time, clock.final, clock.live
