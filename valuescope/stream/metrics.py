"""The Monitor's windows as Prometheus metrics. A value with too little data is absent, never zero."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

import polars as pl

from valuescope.events import Dimension, Note
from valuescope.norms import words
from valuescope.norms.alerts import message
from valuescope.norms.alerts.incident import KINDS, THREAD_BURST, Incident, Thread
from valuescope.norms.community import NOT_ENGLISH, READING_OUTCOMES, Community
from valuescope.norms.sums import BINS
from valuescope.norms.table import tabulate
from valuescope.norms.windows import ALL, PREDICTED, SPANS, VOTED

PREFIX = "valuescope_"
BACKFILLED = "backfill"  # the `instance` of history that came from a replay
EVERY_WINDOW = tuple(SPANS)
NOW, WITH_BASELINE = ("week",), ("week", "28d")
_WINDOW = ("community", "series", "window")
_SCALE = ("community", "window", "dimension")
_CURVE = (*_WINDOW, "dimension")
_BIN = (*_CURVE, "bin", "level")
# A counter that first appears as 1 hides that step from `increase`.
_FROM_ZERO = dict.fromkeys(["scored", "removed", "deleted", "removed_later", NOT_ENGLISH], 0)

Sample = tuple[str, dict[str, str], float]
Columns = dict[str, list]  # one window's rows of `norms.parquet`


@dataclass(frozen=True)
class Gauge:
    name: str
    column: str  # of norms.parquet
    labels: tuple[str, ...]
    help: str
    windows: tuple[str, ...] = EVERY_WINDOW
    series: tuple[str, ...] = (PREDICTED, VOTED)


def _interval(name: str, column: str, labels: tuple[str, ...], series: str) -> Iterator[Gauge]:
    for end in ("low", "high"):
        yield Gauge(f"{name}_{end}", f"{column}_{end}", labels, f"The {end} end of a 95% interval.", NOW, (series,))


_CR = Gauge("crystallization", "cr", _BIN, "CR: one over the variance of preference in the bin.", NOW)
GAUGES = (
    Gauge("window_comments", "comments", _WINDOW, "Comments in the window."),
    Gauge("overall_crystallization", "overall_cr", _WINDOW, "CR over all the window's comments."),
    *_interval("overall_crystallization", "overall_cr", _WINDOW, VOTED),
    Gauge("normness", "normness", _SCALE, "Mean normness, from 0 to 1.", series=(PREDICTED,)),
    *_interval("normness", "normness", _SCALE, PREDICTED),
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
    *_interval("norm_intensity", "ni", _BIN, VOTED),
    _CR,
    replace(_CR, windows=("28d",), series=(VOTED,)),
)
_FAMILIES = {gauge.name: ("gauge", gauge.help) for gauge in GAUGES} | {
    "rewards": ("gauge", "Always 1. Its text says what the votes of the last 28 days reward."),
    "favours": ("gauge", "How far the 28-day voted curve's top is above its bottom; 0 if it may be flat."),
    "comments": ("counter", "Comments received, by what became of them."),
    "not_english": ("counter", "Scored comments that are not in English."),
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
NAMES = {name: PREFIX + name + "_total" * (kind == "counter") for name, (kind, _) in _FAMILIES.items()}
_HEADERS = {
    name: f"# HELP {NAMES[name]} {text}\n# TYPE {NAMES[name]} {kind}\n".encode()
    for name, (kind, text) in _FAMILIES.items()
}


def render(community: Community) -> dict[bytes, bytes]:
    """The community's lines of each metric, under that metric's header. `join` makes a scrape of several."""
    lines: dict[str, list[str]] = {name: [] for name in _FAMILIES}
    for name, labels, value in _samples(community):
        lines[name].append(f"{series_of(name, labels)} {float(value)}\n")
    return {_HEADERS[name]: "".join(own).encode() for name, own in lines.items()}


def join(rendered: list[dict[bytes, bytes]], first: bytes = b"") -> bytes:
    headers = rendered[0] if rendered else ()
    parts = (part for header in headers for part in (header, *(lines[header] for lines in rendered)))
    return b"".join([first, *parts])


def series_of(name: str, labels: Mapping[str, str]) -> str:
    """As both of Prometheus's text formats write it. prometheus_client takes several times as long."""
    pairs = [
        key + '="' + text.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"") for key, text in labels.items()
    ]
    return NAMES[name] + "{" + '",'.join(pairs) + '"}'


def windows_of(table: pl.DataFrame, dimensions: Sequence[Dimension]) -> Iterator[Columns]:
    wanted = {name for gauge in GAUGES for name in (gauge.column, *gauge.labels)}
    columns = table.select(*wanted, "watch").cast({"bin": pl.String}).to_dict(as_series=False)
    size = len(dimensions) * BINS
    for first in range(0, len(table), size):
        yield {name: values[first : first + size] for name, values in columns.items()}


