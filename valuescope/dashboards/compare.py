"""Related communities on one dimension."""

from grafana_foundation_sdk.builders import timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.dashboard import VariableOption

from valuescope.dashboards import panels, parts, queries
from valuescope.dashboards.overview import NAME
from valuescope.dashboards.panels import BLUE, ORANGE, Column, Line, label
from valuescope.dashboards.parts import BASELINE, CR, DIMENSION, GAPS, NI, NORMNESS, SCALE, THIS_WEEK, Setup
from valuescope.norms.sums import BINS

NOW = queries.Scope(queries.one_of("communities"))
PAST = NOW.over_time


def build(setup: Setup) -> Dashboard:
    chosen = parts.community_variable("communities").multi(True).include_all(True).all_value("(?s:.+)")
    rows, details = parts.with_link(NOW.value("favours", "community, text", dimension=DIMENSION))
    position, low, high = (
        NOW.value(f"normness{end}", dimension=DIMENSION, window="week") for end in ("", "_low", "_high")
    )
    words = panels.listing(
        f"In words: {SCALE}",
        f"A preference is from the last 28 days' votes, and is named only if chance is unlikely to explain it."
        f" {NORMNESS} Two communities whose 95% intervals overlap may not differ. {GAPS}",
        (24, 8),
        rows,
        "community",
        [
            NAME,
            label("text", "Votes favour"),
            Column("Comments with votes", NOW.value("window_comments", **BASELINE), parts.COUNT),
            Column("Where this week's comments sit", position, parts.POSITION),
            *(Column(title, end, parts.PERCENT | {"custom.width": 90}) for title, end in (("From", low), ("To", high))),
            details,
        ],
    )
    cell = "community, bin, level"
    levels = NOW.value("bin_comments", cell, dimension=DIMENSION, series="predicted", window="week")
    grid = panels.grid(
        f"Rewarded (blue, above zero) and punished (orange, below zero): {SCALE}",
        f"Over the last 28 days. Trust a row only where the table above names a preference. {NI} {GAPS}",
        (24, 8),
        f"{NOW.value('norm_intensity', cell, dimension=DIMENSION, **BASELINE)} or {levels} * NaN",
    ).thresholds(panels.steps(ORANGE, (-0.15, "#f5d999"), (-0.05, "#e4e4e4"), (0.05, "#b1d2ef"), (0.15, BLUE)))

    def over_time(title: str, about: str, query: str, axis: str) -> timeseries.Panel:
        return panels.trend(title, f"By week. {about} {GAPS}", (8, 9), [Line("{{community}}", query)], axis)

    first, last = (PAST.value("norm_intensity", dimension=DIMENSION, bin=str(at), **THIS_WEEK) for at in (0, BINS - 1))
    writing = PAST.value("normness", dimension=DIMENSION, window="week")
    agreement = PAST.value("overall_crystallization", **THIS_WEEK)
    gap = f"The second end's NI less the first end's. {NI}"
    return (
        parts.frame("compare", "Related communities on one scale.", setup)
        .with_variable(chosen.current(VariableOption(True, ["All"], ["$__all"])))
        .with_variable(parts.dimension_variable(setup))
        .with_panel(words.no_value("No community in this period"))
        .with_panel(grid)
        .with_panel(over_time(f"How members write: {SCALE}", NORMNESS, writing, parts.ENDS).unit("percentunit"))
        .with_panel(over_time(f"Which end votes favour: {SCALE}", gap, f"{last} - {first}", parts.ENDS).decimals(2))
        .with_panel(over_time("How much votes agree", CR, agreement, "divided ↔ agreed").decimals(2))
    )
