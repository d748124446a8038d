"""Every community's state, the open alerts and the watch list."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from valuescope.dashboards import parts
from valuescope.dashboards.panels import BLUE, ORANGE, Column, label, listing, worded
from valuescope.dashboards.parts import Setup
from valuescope.dashboards.queries import Scope

EVERY = Scope()
NAME = label("community", "Community", {"unit": "string", "custom.width": 170})


def build(setup: Setup) -> Dashboard:
    rows, details = parts.with_link(EVERY.value("rewards", "community, text"))
    states = [
        Column(title, EVERY.state(kind), worded(words) | {"custom.width": 145})
        for kind, (title, _, words) in parts.STATES.items()
    ]
    communities = listing(
        "Communities",
        "What each community's votes have rewarded in the last 28 days, and whether an alert is open on how members"
        " write, what votes reward or how much votes agree. Votes count once a comment is a day old.",
        (24, 10),
        rows,
        "community",
        [
            NAME,
            label("text", "In short", {"custom.minWidth": 350}),
            *states,
            Column(
                "Comments this week",
                EVERY.value("window_comments", series="predicted", window="week"),
                parts.COUNT | {"custom.width": 165},
            ),
            Column(
                "As of", f"1000 * {EVERY.value('event_time_seconds')}", {"unit": "dateTimeFromNow", "custom.width": 130}
            ),
            details,
        ],
    )
    alerts = parts.alerts(
        "Open alerts",
        "Changes that are well beyond a community's usual ups and downs, and are still going on.",
        (24, 7),
        EVERY.value("alert_started_timestamp_seconds", parts.ALERT),
        setup,
    )
    watched, details = parts.with_link(f"sgn({EVERY.value('watch_list', 'community, dimension, level')})")
    verdicts = {1: ("rewarded, but votes are divided", BLUE), -1: ("punished, but votes are divided", ORANGE)}
    watch_list = listing(
        "Watch list: strong but divided",
        "Votes on these kinds of comment lean clearly one way, yet agree less than usual. This describes the last 28"
        " days. It does not predict a change, and it never alerts.",
        (24, 7),
        watched,
        "community, dimension, level",
        [
            NAME,
            parts.scale_column(setup),
            label("level", "Comments that are"),
            Column("Are", watched, worded(verdicts)),
            details,
        ],
    )
    board = parts.frame("overview", "Every community's state, the open alerts and the watch list.", setup)
    return (
        board.with_panel(communities.no_value("No community in this period")).with_panel(alerts).with_panel(watch_list)
    )