def window_samples(window: Columns, dimensions: Sequence[Dimension], counts: Mapping[str, int]) -> Iterator[Sample]:
    series, span, size = window["series"][0], window["window"][0], len(dimensions) * BINS
    for gauge in GAUGES:
        if span in gauge.windows and series in gauge.series:
            step = 1 if "bin" in gauge.labels else BINS if "dimension" in gauge.labels else size
            for row in range(0, size, step):
                if (value := window[gauge.column][row]) is not None:
                    yield gauge.name, {key: window[key][row] for key in gauge.labels}, value
    if (series, span) == (VOTED, "28d"):
        yield from _word_samples(window, dimensions, words.readable(counts))


def status_samples(
    community: str, now: int, counts: Mapping[str, int], learning: Mapping[str, int], notes: Iterable[Note]
) -> Iterator[Sample]:
    own = {"community": community}
    for outcome, count in {**_FROM_ZERO, **counts}.items():
        if outcome == NOT_ENGLISH:
            yield "not_english", own, count
        else:
            yield "readings" if outcome in READING_OUTCOMES else "comments", own | {"outcome": outcome}, count
    if now:
        yield "event_time_seconds", own, now
    for kind, days in learning.items():
        yield "alert_learning_days", own | {"kind": kind}, days
    for (date, text), time in {(message.iso(note.time)[:10], note.text): note.time for note in notes}.items():
        yield "note_timestamp_seconds", own | {"date": date, "text": text}, time


def alert_samples(community: str, fired: Sequence[Incident], still_open: Sequence[Incident]) -> Iterator[Sample]:
    for kind in (*KINDS, THREAD_BURST):
        labels = {"community": community, "kind": kind}
        incident = next((each for each in still_open if each.kind == kind), None)
        yield "alert_firing", labels, incident is not None
        yield "alerts", labels, sum(each.kind == kind for each in fired)
        if incident:
            yield "alert_started_timestamp_seconds", labels | _evidence(incident), incident.started_at


def _samples(community: Community) -> Iterator[Sample]:
    name, watch, dimensions = community.name, community.watch, community.dimensions
    yield from status_samples(name, community.now, community.counts, watch.days_to_learn, community.notes)
    yield "live", {"community": name}, watch.live
    if (share := community.share_voted()) is not None:
        yield "votes_mature_ratio", {"community": name}, share
    yield from alert_samples(name, watch.incidents, watch.open)
    table = tabulate([window for window in community.windows() if window.span != ALL], dimensions)
    for window in windows_of(table, dimensions):
        yield from window_samples(window, dimensions, community.counts)


def _word_samples(window: Columns, dimensions: Sequence[Dimension], readable: bool) -> Iterator[Sample]:
    community, preferences, any_measurable = window["community"][0], [], False
    for place, dimension in enumerate(dimensions):
        own, first = {"community": community, "dimension": dimension.name}, place * BINS
        ni = window["ni"][first : first + BINS]
        measurable = BINS - ni.count(None) > 1
        any_measurable |= measurable
        if not readable:
            strength, text = 0.0, "too little English to tell"
        elif window["pmr"][first] is None:
            strength, text = 0.0, "no clear preference" if measurable else "too few votes to tell"
        else:
            strength, text = words.favoured(dimension, ni)
            preferences.append((strength, text))
        yield "favours", own | {"text": text}, strength
        for row in range(first, first + BINS):
            if window["watch"][row] and readable:
                yield "watch_list", own | {"level": window["level"][row]}, window["ni"][row]
    sentence = words.rewards(community, preferences, any_measurable) if readable else words.unreadable(community)
    yield "rewards", {"community": community, "text": sentence}, 1


def _evidence(incident: Incident) -> dict[str, str]:
    """Threads go by their id, because Prometheus cannot forget a title that its author deletes."""
    community, evidence = incident.community, incident.evidence
    threads, change = [Thread(thread.id, None) for thread in evidence.threads], evidence.changes[0]
    measure = ", ".join(filter(None, [change.dimension, change.measure]))
    labels = {
        "id": incident.id,
        "dimensions": ",".join(incident.dimensions),
        "summary": message.sentence(replace(incident, evidence=replace(evidence, threads=threads))),
        "evidence": f"{measure}: {change.current}, usually {change.baseline}; {evidence.sample_size:,} comments",
        "anchor": f"community={quote(community, safe='')}&alert={incident.id}",
        "thread_url": next((message.permalink(community, each.id) for each in threads), None),
        "comment_url": next((message.permalink(community, each.thread, each.id) for each in evidence.comments), None),
    }
    return {key: text for key, text in labels.items() if text}
