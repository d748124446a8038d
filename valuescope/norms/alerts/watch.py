"""All the alerts of one community."""

from dataclasses import dataclass, field, replace

import numpy as np

from valuescope.events import DAY, HOUR, VOTE_DELAY, Dimension
from valuescope.norms.alerts import burst
from valuescope.norms.alerts.detector import SETTLE_AFTER, Detector, Sample
from valuescope.norms.alerts.incident import (
    BEHAVIOR,
    CRYSTALLIZATION,
    FIRING,
    KINDS,
    PREFERENCE,
    RESOLVED,
    THREAD_BURST,
    Incident,
)
from valuescope.norms.day import Day
from valuescope.norms.exposure import Exposure, Votes

FALSE_ALERTS = 1.0  # a year, in one community, over all kinds
STALE_AFTER = 3  # days


@dataclass
class Watch:
    """Feed it, in time order: each day's hours as they close, the day at its end, and its votes a day later.

    It owns the exposure fit, because that has to stand still with the baseline of an alert on votes.
    """

    detectors: dict[str, Detector]
    bursts: burst.Bursts
    exposure: Exposure = field(default_factory=Exposure)
    ended: list[Incident] = field(default_factory=list)
    passed_bursts: list[tuple[int, int]] = field(default_factory=list)  # today's, which its daily judgement leaves out
    false_alerts: float = FALSE_ALERTS
    live: bool = False  # whether the latest clock was

    @classmethod
    def new(cls, community: str, dimensions: list[Dimension], false_alerts: float = FALSE_ALERTS) -> "Watch":
        detectors = {kind: Detector(community, kind, dimensions) for kind in KINDS}
        return cls(detectors, burst.Bursts(community, dimensions), false_alerts=false_alerts)

    def __post_init__(self) -> None:
        # Saved state holds two copies of an incident that a burst opened.
        if (episode := self.bursts.episodes.get(BEHAVIOR)) and (incident := self.detectors[BEHAVIOR].incident):
            episode.incident = incident

    @property
    def open(self) -> list[Incident]:
        notice = self.bursts.episodes.get(THREAD_BURST)
        alerts = [detector.incident for detector in self.detectors.values() if detector.incident]
        return [*alerts, notice.incident] if notice else alerts

    @property
    def days_to_learn(self) -> dict[str, int]:
        return {kind: detector.days_to_learn for kind, detector in self.detectors.items()}

    @property
    def incidents(self) -> list[Incident]:
        return sorted([*self.ended, *self.open], key=lambda incident: (incident.fired_at, incident.kind))

    def close_hours(self, day: Day, start: int, end: int) -> None:
        behavior = self.detectors[BEHAVIOR]
        for hour, over, described in self.bursts.close(day, start, end):
            for episode in over:
                episode.incident.end(RESOLVED, hour + HOUR)
                self.ended.append(episode.incident)
                if episode.incident is behavior.incident:
                    behavior.incident = None
                    self.passed_bursts.append((episode.incident.started_at, episode.last_sharp))
            quiet = behavior.incident is not None
            opened = self.bursts.judge(day, described, self.false_alerts, quiet) if described else None
            if opened and opened.kind == BEHAVIOR:
                behavior.incident = opened

    def close_day(self, day: Day) -> None:
        kept = day.judged
        for span in self.passed_bursts:
            kept[day.rows(*span)] = False
        self.passed_bursts = []
        nothing = np.zeros(len(day))
        self._judge(BEHAVIOR, Sample(day, np.flatnonzero(kept), day.end, nothing, nothing))
        behavior = self.detectors[BEHAVIOR]
        if behavior.moved is not None:  # the daily detector has taken over from the burst, if there was one
            self.bursts.episodes.pop(BEHAVIOR, None)
        elif behavior.incident and day.end - behavior.incident.fired_at >= SETTLE_AFTER * DAY:
            self.accept(BEHAVIOR, day.end)

    def votes(self, day: Day, yesterday: Day | None) -> Votes:
        incidents = (self.detectors[kind].incident for kind in (PREFERENCE, CRYSTALLIZATION))
        held_since = min((incident.started_at // DAY for incident in incidents if incident), default=None)
        return self.exposure.adjust(day, yesterday, held_since)

    def close_votes(self, day: Day, yesterday: Day | None) -> Votes:
        votes = self.votes(day, yesterday)
        self.exposure.learn(day, votes)
        rows = np.flatnonzero(~np.isnan(votes.level) & day.judged)
        sample = Sample(day, rows, day.end + VOTE_DELAY, votes.residual, votes.level)
        for kind in (PREFERENCE, CRYSTALLIZATION):
            self._judge(kind, sample)
        return votes

    def go_live(self, before: int, now: int) -> None:
        """A live clock has moved from `before` to `now`. That makes news of what just fired or is still going on."""
        for incident in self.incidents:
            judged = self.detectors[incident.kind].baseline.days.tolist() if incident.kind in KINDS else []
            current = incident.status == FIRING and bool(judged) and now // DAY - judged[-1] <= STALE_AFTER
            incident.live |= current or incident.fired_at > max(before, now - STALE_AFTER * DAY)

    def accept(self, kind: str, time: int) -> None:
        """Take the open incident of a kind as the new normal."""
        incident = self.detectors[kind].incident
        self.detectors[kind].settle(time)
        self._file(incident)

    def _judge(self, kind: str, sample: Sample) -> None:
        incident = self.detectors[kind].incident
        self.detectors[kind].judge(replace(sample, live=self.live), self.false_alerts)
        self._file(incident)

    def _file(self, incident: Incident | None) -> None:
        if incident is None or incident.status == FIRING:
            return
        self.ended.append(incident)
        began = incident.started_at // DAY
        if incident.kind != BEHAVIOR:
            self.exposure.forget(keep_earlier=incident.status == RESOLVED, day=began)
        elif incident.status != RESOLVED:
            self.bursts.forget()
