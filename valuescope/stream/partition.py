"""The state behind one partition of the scored topic."""

from dataclasses import dataclass, field

from valuescope.events import Clock, community_key
from valuescope.norms.community import Community
from valuescope.norms.monitor import Monitor
from valuescope.stream.wire import Scored


@dataclass
class Partition:
    """A Monitor fed by several lanes, the partitions of the events topic, which are scored at different speeds.

    A community's time is that of its slowest lane, so a slow worker delays its windows and never changes them.
    A row is late by the clock of its own lane, for the same reason.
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
        changed = set()
        for table, take in ((scored.comments, Community.add), (scored.readings, Community.read)):
            for (name,), rows in table.partition_by("community", as_dict=True).items():
                take(self.monitor.community(name), rows, self.clocks.get(community_key(name), {}).get(scored.lane))
                changed.add(name)
        for clock in scored.clocks:
            lanes = self.clocks.setdefault(community_key(clock.community), {})
            before = min(lanes.values(), key=_progress) if len(lanes) == self.lanes else None
            lanes[scored.lane] = max(clock, lanes.get(scored.lane, clock), key=_progress)
            if len(lanes) == self.lanes and (slowest := min(lanes.values(), key=_progress)) != before:
                self.monitor.advance(slowest)
                changed.add(clock.community)
        for note in scored.notes:
            self.monitor.community(note.community).note(note)
        for acceptance in scored.acceptances:
            self.monitor.community(acceptance.community).accept(acceptance.kind)
        changed.update(note.community for note in scored.notes)
        changed.update(acceptance.community for acceptance in scored.acceptances)
        return set(map(community_key, changed))


def _progress(clock: Clock) -> tuple[int, int, bool]:
    return clock.time, clock.voted, clock.live
