"""One pass of the real detectors over a sequence of days, with shifts planted in copies of it on the way."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from valuescope.events import DAY, HOUR, VOTE_DELAY
from valuescope.norms.alerts import hours
from valuescope.norms.alerts.incident import BEHAVIOR, CRYSTALLIZATION, PREFERENCE, THREAD_BURST, Incident
from valuescope.norms.alerts.watch import Watch
from valuescope.norms.day import Day
from valuescope.offline import peers, plants

HORIZON = 7  # days in which a planted shift has to be found
EARLIEST_PLANT = 28  # days into the history
BUSY_HOUR, BURST_HOURS = 100, 2
EXPECTED_KIND = {
    plants.NORMNESS: BEHAVIOR,
    plants.TOGETHER: BEHAVIOR,
    plants.CORRELATION: PREFERENCE,
    plants.VARIANCE: CRYSTALLIZATION,
}


@dataclass(frozen=True)
class Trial:
    what: str
    delay: float | None  # seconds from the first evidence to the alert; None if it was missed
    alerts: int = 0
    position: int = 0  # of the first planted day
    series: int = 0  # the peers' series that it moves,
    values: tuple[float, ...] = ()  # and that series on the planted days


@dataclass
class Run:
    numbers: list[int]
    incidents: list[Incident] = field(default_factory=list)
    judged_days: int = 0
    series: list[np.ndarray] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    @property
    def alerts(self) -> list[Incident]:
        return [incident for incident in self.incidents if incident.kind != THREAD_BURST]


def step(watch: Watch, day: Day, previous: Day | None) -> np.ndarray:
    """A whole day with its votes. Returns the peers' series."""
    watch.close_hours(day, day.start, day.end)
    watch.close_day(day)
    votes = watch.close_votes(day, previous if previous and previous.end == day.start else None)
    return peers.daily_series(day, votes.residual)


def run(watch: Watch, days: Sequence[Day], random: np.random.Generator, plantings: int = 0) -> Run:
    """At `plantings` random midnights, plant each lasting shift; in as many busy hours, plant a burst."""
    result = Run([day.number for day in days])
    covariance = np.cov(np.concatenate([day.normness for day in days]).T, bias=True)
    whole_weeks = [
        i
        for i in range(EARLIEST_PLANT, len(days) - HORIZON)
        if days[i + HORIZON - 1].end - days[i].start == HORIZON * DAY
    ]
    starts = set(random.permutation(whole_weeks)[:plantings].tolist())
    busy = [(i, hour) for i, day in enumerate(days) for hour in _busy_hours(day)]
    bursts = {busy[i][0]: busy[i][1] for i in random.permutation(len(busy))[:plantings]}
    for i, day in enumerate(days):
        quiet = not any(detector.incident for detector in watch.detectors.values())
        if i in starts and quiet:
            result.trials += [_lasting(watch, days, i, what, random, covariance) for what in EXPECTED_KIND]
        if i in bursts and quiet and len(watch.bursts.usual) >= hours.WARM_UP:
            result.trials += [_burst(watch, day, bursts[i], what, random, covariance) for what in plants.BURSTS]
        learning, last = watch.detectors[BEHAVIOR].days_to_learn, watch.detectors[BEHAVIOR].baseline.days[-1:]
        result.series.append(step(watch, day, days[i - 1] if i else None))
        result.judged_days += not learning and watch.detectors[BEHAVIOR].baseline.days[-1].item() != last.item()
    result.incidents = watch.incidents
    return result


def _plant(what: str, day: Day, random: np.random.Generator) -> plants.Plant:
    return plants.Plant(what, int(random.integers(len(day.dimensions))), int(random.choice([-1, 1])))


def _lasting(
    watch: Watch, days: Sequence[Day], first: int, what: str, random: np.random.Generator, covariance: np.ndarray
) -> Trial:
    watch, start, previous = deepcopy(watch), days[first].start, days[first - 1]
    plant, dimensions = _plant(what, previous, random), previous.dimensions
    series = {plants.VARIANCE: -1, plants.CORRELATION: len(dimensions) + plant.dimension}.get(what, plant.dimension)
    known, values = {incident.id for incident in watch.incidents}, []
    for real in days[first : first + HORIZON]:
        day = plant.apply(real, start, random, covariance)
        values.append(step(watch, day, previous)[series])
        previous = day
    new = [each for each in watch.incidents if each.id not in known and each.kind != THREAD_BURST]
    found = [
        each.fired_at - start - VOTE_DELAY * (each.kind != BEHAVIOR)
        for each in new
        if each.kind == EXPECTED_KIND[what]
        and (what == plants.VARIANCE or dimensions[plant.dimension] in each.dimensions)
    ]
    return Trial(what, min(found, default=None), len(new), first, series, tuple(values))


def _burst(watch: Watch, day: Day, start: int, what: str, random: np.random.Generator, covariance: np.ndarray) -> Trial:
    watch = deepcopy(watch)
    planted = _plant(what, day, random).apply(day, start, random, covariance, start + BURST_HOURS * HOUR)
    watch.close_hours(planted, day.start, start + BURST_HOURS * HOUR)
    found = [each.fired_at - start for each in watch.incidents if each.kind == BEHAVIOR and each.fired_at > start]
    return Trial(what, min(found, default=None), len(found))


def _busy_hours(day: Day) -> list[int]:
    edges = np.arange(day.start, day.end + 1, HOUR)
    busy = np.diff(np.searchsorted(day.time, edges)) >= BUSY_HOUR
    return edges[:-2][busy[:-1] & busy[1:]].tolist()
