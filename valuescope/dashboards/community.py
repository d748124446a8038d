"""One community: words first, then pictures, then the paper's measures."""

import html
from collections.abc import Iterator
from typing import Any

from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, Dashboard, FieldColor, Row
from grafana_foundation_sdk.models.dashboard import FieldColorModeId

from valuescope.dashboards import panels, parts, queries
from valuescope.dashboards.panels import BLUE, GREY, ORANGE, RED, Column, Line, band, fixed, label, worded
from valuescope.dashboards.parts import BAND, BASELINE, CR, DIMENSION, GAPS, NI, NORMNESS, SCALE, THIS_WEEK, Setup
from valuescope.norms.curves import CENTRES
from valuescope.norms.sums import BINS

NOW = queries.Scope(queries.one_of("community"))
PAST = NOW.over_time
LEVEL = "bin, level"
RECEIVED = "scored", "removed", "deleted", "automoderator", "empty"
LEVEL_COLOURS = RED, ORANGE, GREY, "#8fc7ee", BLUE


def build(setup: Setup) -> Dashboard:
    board = (
        parts.frame("community", "What one community rewards, how its members write, and what has changed.", setup)
        .with_variable(parts.community_variable("community"))
        .with_variable(parts.dimension_variable(setup))
        .annotations(list(_annotations(setup)))
    )
    for title, section in (
        ("In short", _in_short(setup)),
        ("What votes reward and punish, over the last 28 days", _rewards(setup)),
        (f"One scale, this week against the baseline: {SCALE}", _one_scale()),
        ("Over time", _over_time()),
    ):
        board.with_row(Row(title))
        for panel in section:
            board.with_panel(panel)
    deeper = Row("One step deeper: NI, CR, PMR and PRD")
    for panel in _measures(setup):
        deeper.with_panel(panel)
    return board.with_row(deeper)


def _in_short(setup: Setup) -> Iterator[Any]:
    about = "The strongest clear preferences in the last 28 days' votes. They show what goes with votes, not the cause."
    sentence = NOW.value("rewards", "community, text")
    yield (
        panels.listing("What it rewards", about, (24, 3), sentence, "community", [label("text", "In short")])
        .show_header(False)
        .no_value("Nothing is known of this community in this period")
    )
    for kind, (title, meaning, words) in parts.STATES.items():
        about = f"Whether an alert is open on {meaning}. Alerts need about two weeks of history."
        yield panels.figure(title, about, (5, 3), NOW.state(kind)).mappings(worded(words)["mappings"])
    about = "What this week's curves rest on. Votes count once a comment is a day old."
    yield panels.figure("Voted on this week", about, (5, 3), NOW.value("window_comments", **THIS_WEEK)).unit("locale")
    about = "The time that the words, bars and tables describe: the latest that is known in the chosen period."
    yield panels.figure("As of", about, (4, 3), f"1000 * {NOW.value('event_time_seconds')}").unit("dateTimeFromNow")
    started = "alert_started_timestamp_seconds"
    still_open = f"{NOW.value(started, 'community, id')} > bool 0 or 0 * ({NOW.ever(started, 'community, id')})"
    yield parts.alerts(
        "Alerts in this period",
        "Changes that were well beyond the community's usual ups and downs.",
        (24, 6),
        NOW.ever(started, parts.ALERT),
        setup,
        Column("State", still_open, worded({0: ("over", GREY), 1: ("going on", RED)}) | {"custom.width": 90}),
    )


def _rewards(setup: Setup) -> Iterator[Any]:
    yield panels.listing(
        "Each scale in words",
        f"A preference is named only if chance is unlikely to explain it. {NORMNESS}",
        (24, 9),
        NOW.value("favours", "dimension, text"),
        "dimension",
        [
            parts.scale_column(setup),
            label("text", "Votes favour"),
            Column(
                "Where its comments sit (50% is typical of Reddit)",
                NOW.value("normness", "dimension", window="28d"),
                parts.POSITION,
            ),
        ],
    )
    about = f"Trust a slope only where the table above names a preference. {NI} A level with too few votes has no bar."
    for each in setup.dimensions:
        bars = Column("Last 28 days", NOW.value("norm_intensity", LEVEL, dimension=each.name, **BASELINE))
        yield (
            panels.curve(parts.ends(each), about, (8, 7), _levels(each.name), [bars])
            .color_by_field(bars.title)
            .color_scheme(FieldColor().mode(FieldColorModeId.THRESHOLDS))
            .thresholds(panels.steps(ORANGE, (0, BLUE)))
        )


