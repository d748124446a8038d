"""An incident: one change in one community, from firing to its end."""

from dataclasses import dataclass, field

FORMAT = 1
BEHAVIOR, PREFERENCE, CRYSTALLIZATION = "behavior_shift", "preference_shift", "crystallization_drop"
KINDS = (BEHAVIOR, PREFERENCE, CRYSTALLIZATION)
THREAD_BURST = "thread_burst"  # a notice, not an alert
FIRING, RESOLVED, NEW_NORMAL = "firing", "resolved", "new_normal"


@dataclass
class Change:
    """One statistic that moved."""

    dimension: str | None  # None for agreement over all comments
    measure: str
    baseline: float
    current: float
    words: str


@dataclass
class Thread:
    id: str
    title: str | None


@dataclass
class Comment:
    id: str
    thread: str | None


@dataclass
class Evidence:
    changes: list[Change]  # the strongest first
    sample_size: int
    threads: list[Thread] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)


@dataclass
class Incident:
    community: str
    kind: str
    started_at: int
    fired_at: int
    evidence: Evidence
    status: str = FIRING
    ended_at: int | None = None
    live: bool = False  # a live feed has seen it open; only then is anyone told

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.fired_at}"

    @property
    def dimensions(self) -> list[str]:
        return list(dict.fromkeys(change.dimension for change in self.evidence.changes if change.dimension))

    def end(self, status: str, time: int) -> None:
        self.status, self.ended_at = status, max(time, self.fired_at)
