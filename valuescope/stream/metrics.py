"""The Monitor's windows as Prometheus metrics. A value with too little data is absent, never zero."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from valuescope.norms.alerts.incident import KINDS, THREAD_BURST
from valuescope.norms.alerts.message import iso
from valuescope.norms.community import READING_OUTCOMES, Community
from valuescope.norms.sums import BINS
from valuescope.norms.table import tabulate
from valuescope.norms.windows import ALL, PREDICTED, SPANS, VOTED

PREFIX = "valuescope_"
EVERY_WINDOW = tuple(SPANS)
NOW, WITH_BASELINE = ("week",), ("week", "28d")
_WINDOW = ("community", "series", "window")
_CURVE = (*_WINDOW, "dimension")
_BIN = (*_CURVE, "bin", "level")


@dataclass(frozen=True)
class Gauge:
    name: str
    column: str  # of norms.parquet
    labels: tuple[str, ...]
    help: str
    windows: tuple[str, ...] = EVERY_WINDOW
    series: tuple[str, ...] = (PREDICTED, VOTED)


GAUGES = (
    Gauge("window_comments", "comments", _WINDOW, "Comments in the window."),
    Gauge("overall_crystallization", "overall_cr", _WINDOW, "CR over all the window's comments."),
    Gauge(
        "normness", "normness", ("community", "window", "dimension"), "Mean normness, from 0 to 1.", series=(PREDICTED,)
    ),
    Gauge("point_of_maximum_return", "pmr", _CURVE, "PMR: the normness at which the curve peaks.", WITH_BASELINE),
    Gauge(
        "potential_return_difference",
        "prd",
        _CURVE,
        "PRD: the curve's area above zero less its area below.",
        WITH_BASELINE,
    ),
    Gauge("bin_comments", "count", _BIN, "Comments in the bin.", NOW),
    Gauge(
        "norm_intensity", "ni", _BIN, "NI: the bin's mean preference. The five bins make the RPM curve.", WITH_BASELINE
    ),
    Gauge("norm_intensity_low", "ni_low", _BIN, "Lower end of NI's 95% interval.", NOW, (VOTED,)),
    Gauge("norm_intensity_high", "ni_high", _BIN, "Upper end of NI's 95% interval.", NOW, (VOTED,)),
    Gauge("crystallization", "cr", _BIN, "CR: one over the variance of preference in the bin.", WITH_BASELINE),
)
Sample = tuple[str, dict[str, str], float]
_OTHERS = {
    "comments": ("counter", "Comments received, by what became of them."),
    "event_time_seconds": ("gauge", "The time up to which the community's windows are complete."),
    "readings": ("counter", "Second looks that found a comment deleted or removed, or that came too late."),
    "live": ("gauge", "1 if the community's latest clock came from a live feed."),
    "votes_mature_ratio": ("gauge", "The share of day-old comments that have mature votes."),
    "alert_firing": ("gauge", "1 while an incident of this kind is open."),
    "alert_started_timestamp_seconds": ("gauge", "When the change behind an open incident began."),
    "alert_learning_days": ("gauge", "Days of history still needed before this kind can fire."),
    "alerts": ("counter", "Incidents that have fired."),
    "watch_list": ("gauge", "NI over 28 days, for the levels whose votes are strong and divided."),
    "note_timestamp_seconds": ("gauge", "The date of an event that a moderator noted."),
}


def _samples(community: Community) -> list[Sample]:
    own = {"community": community.name}
    found: list[Sample] = [
        ("readings" if outcome in READING_OUTCOMES else "comments", own | {"outcome": outcome}, count)
        for outcome, count in community.counts.items()
    ]
    if community.now:
        found.append(("event_time_seconds", own, community.now))
    found.append(("live", own, community.watch.live))
    if (share := community.share_voted()) is not None:
        found.append(("votes_mature_ratio", own, share))
    found += _alert_samples(community)
    table = tabulate([window for window in community.windows() if window.span != ALL], community.dimensions)
    columns = table.with_columns(pl.col("bin").cast(pl.String)).to_dict(as_series=False)
    for row in (table["watch"] & (table["window"] == "28d")).arg_true():
        found.append(
            ("watch_list", own | {key: columns[key][row] for key in ("dimension", "level")}, columns["ni"][row])
        )
    per_window = len(community.dimensions) * BINS
    for gauge in GAUGES:
        step = 1 if "bin" in gauge.labels else BINS if "dimension" in gauge.labels else per_window
        for first in range(0, len(table), per_window):
            if columns["window"][first] in gauge.windows and columns["series"][first] in gauge.series:
                for row in range(first, first + per_window, step):
                    if (value := columns[gauge.column][row]) is not None:
                        found.append((gauge.name, {key: columns[key][row] for key in gauge.labels}, value))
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


def render(community: Community) -> dict[bytes, bytes]:
    """The community's lines of each metric, under that metric's header. `join` makes a scrape of several."""
    kinds = {gauge.name: ("gauge", gauge.help) for gauge in GAUGES} | _OTHERS
    families = {name: Metric(PREFIX + name, text, kind) for name, (kind, text) in kinds.items()}
    for name, labels, value in _samples(community):
        family = families[name]
        family.add_sample(family.name + ("_total" if family.type == "counter" else ""), labels, value)
    parts = (generate_latest(_Fixed(family)).split(b"\n", 2) for family in families.values())
    return {b"%b\n%b\n" % (help_, type_): lines for help_, type_, lines in parts}


def join(rendered: list[dict[bytes, bytes]], first: bytes = b"") -> bytes:
    headers = rendered[0] if rendered else ()
    parts = (part for header in headers for part in (header, *(lines[header] for lines in rendered)))
    return b"".join([first, *parts])


@dataclass
class _Fixed(Collector):
    family: Metric

    def collect(self) -> Iterator[Metric]:
        yield self.family
