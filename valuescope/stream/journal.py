"""What `backfill` needs of a replay besides its windows. It is stored in the metadata of `norms.parquet`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from valuescope.events import DAY, VOTE_DELAY, Dimension, Note, community_key
from valuescope.norms.alerts.incident import Incident
from valuescope.norms.community import NOT_ENGLISH, Community, Recorder
from valuescope.norms.windows import PREDICTED, Window

FORMAT = 1
KEY = "valuescope_journal"


@dataclass
class Entry:
    """One community."""

    name: str = ""
    end: int = 0  # its last clock
    counted: list[tuple[int, str, int]] = field(default_factory=list)  # day, outcome, comments
    learning: list[tuple[int, dict[str, int]]] = field(default_factory=list)  # days still needed, from a time on
    notes: list[Note] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)


@dataclass
class Journal:
    format: int
    dimensions: list[Dimension]
    entries: dict[str, Entry]

    @classmethod
    def new(cls, dimensions: list[Dimension], skipped: Iterable[tuple[str, int, str, int]]) -> "Journal":
        journal = cls(FORMAT, dimensions, {})
        for community, day, reason, count in sorted(skipped):
            journal._entry(community).counted.append((day, reason, count))
        return journal

    def recorder(self, community: Community, then: Recorder) -> Recorder:
        """Hands each window on to `then`."""
        entry = self._entry(community.name)

        def record(window: Window) -> None:
            if window.span == "day":
                if window.series == PREDICTED:
                    _count(entry, community, window.start // DAY)
                _learn(entry, community, window.end + VOTE_DELAY * (window.series != PREDICTED))
            then(window)

        return record

    def finish(self, community: Community) -> None:
        entry = self._entry(community.name)
        entry.name, entry.end = community.name, community.now
        entry.notes, entry.incidents = community.notes, community.watch.incidents
        if community.now // DAY in community.held:
            _count(entry, community, community.now // DAY)
        entry.learning = [(min(time, entry.end), needed) for time, needed in entry.learning]
        _learn(entry, community, community.now)

    def metadata(self) -> dict[str, str]:
        return {KEY: msgspec.json.encode(self, order="sorted").decode()}

    def _entry(self, community: str) -> Entry:
        return self.entries.setdefault(community_key(community), Entry())


def _count(entry: Entry, community: Community, day: int) -> None:
    rows = community.held[day]
    entry.counted += [(day, "scored", rows["skip"].null_count()), (day, NOT_ENGLISH, int((~rows["english"]).sum()))]


def _learn(entry: Entry, community: Community, time: int) -> None:
    needed = community.watch.days_to_learn
    if not entry.learning or entry.learning[-1][1] != needed:
        entry.learning.append((time, needed))
