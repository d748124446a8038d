"""The monitor itself, for people on call."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from valuescope.dashboards import parts
from valuescope.dashboards.panels import Column, Line, label, listing, trend
from valuescope.stream.metrics import BACKFILLED, NAMES, PREFIX

WORKER, SOURCE = PREFIX + "worker_", PREFIX + "source_"
SIZE = 8, 7


def build(setup: parts.Setup) -> Dashboard:
    live = f"and on (instance, community) {NAMES['live']} == 1"
    received = _rate(f'{NAMES["comments"]}{{instance!="{BACKFILLED}"}}', "outcome")
    waits = _rate(f"{WORKER}latency_seconds_bucket", "le")
    failures = {
        "Messages refused": f"{WORKER}refused_total",
        "Alerts sent again": f"{WORKER}delivery_failures_total",
        "Requests made again": f"{SOURCE}errors_total",
    }
    workers = listing(
        "Workers and their devices",
        "Workers with different bundles keep separate baselines.",
        (24, 5),
        f"max by (instance, device, bundle) ({WORKER}info)",
        "instance",
        [
            label("instance", "Worker"),
            label("device", "Device"),
            label("bundle", "Bundle", {"unit": "string"}),
            Column("Communities", f"count by (instance) ({NAMES['live']}) and on (instance) {WORKER}info"),
            Column("Memory", f"process_resident_memory_bytes and on (instance) {WORKER}info", {"unit": "bytes"}),
        ],
    )
    board = parts.frame("pipeline", "Rate, lag, latency, gaps, vote backlog and devices.", setup, "now-6h")
    board.refresh("1m").with_panel(workers.no_value("No worker is running"))
    for title, about, unit, lines in (
        (
            "Rate: comments scored a second",
            "By worker.",
            "short",
            [Line("{{instance}}", _rate(f"{WORKER}scored_total", "instance"))],
        ),
        (
            "Lag: messages waiting",
            "On Kafka only. A line that keeps rising calls for more workers.",
            "short",
            [Line(stage.capitalize(), f"sum({WORKER}{stage}_lag_messages)") for stage in ("scoring", "monitoring")],
        ),
        (
            "Latency: from sending to metrics",
            "Empty while no messages arrive.",
            "s",
            [Line(f"{part}% within", f"histogram_quantile({part / 100}, {waits}) >= 0") for part in (50, 95, 99)],
        ),
        (
            "Gaps: times that comments were missed",
            "On Reddit only. Each is a stretch of a community's comments that could not be fetched, in the last hour.",
            "short",
            [
                Line("All communities", f"sum(increase({SOURCE}gaps_total[1h])) or 0 * max({SOURCE}open)"),
                Line("{{community}}", f"sum by (community) (increase({SOURCE}gaps_total[1h])) > 0"),
                Line("Communities that cannot be read", f"sum({SOURCE}open == bool 0)"),
            ],
        ),
        (
            "Vote backlog: comments due for a second look",
            "On Reddit only. Votes are read a day after their comment; when requests run short, a sample is read.",
            "short",
            [Line("Waiting", f"sum({SOURCE}vote_backlog)")],
        ),
        (
            "Day-old comments that have votes",
            "Alerts on rewards and agreement need them.",
            "percentunit",
            [
                Line("Worst community", f"min({NAMES['votes_mature_ratio']})"),
                Line("Mean", f"avg({NAMES['votes_mature_ratio']})"),
            ],
        ),
        (
            "How far the live clocks are behind",
            "A community's windows and alerts wait for its clock.",
            "s",
            [
                Line(legend, f"{pick}(time() - {NAMES['event_time_seconds']} {live})")
                for legend, pick in (("Worst community", "max"), ("Mean", "avg"))
            ],
        ),
        (
            "What became of comments, a second",
            "Late comments came after their hour had closed, and are left out.",
            "short",
            [Line("{{outcome}}", received)],
        ),
        (
            "Trouble in the last hour",
            "Refused messages go to the dead letters. The other two are tried again.",
            "short",
            [Line(legend, f"sum(increase({name}[1h]))") for legend, name in failures.items()],
        ),
    ):
        board.with_panel(trend(title, about, SIZE, lines).unit(unit).min(0))
    return board


def _rate(counter: str, by: str) -> str:
    return f"sum by ({by}) (rate({counter}[$__rate_interval]))"
