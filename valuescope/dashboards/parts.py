"""What several dashboards share: the frame, the variables, and the words for each measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from grafana_foundation_sdk.builders import common, dashboard, table
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as model

from valuescope.dashboards import panels, queries
from valuescope.dashboards.panels import BLUE, GREY, ORANGE, RED, Column, Size, Style, label, linked, worded
from valuescope.events import Dimension
from valuescope.norms.alerts.incident import BEHAVIOR, CRYSTALLIZATION, PREFERENCE
from valuescope.norms.curves import LEAST_COMMENTS
from valuescope.stream.metrics import NAMES

TAG = "valuescope"
DIMENSION = "${dimension}"
SCALE = "${dimension:text}"
ENDS = "first end ↔ second end"  # for an axis, under a title that names them
THIS_WEEK = {"series": "voted", "window": "week"}
BASELINE = {"series": "voted", "window": "28d"}
ALERT = "community, kind, id, summary, evidence, anchor, thread_url, comment_url"

GAPS = f"A figure needs {LEAST_COMMENTS} comments; with fewer there is a gap."
BAND = "The shaded band is the 95% interval: the wider it is, the less sure the line."
NORMNESS = (
    "Normness is a comment's rank among comments from all over Reddit: 0% is the first end of the scale, 100% is the"
    " second, and 50% is typical."
)
NI = (
    "NI, or norm intensity, is how comments of one level fare. Zero is an ordinary comment in the same spot, above zero"
    " is rewarded and below is punished. 0.1 is slight and 0.5 is strong."
)
CR = (
    "CR, or crystallization, is how alike the votes on comments are: one over their variance. About 1 is usual for the"
    " community. Higher is more agreed, lower is more divided."
)
PMR = (
    "PMR, or point of maximum return, is the place on a scale that is rewarded most. A curve that may be flat has none."
)
PRD = (
    "PRD, or potential return difference, is a curve's area above zero less its area below. Above zero the community"
    " steers more by reward, and below zero more by punishment."
)

PERCENT: Style = {"unit": "percentunit", "decimals": 0}
POSITION: Style = PERCENT | {
    "min": 0,
    "max": 1,
    "custom.cellOptions": kinds.TableBarGaugeCellOptions(kinds.BarGaugeDisplayMode.BASIC),
    **panels.fixed(BLUE),
}
COUNT: Style = {"unit": "locale", "decimals": 0}
_CALM = {0: ("steady", BLUE), 1: ("too little history", GREY), 3: ("too few comments", GREY)}
STATES = {  # a title, what it means, and the words for each value of `Scope.state`
    BEHAVIOR: ("Writing", "how members write", _CALM | {2: ("has changed", ORANGE)}),
    PREFERENCE: ("Rewards", "what votes reward", _CALM | {2: ("have changed", ORANGE)}),
    CRYSTALLIZATION: ("Agreement", "how much votes agree", _CALM | {2: ("has fallen", RED)}),
}


@dataclass(frozen=True)
class Setup:
    dimensions: Sequence[Dimension]
    page: str  # the address of the built-in page
    datasource: str | None = None  # a uid; without one, Grafana chooses


def uid(name: str) -> str:
    return f"{TAG}-{name}"


def ends(dimension: Dimension) -> str:
    return " ↔ ".join(dimension.poles)


def scale_column(setup: Setup) -> Column:
    return label("dimension", "Scale", worded({each.name: (ends(each), "text") for each in setup.dimensions}))


def frame(name: str, about: str, setup: Setup, since: str = "now-30d") -> dashboard.Dashboard:
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    if setup.datasource:
        source.current(model.VariableOption(True, setup.datasource, setup.datasource))
    others = dashboard.DashboardLink("valuescope").type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    return (
        dashboard.Dashboard(f"valuescope: {name.capitalize()}")
        .uid(uid(name))
        .description(about)
        .tags([TAG])
        .readonly()
        .timezone("utc")
        .time(since, "now")
        .refresh("5m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True).include_vars(True))
        .with_variable(source)
    )


def community_variable(name: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(panels.SOURCE)
        .query(f"label_values({NAMES['live']}, community)")
        .regex(f"/^{queries.NO_BACKTICK}$/")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_CASE_INSENSITIVE_ASC)
        .allow_custom_value(False)
    )


def dimension_variable(setup: Setup) -> dashboard.CustomVariable:
    options = [model.VariableOption(each is setup.dimensions[0], ends(each), each.name) for each in setup.dimensions]
    pairs = (f"{option.text} : {option.value}".replace(",", r"\,") for option in options)
    variable = dashboard.CustomVariable("dimension").label("Scale").allow_custom_value(False)
    return variable.values(",".join(pairs)).options(options).current(options[0])


def with_link(rows: str) -> tuple[str, Column]:
    """The rows, and a column that leads to each one's community."""
    url = f"/d/{uid('community')}?var-community=${{__value.raw:percentencode}}&${{datasource:queryparam}}"
    query = queries.labelled(rows, "link", "$1", "community", f"({queries.NO_BACKTICK})")
    return query, label("link", "Details", linked("open", url + "&${__url_time_range:raw}"))


def alerts(title: str, about: str, size: Size, started: str, setup: Setup, *more: Column) -> table.Panel:
    """An alert's evidence can be revised while it is open, which gives it a second series."""
    rows = f"1000 * topk by (community, id) (1, {started})"
    columns = [
        Column("Began", rows, {"unit": "dateTimeAsIso", "custom.width": 170}),
        *more,
        label("summary", "What changed", {"custom.minWidth": 350}),
        label("evidence", "Measured", {"custom.minWidth": 250}),
        label("anchor", "Evidence", linked("open", setup.page + "#${__value.raw:raw}")),
        label("thread_url", "Example", linked("thread", "${__value.raw:raw}")),
    ]
    panel = panels.listing(title, about, size, rows, "community, id", columns)
    return panel.sort_by([common.TableSortByFieldState().display_name("Began").desc(True)])
