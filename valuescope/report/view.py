"""What the page shows of one community, as plain data: a headline for the overview, and the detail behind it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from valuescope.events import Dimension
from valuescope.norms import words
from valuescope.norms.alerts import message
from valuescope.norms.alerts.incident import THREAD_BURST
from valuescope.norms.community import Community
from valuescope.norms.sums import BINS
from valuescope.norms.table import tabulate
from valuescope.norms.windows import ALL, PREDICTED, VOTED
from valuescope.report.timeline import Timeline

PERIODS = (ALL, "28d", "week", "day")
_PER_BIN = ("count", "share", "ni", "ni_low", "ni_high", "cr", "cr_low", "cr_high")
_PER_CURVE = ("comments", "by_thread", *(m + e for m in ("normness", "pmr", "prd") for e in ("", "_low", "_high")))
Plain = dict[str, Any]


def verdict(community: Community) -> Plain:
    """The part of the headline that takes work: what the votes of all time favour."""
    windows = [window for window in community.windows() if (window.span, window.series) == (ALL, VOTED)]
    return verdict_of(_period(community, tabulate(windows, community.dimensions)))


def verdict_of(period: Plain) -> Plain:
    leans = [{key: curve[key] for key in ("measurable", "favours", "best", "gap")} for curve in period[VOTED]]
    return {"sentence": period["sentence"], "leans": leans}


def headline(community: Community, verdict: Plain) -> Plain:
    return verdict | {
        "name": community.name,
        "label": words.label(community.name),
        "comments": community.counts.get("scored", 0),
        "learning": [kind for kind, days in community.watch.days_to_learn.items() if days],
        "open": [
            {"id": incident.id, "kind": incident.kind, "summary": message.sentence(incident)}
            for incident in community.watch.open
            if incident.kind != THREAD_BURST
        ],
    }


def detail(community: Community, timeline: Timeline, page: str = "") -> Plain:
    """`page` is the address that the alerts link to."""
    windows = community.windows()
    latest, timeline = tabulate(windows, community.dimensions), timeline.until_now(community, windows)
    watched = latest.filter("watch", window="28d").select("level", "dimension", "ni").rows()
    unvoted, readable = timeline.unvoted(community), words.readable(community.counts)
    caveats = [
        words.unvoted([(each.start, each.end, each.comments - each.comments_with_votes) for each in unvoted]),
        words.not_english(community.counts),
    ]
    return {
        "counts": dict(sorted(community.counts.items())),
        "periods": {span: _period(community, latest.filter(window=span)) for span in PERIODS},
        "timeline": timeline.plain(len(community.dimensions)),
        "unvoted": list(map(asdict, unvoted)),
        "caveats": list(filter(None, caveats)),
        "unreadable": not readable,
        "alerts": [message.record(incident, page) for incident in community.watch.incidents],
        "days_to_learn": community.watch.days_to_learn,
        "watch_list": [
            f"{level.capitalize()} comments ({dimension}) are {'rewarded' if ni > 0 else 'punished'}."
            for level, dimension, ni in watched
            if readable
        ],
        "notes": list(community.notes),
        "learner": {"in_use": community.learner.in_use, "curve": community.learner.curve()},
    }


def _period(community: Community, table: pl.DataFrame) -> Plain:
    period: Plain = {PREDICTED: [], VOTED: []}
    for series in (PREDICTED, VOTED):
        rows = table.filter(series=series).with_columns(pl.col(pl.Float64).round(3)).to_dict(as_series=False)
        for at in range(0, len(rows["bin"]), BINS):
            bins = {key: rows[key][at : at + BINS] for key in _PER_BIN}
            period[series].append(bins | {key: rows[key][at] for key in _PER_CURVE})
            period[f"{series}_span"] = [int(rows[edge][0].timestamp()) for edge in ("start", "end")]
    readable = words.readable(community.counts)
    _put_in_words(community.dimensions, period[VOTED], readable)
    preferences = [(curve["gap"], curve["favours"]) for curve in period[VOTED] if curve["favours"]]
    measurable = any(curve["measurable"] for curve in period[VOTED])
    sentence = words.rewards(community.name, preferences, measurable) if readable else words.unreadable(community.name)
    return period | {"sentence": sentence}


def _put_in_words(dimensions: Sequence[Dimension], curves: list[Plain], readable: bool) -> None:
    for dimension, curve in zip(dimensions, curves, strict=False):
        curve["measurable"] = readable and sum(value is not None for value in curve["ni"]) > 1
        curve.update(gap=0, favours=None, best=None)
        if curve["measurable"] and curve["pmr"] is not None:
            gap, favours = words.favoured(dimension, curve["ni"])
            curve.update(gap=round(gap, 3), favours=favours, best=favours.partition(words.RATHER)[0])
