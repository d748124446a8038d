"""Sharp changes in how people write, judged at the end of each hour."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from valuescope.events import HOUR, Dimension
from valuescope.norms.alerts import evidence, hours, signals
from valuescope.norms.alerts.incident import BEHAVIOR, THREAD_BURST, Change, Incident
from valuescope.norms.day import Day

CALM = 0.25  # standard deviations
CALM_HOURS, CALM_COMMENTS = 6, 100
LEAST_ELSEWHERE = 10  # comments outside the largest thread, to tell whether they take part
REMEMBERED = hours.LOOK_BACK + max(hours.SPANS)


@dataclass
class Episode:
    """A burst in progress."""

    incident: Incident
    dimension: int
    direction: int
    sharp_level: float  # these and `total` are normness times `direction`
    calm_level: float
    last_sharp: int
    comments: float = 0  # since `last_sharp`, and their summed normness
    total: float = 0


@dataclass
class Bursts:
    community: str
    dimensions: list[Dimension]
    usual: hours.Hours = field(default_factory=hours.Hours)
    recent: dict[int, list[float]] = field(default_factory=dict)  # each hour's count and summed normness
    episodes: dict[str, Episode] = field(default_factory=dict)  # at most one of each kind

    def close(self, day: Day, start: int, end: int) -> Iterator[tuple[int, list[Episode]]]:
        """Go through the hours. For each that needs a look, yield its start and the episodes that it ends."""
        edges = np.searchsorted(day.time, np.arange(start, end + 1, HOUR))
        running = (np.column_stack([np.ones(len(day)), day.normness]) * day.legible[:, None]).cumsum(0)
        sums = np.diff(np.vstack([np.zeros(running.shape[1]), running])[edges], axis=0)
        for hour, row in zip(range(start, end, HOUR), sums.tolist(), strict=True):
            self.recent[hour] = row
            if row[0] >= hours.LEAST_COMMENTS or self.episodes:
                yield hour, self._follow(hour)
        self.recent = {hour: row for hour, row in self.recent.items() if hour >= end - REMEMBERED * HOUR}

    def judge(self, day: Day, start: int, false_alerts: float, quiet: bool) -> Incident | None:
        """The incident that this hour opens. With `quiet`, that can only be a notice."""
        rows = np.arange(len(day))[day.rows(start, start + HOUR)]
        rows = rows[day.legible[rows]]
        if len(rows) < hours.LEAST_COMMENTS:
            return None
        nothing = [0.0] * (1 + len(self.dimensions))
        sums = np.array([self.recent.get(start - back * HOUR, nothing) for back in reversed(range(REMEMBERED))])
        in_largest = np.isin(day.thread[rows], evidence.largest_threads(day, rows, 1))
        hour = self.usual.describe(start, sums, day.normness[rows].var(0), float(in_largest.mean()))
        if sharp := self.usual.sharp(hour, false_alerts * signals.BURST_SHARE):
            return self._open(day, rows, in_largest, hour, *sharp, quiet)
        if not self.episodes:
            self.usual.learn(hour)
        return None

    def forget(self) -> None:
        """Learn the usual hour again, once a change has become the new normal."""
        self.usual = hours.Hours()
        self.episodes = {kind: episode for kind, episode in self.episodes.items() if kind != BEHAVIOR}

    def _open(
        self,
        day: Day,
        rows: np.ndarray,
        in_largest: np.ndarray,
        hour: hours.Hour,
        span: int,
        excess: np.ndarray,
        quiet: bool,
    ) -> Incident | None:
        order = np.argsort(-np.abs(excess))[: np.count_nonzero(excess)].tolist()
        lead, direction = order[0], int(np.sign(excess[order[0]]))
        expected, current = hour.expected[span - 1].tolist(), hour.means[span - 1].tolist()
        push = (day.normness[rows, lead] - expected[lead]) * direction
        kind = THREAD_BURST if self._confined(in_largest, push) else BEHAVIOR
        if kind in self.episodes or (quiet and kind == BEHAVIOR):
            return None
        changes = [
            Change(
                d.name, "mean normness", round(expected[i], 3), round(current[i], 3), d.comparatives[int(excess[i] > 0)]
            )
            for i in order
            for d in [self.dimensions[i]]
        ]
        found = evidence.gather(changes, int(hour.counts[span - 1]), day, rows, push)
        if kind == THREAD_BURST:
            found.threads = evidence.gather([], 0, day, rows, in_largest * 1.0).threads
        end = hour.start + HOUR
        incident = Incident(self.community, kind, end - span * HOUR, end, found)
        usual, deviation = (values[lead].item() for values in self.usual.usual())
        level = max(direction * expected[lead], direction * usual)
        sharp, calm = level + hours.SHARP * deviation, level + CALM * deviation
        self.episodes[kind] = Episode(incident, lead, direction, sharp, calm, end)
        return incident

    def _confined(self, in_largest: np.ndarray, push: np.ndarray) -> bool:
        """Whether the largest thread is alone in it. Where one thread is usually all there is, it is the community."""
        if not in_largest.any():
            return False
        if (~in_largest).sum() < LEAST_ELSEWHERE:
            return self.usual.usual_largest_share() < 0.8
        return bool(push[~in_largest].mean() < 0.4 * push[in_largest].mean())

    def _follow(self, hour: int) -> list[Episode]:
        ended = []
        for kind, episode in list(self.episodes.items()):
            count, total = self.recent[hour][0], episode.direction * self.recent[hour][1 + episode.dimension]
            if count >= LEAST_ELSEWHERE and total > count * episode.sharp_level:
                episode.last_sharp, episode.comments, episode.total = hour + HOUR, 0, 0
                continue
            episode.comments += count
            episode.total += total
            long_enough = episode.comments >= CALM_COMMENTS and hour + HOUR - episode.last_sharp >= CALM_HOURS * HOUR
            if long_enough and episode.total < episode.comments * episode.calm_level:
                ended.append(self.episodes.pop(kind))
        return ended
