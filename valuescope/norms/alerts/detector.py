"""One kind of alert in one community, judged once a day."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from valuescope.events import DAY, Dimension
from valuescope.norms.alerts import cusum, evidence, signals
from valuescope.norms.alerts.baseline import Baseline, Expectation, Past
from valuescope.norms.alerts.incident import BEHAVIOR, CRYSTALLIZATION, NEW_NORMAL, RESOLVED, Change, Incident
from valuescope.norms.alerts.surprise import with_odd_one_out
from valuescope.norms.day import Day

WARM_UP = 14  # days of history before the first is judged
FORGET_AFTER = 56  # days without data, after which the baseline is learned again
SETTLE_AFTER = 21  # days of firing, after which a change is the new normal
CALM, CALM_A_DAY = 4.5, 2.0  # the evidence of a return that resolves an incident, and the most that a day gives
CALM_DAYS = 3  # which that takes at least
COMPANION = 0.6  # of its limit, at which a signal joins an incident that another has opened
THREADS_TRIED = 3
SHRINK_DAYS = 7
HANDOVER = 0.45  # of a signal's size: how far a dump may differ from the live feed that follows it


@dataclass(frozen=True)
class Sample:
    """The rows of a day to judge, and when they became known."""

    day: Day
    rows: np.ndarray
    known_at: int
    residual: np.ndarray  # of the votes, for all the day's rows; `level` is their signed log
    level: np.ndarray
    live: bool = False


@dataclass
class Detector:
    """An incident fires when a CUSUM passes its limit. The baseline then stands still until the incident ends."""

    community: str
    kind: str
    dimensions: list[Dimension]
    baseline: Baseline = field(default_factory=Baseline)
    runs: cusum.Cusum | None = None
    incident: Incident | None = None
    excess: list[np.ndarray] = field(default_factory=list)  # value less expected, on each day of the incident
    moved: np.ndarray | None = None  # [direction, signal] that belong to the incident
    calm: float = 0.0
    accepted_at: int = 0  # when a burst became the new normal before any whole day had shown it

    def __post_init__(self) -> None:
        self._kind, self._dimensions = signals.KINDS[self.kind], tuple(self.dimensions)
        self._signals, self._floor, self._size = _watched(self.kind, self._dimensions)

    @property
    def days_to_learn(self) -> int:
        return max(WARM_UP - len(self.baseline), 0)

    def judge(self, sample: Sample, false_alerts: float) -> None:
        number = sample.day.number
        if len(sample.rows) < signals.LEAST_COMMENTS:
            return
        if self.baseline and number - self.baseline.days[-1] > FORGET_AFTER:
            self.settle(sample.known_at)
            self.baseline, self.runs = Baseline(), None
        reading, today = self._read(sample, sample.rows)
        if self.days_to_learn:
            self.baseline.add(today)
            return

        runs = self.runs = self.runs or cusum.Cusum.zero(len(self._signals))
        before = runs.running_since(number)
        if self.moved is not None and self.incident:
            before = np.minimum(before, self.incident.started_at // DAY)
        expected = self._expect(today, before)
        today, expected = self._without_odd_thread(sample, today, expected, before)
        surprise = self._surprise(today, expected)
        limits = _limits(self.kind, self._dimensions, false_alerts)
        tally = len(sample.rows) * np.array([np.ones(len(surprise)), today.value, expected.mean])
        steps = cusum.steps(surprise, self._size / expected.deviation, expected.days)
        runs.add(number, steps, limits, tally)
        self.baseline.add(today)

        excess = today.value - expected.mean
        if self.moved is not None:
            self._hold(sample, excess, steps, runs.sums >= limits)
        elif (runs.sums >= limits).any():
            self._fire(sample, reading, excess, runs.sums / limits)

    def settle(self, time: int) -> None:
        """Make the open incident the new normal. The past moves to the new level and keeps its spread and rhythm."""
        if self.incident is None:
            return
        if self.moved is None:
            self.accepted_at = time
        else:
            excess = np.array(self.excess)
            # What the other signals did on a few days is mostly noise, so it is shrunk.
            days_seen = (~np.isnan(excess)).sum(0) + np.where(self.moved.any(0), 1e-9, SHRINK_DAYS)
            shift = np.nansum(excess, 0) / days_seen
            self.baseline.shift(self.incident.started_at // DAY, shift)
        self._end(NEW_NORMAL, time)

    def _read(self, sample: Sample, rows: np.ndarray) -> tuple[signals.Reading, Past]:
        reading = self._kind.read(sample.day.normness_of(rows).T, sample.residual[rows])
        audience = np.array([np.log(len(rows)), sample.level[rows].sum() / len(rows)])
        return reading, Past(sample.day.number, reading.value, reading.noise, audience, sample.live)

    def _expect(self, today: Past, before: np.ndarray) -> Expectation:
        return self.baseline.expect(
            today, before, self._floor, HANDOVER * self._size, by_audience=self.kind == CRYSTALLIZATION
        )

    def _surprise(self, today: Past, expected: Expectation) -> np.ndarray:
        value = today.value
        if self.kind == CRYSTALLIZATION:  # a part is not divided just because the rest agrees more than usual
            value = np.concatenate([value[:1], value[1:] + min(value[0] - expected.mean[0], 0)])
        surprise = expected.surprise(value)
        return with_odd_one_out(surprise, expected.past) if self.kind == BEHAVIOR else surprise

    def _without_odd_thread(
        self, sample: Sample, today: Past, expected: Expectation, before: np.ndarray
    ) -> tuple[Past, Expectation]:
        """Judge the day without a thread that makes most of its oddness, if enough comments are left."""
        oddness = np.fmax(np.abs(today.value - expected.mean) / expected.deviation, 0)
        odd = oddness > max(2, 0.7 * oddness.max())
        if odd.any():
            usual_size = np.exp(np.median(self.baseline.audience[:, 0]))
            for thread in evidence.largest_threads(sample.day, sample.rows, THREADS_TRIED):
                rest = sample.rows[sample.day.thread[sample.rows] != thread]
                if len(rest) >= max(signals.LEAST_COMMENTS, 0.3 * usual_size):
                    without = self._read(sample, rest)[1]
                    left = (without.value - expected.mean)[odd] / (today.value - expected.mean)[odd]
                    if np.nan_to_num(left).mean() < 0.4:
                        return without, self._expect(without, before)
        return today, expected

    def _fire(self, sample: Sample, reading: signals.Reading, excess: np.ndarray, strength: np.ndarray) -> None:
        assert self.runs
        direction, lead = np.unravel_index(strength.argmax(), strength.shape)
        self.moved, self.excess, self.calm = strength >= COMPANION, [excess], 0.0
        influence = reading.influence(int(lead))
        if self.kind != CRYSTALLIZATION:
            influence = influence - (reading.value - excess)[lead]
        size = int(self.runs.tally[0, direction, lead])
        order = sorted(np.argwhere(self.moved).tolist(), key=lambda at: -strength[*at])
        changes = [self._change(*at) for at in order]
        found = evidence.gather(changes, size, sample.day, sample.rows, influence * (2 * direction - 1))
        if self.incident:  # a burst opened it, and it has lasted
            self.incident.evidence = found
            return
        started = int(self.runs.start[direction, lead]) * DAY
        self.incident = Incident(self.community, self.kind, started, sample.known_at, found)
        if started <= self.accepted_at:
            self.settle(sample.known_at)

    def _hold(self, sample: Sample, excess: np.ndarray, steps: np.ndarray, over: np.ndarray) -> None:
        assert self.incident and self.moved is not None
        self.incident.evidence.changes += [self._change(*at) for at in np.argwhere(over & ~self.moved).tolist()]
        self.moved |= over
        self.excess.append(excess)
        lasting = steps[self.moved & ~np.isnan(steps)]
        self.calm = max(self.calm + min(-float(lasting.max()), CALM_A_DAY), 0.0) if len(lasting) else self.calm
        if self.calm >= CALM:
            self.baseline.forget(self.incident.started_at // DAY, CALM_DAYS)
            self._end(RESOLVED, sample.known_at)
        elif sample.known_at - self.incident.fired_at >= SETTLE_AFTER * DAY:
            self.settle(sample.known_at)

    def _change(self, direction: int, index: int) -> Change:
        assert self.runs
        signal, (count, value, expected) = self._signals[index], self.runs.tally[:, direction, index]
        baseline, current = expected / count, value / count
        if self.kind == CRYSTALLIZATION:  # as CR, where the usual is 1
            ratio = np.exp(current - baseline) if index == 0 else ((2 + current) / (2 + baseline)) ** 2
            baseline, current = 1, 1 / ratio
        return Change(
            signal.dimension,
            signal.measure,
            round(float(baseline), 3),
            round(float(current), 3),
            signal.words[direction],
        )

    def _end(self, status: str, time: int) -> None:
        assert self.incident
        self.incident.end(status, time)
        self.incident, self.runs, self.moved, self.excess = None, None, None, []


@cache
def _watched(kind: str, dimensions: Sequence[Dimension]) -> tuple[list[signals.Signal], np.ndarray, np.ndarray]:
    """The signals, their floors and their sizes, which all communities share."""
    watched = signals.KINDS[kind].signals(dimensions)
    return watched, np.array([signal.floor for signal in watched]), np.array([signal.size for signal in watched])


@cache
def _limits(kind: str, dimensions: Sequence[Dimension], false_alerts: float) -> np.ndarray:
    """[direction, signal]. A direction that never alerts has a limit out of reach."""
    watched = _watched(kind, dimensions)[0]
    budget = false_alerts * signals.KINDS[kind].share
    rises = cusum.limit(np.array([budget * s.share / (1 if s.rises_only else 2) for s in watched]))
    return np.array([np.where([s.rises_only for s in watched], 1e9, rises), rises])
