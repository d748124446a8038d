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

    def close(self, day: Day, start: int, end: int) -> Iterator[tuple[int, list[Episode], hours.Hour | None]]:
        """Go through the hours. For each that needs a look, yield its start, the episodes that it ends, and what
        there is to judge of it."""
        rows = _legible(day, start, end)
        place, starts = (day.time[rows] - start) // HOUR, range(start, end, HOUR)
        values = np.concatenate([np.ones((1, len(rows))), day.normness_of(rows).T])
        sums = _by_hour(values, place, len(starts))
        described = {}
        if len(busy := (sums[:, 0] >= hours.LEAST_COMMENTS).nonzero()[0]):
            nothing, counts = [0.0] * len(values), sums[busy, :1]
            earlier = [self.recent.get(start - back * HOUR, nothing) for back in range(REMEMBERED - 1, 0, -1)]
            trailing = np.concatenate([earlier, sums])[busy[:, None] + np.arange(REMEMBERED)]
            variances = _by_hour(values[1:] ** 2, place, len(starts))[busy] / counts - (sums[busy, 1:] / counts) ** 2
            shares = _largest_threads(day, rows, place, len(starts))[busy] / counts[:, 0]
            described = {
                h.start: h for h in hours.describe((start + HOUR * busy).tolist(), trailing, variances, shares)
            }
        for hour, row in zip(starts, sums.tolist(), strict=True):
            self.recent[hour] = row
            if hour in described or self.episodes:
                yield hour, self._follow(hour), described.get(hour)
        self.recent = {hour: row for hour, row in self.recent.items() if hour >= end - REMEMBERED * HOUR}

    def judge(self, day: Day, hour: hours.Hour, false_alerts: float, quiet: bool) -> Incident | None:
        """The incident that this hour opens. With `quiet`, that can only be a notice."""
        expected = self.usual.expect(hour)
        if sharp := self.usual.sharp(hour, expected, false_alerts * signals.BURST_SHARE):
            return self._open(day, hour, *sharp, quiet)
        if not self.episodes:
            self.usual.learn(hour, expected)
        return None

    def forget(self) -> None:
        """Learn the usual hour again, once a change has become the new normal."""
        self.usual = hours.Hours()
        self.episodes = {kind: episode for kind, episode in self.episodes.items() if kind != BEHAVIOR}

    def _open(self, day: Day, hour: hours.Hour, span: int, excess: np.ndarray, quiet: bool) -> Incident | None:
        rows = _legible(day, hour.start, hour.start + HOUR)
        in_largest = np.isin(day.thread[rows], evidence.largest_threads(day, rows, 1))
        order = np.argsort(-np.abs(excess))[: np.count_nonzero(excess)].tolist()
        lead, direction = order[0], int(np.sign(excess[order[0]]))
        expected, current = self.usual.expect(hour)[span - 1].tolist(), hour.means[span - 1].tolist()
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


def _legible(day: Day, start: int, end: int) -> np.ndarray:
    span = day.rows(start, end)
    return span.start + day.legible[span].nonzero()[0]


def _by_hour(values: np.ndarray, place: np.ndarray, count: int) -> np.ndarray:
    """[hour, column] sums of `values`, which is [column, row]. `place` is each row's hour, and is sorted."""
    edges, sums = place.searchsorted(np.arange(count + 1)), np.zeros((count, len(values)))
    filled = edges[1:] > edges[:-1]
    sums[filled] = np.add.reduceat(values, edges[:-1][filled], axis=1).T
    return sums


def _largest_threads(day: Day, rows: np.ndarray, place: np.ndarray, count: int) -> np.ndarray:
    """The size of each hour's largest thread."""
    pairs, sizes = np.unique((day.thread[rows] * count + place)[day.threaded[rows]], return_counts=True)
    largest = np.zeros(count, np.int64)
    np.maximum.at(largest, pairs % count, sizes)
    return largest
