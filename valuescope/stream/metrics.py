"""The Monitor's windows as Prometheus metrics. A value with too little data is absent, never zero."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import polars as pl
from prometheus_client import Metric
from prometheus_client.registry import Collector

from valuescope.events import Dimension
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
}


def samples(community: Community, dimensions: list[Dimension]) -> list[Sample]:
    own = {"community": community.name}
    found: list[Sample] = [("comments", own | {"outcome": outcome}, n) for outcome, n in community.counts.items()]
    if community.now:
        found.append(("event_time_seconds", own, community.now))
    table = tabulate([window for window in community.windows() if window.span != ALL], dimensions)
    table = table.with_columns(pl.col("bin").cast(pl.String))
    for gauge in GAUGES:
        rows = table if "series" in gauge.labels else table.filter(series=PREDICTED)
        if "bin" in gauge.labels:
            rows = rows.filter(pl.col("window").is_in(BINNED_WINDOWS))
        rows = rows.select(*gauge.labels, gauge.column).drop_nulls().unique(gauge.labels, maintain_order=True)
        found += [(gauge.name, dict(zip(gauge.labels, row, strict=False)), row[-1]) for row in rows.iter_rows()]
    return found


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