def _one_scale() -> Iterator[Any]:
    for series, title, source in (
        ("voted", "As voted, a day later", "from real votes"),
        ("predicted", "As predicted, at once", "from a model's guess at each comment's votes"),
    ):
        bars = [
            Column(name, _per_level("norm_intensity", series=series, window=window), fixed(colour))
            for name, window, colour in (("Baseline: last 28 days", "28d", GREY), ("This week", "week", BLUE))
        ]
        about = f"The return potential (RPM) curve, {source}. {NI} The baseline includes this week. {GAPS}"
        yield panels.curve(title, about, (12, 8), _levels(DIMENSION), bars)
    ni, low, high = (_per_level(f"norm_intensity{end}", **THIS_WEEK) for end in ("", "_low", "_high"))
    verdicts = {1: ("rewarded", BLUE), -1: ("punished", ORANGE), 0: ("no clear difference", GREY)}
    counts = _per_level("bin_comments", **THIS_WEEK)
    yield panels.listing(
        "How sure are this week's votes?",
        f"A level is called rewarded or punished only if its whole 95% interval is on one side of zero. {NI} {GAPS}",
        (24, 8),
        _levels(DIMENSION),
        LEVEL,
        [
            label("level", "Comments that are"),
            Column("Are", f"({low} > bool 0) - ({high} < bool 0)", worded(verdicts)),
            Column("Comments with votes", counts, parts.COUNT),
            *(Column(title, query, {"decimals": 2}) for title, query in (("By", ni), ("From", low), ("To", high))),
        ],
    )


def _over_time() -> Iterator[Any]:
    def interval(name: str, legend: str, colour: str, by: str = "community", **labels: str) -> list[Line]:
        low, high = (PAST.value(f"{name}_{end}", **labels) for end in ("low", "high"))
        shown = "{{level}}" if by == LEVEL else legend
        return [Line(shown, PAST.value(name, by, **labels), fixed(colour)), *band(legend, low, high, colour)]

    faint = fixed(GREY) | {"custom.lineWidth": 1}
    lines = interval("normness", "Week", BLUE, dimension=DIMENSION, window="week")
    lines.append(Line("Day", PAST.value("normness", dimension=DIMENSION, window="day"), faint))
    about = f"{NORMNESS} {BAND} {GAPS}"
    yield panels.trend(f"How members write: {SCALE}", about, (12, 8), lines, parts.ENDS).unit("percentunit")

    lines = [
        line
        for place, legend, colour in ((0, "First end", ORANGE), (BINS - 1, "Second end", BLUE))
        for line in interval("norm_intensity", legend, colour, LEVEL, dimension=DIMENSION, bin=str(place), **THIS_WEEK)
    ]
    about = f"A week of votes on the two ends of the scale. {NI} {BAND} {GAPS}"
    yield panels.trend(f"How each end fares: {SCALE}", about, (12, 8), lines, "punished ↔ rewarded").decimals(2)

    lines = interval("overall_crystallization", "Week", BLUE, **THIS_WEEK)
    lines.append(Line("Last 28 days", PAST.value("overall_crystallization", **BASELINE), faint))
    yield panels.trend("How much votes agree", f"{CR} {BAND} {GAPS}", (12, 8), lines, "divided ↔ agreed").decimals(2)

    def share(outcome: str) -> str:
        first, later = PAST.weekly("comments", outcome), PAST.weekly("readings", f"{outcome}_later")
        return f"({first} + {later} or {first}) / ({PAST.weekly('comments', *RECEIVED)} > 0)"

    lines = [
        Line("Removed", share("removed"), fixed(ORANGE)),
        Line("Deleted by their authors", share("deleted"), fixed(GREY)),
    ]
    about = "Of the last seven days' comments. It counts only what the source shows; some dumps leave removals out."
    yield panels.trend("Share of comments removed", about, (12, 8), lines).unit("percentunit").min(0)

    lines = [
        Line(legend, PAST.value("window_comments", series=series, window="day"), fixed(colour))
        for series, legend, colour in (("predicted", "Written", GREY), ("voted", "With votes, a day later", BLUE))
    ]
    about = "What everything above rests on. With few comments, lines jump about and alerts come late."
    yield panels.trend("Comments a day", about, (12, 6), lines).unit("locale").min(0)

    lines = [Line("Not in English", f"{PAST.weekly('not_english')} / ({PAST.weekly('comments', 'scored')} > 0)")]
    about = "Of the last seven days' comments. The models read only English: where this is high, the scales say little."
    yield panels.trend("Share of comments not in English", about, (12, 6), lines).unit("percentunit").min(0)


