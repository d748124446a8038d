"""The Monitor's windows as Prometheus metrics. A value with too little data is absent, never zero."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import polars as pl
from prometheus_client import Metric
from prometheus_client.registry import Collector

from valuescope.norms.alerts.incident import KINDS, THREAD_BURST
from valuescope.norms.alerts.message import iso
from valuescope.norms.community import Community
from valuescope.norms.table import tabulate
from valuescope.norms.windows import ALL, PREDICTED

PREFIX = "valuescope_"
BINNED_WINDOWS = ["week", "28d"]
_WINDOW = ("community", "series", "window")
_CURVE = (*_WINDOW, "dimension")
_BIN = (*_CURVE, "bin", "level")


@dataclass(frozen=True)
class Gauge:
    name: str
    column: str  # of norms.parquet
    labels: tuple[str, ...]
    help: str


GAUGES = (
    Gauge("window_comments", "comments", _WINDOW, "Comments in the window."),
    Gauge("overall_crystallization", "overall_cr", _WINDOW, "CR over all the window's comments."),
    Gauge("normness", "normness", ("community", "window", "dimension"), "Mean normness, from 0 to 1."),
    Gauge("point_of_maximum_return", "pmr", _CURVE, "PMR: the normness at which the curve peaks."),
    Gauge("potential_return_difference", "prd", _CURVE, "PRD: the curve's area above zero less its area below."),
    Gauge("bin_comments", "count", _BIN, "Comments in the bin."),
    Gauge("norm_intensity", "ni", _BIN, "NI: the bin's mean preference. The five bins make the RPM curve."),
    Gauge("norm_intensity_low", "ni_low", _BIN, "Lower end of NI's 95% interval."),
    Gauge("norm_intensity_high", "ni_high", _BIN, "Upper end of NI's 95% interval."),
    Gauge("crystallization", "cr", _BIN, "CR: one over the variance of preference in the bin."),
)
Sample = tuple[str, dict[str, str], float]
_OTHERS = {
    "comments": ("counter", "Comments received, by what became of them."),
    "event_time_seconds": ("gauge", "The time up to which the community's windows are complete."),
    "live": ("gauge", "1 if the community's latest clock came from a live feed."),
    "votes_mature_ratio": ("gauge", "The share of day-old comments that have mature votes."),
    "alert_firing": ("gauge", "1 while an incident of this kind is open."),
    "alert_started_timestamp_seconds": ("gauge", "When the change behind an open incident began."),
    "alert_learning_days": ("gauge", "Days of history still needed before this kind can fire."),
    "alerts": ("counter", "Incidents that have fired."),
    "watch_list": ("gauge", "NI over 28 days, for the levels whose votes are strong and divided."),
    "note_timestamp_seconds": ("gauge", "The date of an event that a moderator noted."),
}


def samples(community: Community) -> list[Sample]:
    own = {"community": community.name}
    found: list[Sample] = [("comments", own | {"outcome": outcome}, n) for outcome, n in community.counts.items()]
    if community.now:
        found.append(("event_time_seconds", own, community.now))
    found.append(("live", own, community.live))
    if (share := community.share_voted()) is not None:
        found.append(("votes_mature_ratio", own, share))
    found += _alert_samples(community)
    table = tabulate([window for window in community.windows() if window.span != ALL], community.dimensions)
    table = table.with_columns(pl.col("bin").cast(pl.String))
    for dimension, level, ni in table.filter("watch", window="28d").select("dimension", "level", "ni").rows():
        found.append(("watch_list", own | {"dimension": dimension, "level": level}, ni))
    for gauge in GAUGES:
        rows = table if "series" in gauge.labels else table.filter(series=PREDICTED)
        if "bin" in gauge.labels:
            rows = rows.filter(pl.col("window").is_in(BINNED_WINDOWS))
        rows = rows.select(*gauge.labels, gauge.column).drop_nulls().unique(gauge.labels, maintain_order=True)
        found += [(gauge.name, dict(zip(gauge.labels, row, strict=False)), row[-1]) for row in rows.iter_rows()]
    return found


def _alert_samples(community: Community) -> Iterator[Sample]:
    watch = community.watch
    for kind in (*KINDS, THREAD_BURST):
        labels = {"community": community.name, "kind": kind}
        incident = next((each for each in watch.open if each.kind == kind), None)
        yield "alert_firing", labels, incident is not None
        yield "alerts", labels, sum(each.kind == kind for each in watch.incidents)
        if incident:
            about = {"dimensions": ",".join(incident.dimensions)}
            yield "alert_started_timestamp_seconds", labels | about, incident.started_at
    for kind, days in watch.days_to_learn.items():
        yield "alert_learning_days", {"community": community.name, "kind": kind}, days
    for note in community.notes:
        labels = {"community": community.name, "date": iso(note.time)[:10], "text": note.text}
        yield "note_timestamp_seconds", labels, note.time


class NormsCollector(Collector):
    def __init__(self, source: Callable[[], Iterable[Sample]]) -> None:
        self._source = source

    def collect(self) -> Iterator[Metric]:
        kinds = {gauge.name: ("gauge", gauge.help) for gauge in GAUGES} | _OTHERS
        families = {name: Metric(PREFIX + name, text, kind) for name, (kind, text) in kinds.items()}
        for name, labels, value in self._source():
            family = families[name]
            family.add_sample(family.name + ("_total" if family.type == "counter" else ""), labels, value)
        yield from families.values()