def _measures(setup: Setup) -> Iterator[Any]:
    places = "first end", "towards the first end", "middle", "towards the second end", "second end"
    peaks = worded({f"{at:g}": (f"{at:g}: {words}", "text") for at, words in zip(CENTRES, places, strict=True)})
    peaks["mappings"][-1] = panels.missing("no clear peak")
    yield panels.listing(
        "Best-rewarded place (PMR), and reward against punishment (PRD)",
        f"{parts.PMR} {parts.PRD} Both are from real votes.",
        (24, 9),
        NOW.value("favours", "dimension"),
        "dimension",
        [
            parts.scale_column(setup),
            *(
                Column(f"{short}, {period}", NOW.value(name, "dimension", **window), style)
                for short, name, style in (
                    ("PMR", "point_of_maximum_return", peaks),
                    ("PRD", "potential_return_difference", {"decimals": 2}),
                )
                for period, window in (("this week", THIS_WEEK), ("28 days", BASELINE))
            ),
        ],
    )
    for name, title, about, axis in (
        ("norm_intensity", "Reward at each level (NI)", NI, "punished ↔ rewarded"),
        ("crystallization", "Agreement at each level (CR)", CR, "divided ↔ agreed"),
    ):
        lines = [
            Line("{{level}}", PAST.value(name, LEVEL, dimension=DIMENSION, bin=str(place), **THIS_WEEK), fixed(colour))
            for place, colour in enumerate(LEVEL_COLOURS)
        ]
        yield panels.trend(f"{title}: {SCALE}", f"A week of votes. {about} {GAPS}", (12, 8), lines, axis).decimals(2)


def _annotations(setup: Setup) -> Iterator[AnnotationQuery]:
    def annotation(name: str, colour: str, query: str) -> AnnotationQuery:
        found = AnnotationQuery().name(name).datasource(panels.SOURCE).enable(True).icon_color(colour)
        return found.expr(query).step("5m").tag_keys("tag")

    alerts = queries.as_text(PAST.ever("alert_started_timestamp_seconds", parts.ALERT), "summary")
    for name in ("thread", "comment"):
        alerts = queries.labelled(alerts, name, f'<a href="$1">Example {name}</a>', f"{name}_url", "(.+)")
    links = f'<a href="{html.escape(setup.page)}#{{{{anchor}}}}">Evidence</a> {{{{thread}}}} {{{{comment}}}}'
    yield annotation("Alerts", RED, alerts).title_format("{{words}}").text_format("{{evidence}}<br>" + links)
    notes = queries.as_text(f"1000 * {PAST.value('note_timestamp_seconds', 'date, text')}", "text")
    yield annotation("Notes", BLUE, notes).title_format("Note").text_format("{{words}}").use_value_for_time(True)


def _per_level(name: str, **labels: str) -> str:
    return NOW.value(name, LEVEL, dimension=DIMENSION, **labels)


def _levels(dimension: str) -> str:
    """All five, however few comments they have."""
    return NOW.value("bin_comments", LEVEL, dimension=dimension, series="predicted", window="week")
