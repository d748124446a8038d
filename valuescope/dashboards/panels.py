"""The few kinds of panel that the dashboards use, and their common look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import barchart, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = kinds.DataSourceRef("prometheus", "${datasource}")
BLUE, ORANGE, RED, GREY = "#3d8fd6", "#e69f00", "#d55e00", "#8e8e8e"  # apart for colour-blind readers, in both themes
Style = dict[str, Any]  # a field's properties, by id
Size = tuple[int, int]  # width, of 24, and height


def missing(text: str, match: model.SpecialValueMatch = model.SpecialValueMatch.NULL_AND_NAN) -> model.SpecialValueMap:
    return model.SpecialValueMap(model.DashboardSpecialValueMapOptions(match, model.ValueMappingResult(text, GREY)))


MISSING = missing("too few")


def fixed(colour: str) -> Style:
    return {"color": model.FieldColor(model.FieldColorModeId.FIXED, colour)}


def worded(words: Mapping[Any, tuple[str, str]]) -> Style:
    """Shows each value as its words, in their colour."""
    results = {str(value): model.ValueMappingResult(text, colour) for value, (text, colour) in words.items()}
    return {
        "mappings": [model.ValueMap(results), MISSING],
        "custom.cellOptions": kinds.TableColorTextCellOptions(),
    }


def linked(text: str, url: str) -> Style:
    """Shows any value as `text`, which leads to `url`."""
    some = model.RegexMap(model.DashboardRegexMapOptions("/^.+$/s", model.ValueMappingResult(text)))
    none = missing(" ", model.SpecialValueMatch.EMPTY)  # or the cell shows the words for an empty table
    link = {"title": text, "url": url, "targetBlank": not url.startswith("/")}
    return {"mappings": [some, none], "links": [link], "custom.width": 100}


def steps(first: str, *later: tuple[float, str]) -> dashboard.ThresholdsConfig:
    found = [model.Threshold(None, first), *(model.Threshold(*step) for step in later)]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(found)


@dataclass(frozen=True)
class Column:
    """The value of a query or, without one, a label of the rows."""

    title: str
    query: str = ""
    style: Style = field(default_factory=dict)
    label: str = ""


def label(name: str, title: str, style: Style | None = None) -> Column:
    return Column(title, style=style or {}, label=name)


@dataclass(frozen=True)
class Line:
    legend: str
    query: str
    style: Style = field(default_factory=dict)


def band(name: str, low: str, high: str, colour: str) -> list[Line]:
    """A 95% interval, as a shaded area."""
    edge = fixed(colour) | {
        "custom.lineWidth": 0,
        "custom.showPoints": kinds.VisibilityMode.NEVER,
        "custom.hideFrom": kinds.HideSeriesConfig(legend=True),
    }
    least = f"{name}: at least"
    fill = {"custom.fillBelowTo": least, "custom.fillOpacity": 20}
    return [Line(f"{name}: at most", high, edge | fill), Line(least, low, edge)]


def trend(title: str, about: str, size: Size, lines: Sequence[Line], axis: str = "") -> timeseries.Panel:
    panel = _headed(timeseries.Panel(), title, about, size).line_width(2).axis_label(axis).no_value("Nothing yet")
    panel.legend(_legend()).tooltip(_tooltip())
    for ref, line in zip(ascii_uppercase, lines, strict=False):
        panel.with_target(_query(ref, line.query).range().legend_format(line.legend))
        if line.style:
            panel.override_by_query(ref, _properties(line.style))
    return panel


def figure(title: str, about: str, size: Size, query: str, absent: str = "nothing yet") -> stat.Panel:
    return (
        _headed(stat.Panel(), title, about, size)
        .with_target(_query("A", query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .text(common.VizTextDisplayOptions().value_size(22))
        .thresholds(steps("text"))
        .no_value(absent)
    )


def listing(
    title: str, about: str, size: Size, rows: str, key: str, columns: Sequence[Column], order: str = ""
) -> table.Panel:
    """A row for each series of `rows`, whose labels named in `key` tell them apart."""
    panel = _headed(table.Panel(), title, about, size).cell_options(kinds.TableAutoCellOptions(wrap_text=True))
    return _joined(panel.mappings([MISSING]).thresholds(steps("text")).no_value("None"), rows, key, columns, order)


def curve(title: str, about: str, size: Size, levels: str, columns: Sequence[Column]) -> barchart.Panel:
    """A bar for each level of a scale. The axis has a least size, so that a flat curve looks flat."""
    panel = (
        _headed(barchart.Panel(), title, about, size)
        .orientation(kinds.VizOrientation.VERTICAL)
        .show_value(kinds.VisibilityMode.NEVER)
        .axis_label("punished ↔ rewarded")
        .axis_soft_min(-0.3)
        .axis_soft_max(0.3)
        .decimals(2)
        .no_value("Nothing yet")
        .legend(_legend().show_legend(len(columns) > 1))
        .tooltip(_tooltip())
    )
    return _joined(panel, levels, "bin, level", [label("level", "Level"), *columns], "bin")


def grid(title: str, about: str, size: Size, query: str) -> table.Panel:
    """A row for each community and a coloured cell for each level."""
    matrix = {"rowField": "community", "columnField": "level", "valueField": "Value", "emptyValue": "null"}
    plain: Style = {"displayName": "Community", "custom.cellOptions": kinds.TableAutoCellOptions(), "unit": "string"}
    return (
        _headed(table.Panel(), title, about, size)
        .with_target(_table_query("A", query))
        .transformations([_sorted("community"), _sorted("bin"), _step("groupingToMatrix", matrix)])
        .cell_options(kinds.TableColoredBackgroundCellOptions(kinds.TableCellBackgroundDisplayMode.BASIC))
        .align(kinds.FieldTextAlignment.CENTER)
        .decimals(2)
        .mappings([MISSING])
        .override_by_field_type("string", _properties(plain))
    )


def _joined(panel: Any, rows: str, key: str, columns: Sequence[Column], order: str) -> Any:
    """Grafana merges answers on the fields that all of them have, so no answer may be empty while there are rows."""
    queries, names = [rows], {}
    for column in columns:
        if column.query and column.query != rows:
            queries.append(f"max by ({key}) ({column.query}) or max by ({key}) ({rows}) * NaN")
        names[column.label or f"Value #{'A' if column.query == rows else ascii_uppercase[len(queries) - 1]}"] = column
    if len(queries) == 1:
        names = {name.removesuffix(" #A"): column for name, column in names.items()}
    for ref, query in zip(ascii_uppercase, queries, strict=False):
        panel.with_target(_table_query(ref, query))
    for column in columns:
        if column.style:
            panel.override_by_name(column.title, _properties(column.style))
    organized = {
        "excludeByName": {},
        "includeByName": dict.fromkeys(names, True),
        "indexByName": {name: place for place, name in enumerate(names)},
        "renameByName": {name: column.title for name, column in names.items()},
    }
    return panel.transformations(
        [_step("merge", {}), _sorted(order or key.partition(",")[0]), _step("organize", organized)]
    )


def _headed(panel: Any, title: str, about: str, size: Size) -> Any:
    return panel.title(title).description(about).span(size[0]).height(size[1]).datasource(SOURCE)


def _query(ref: str, query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ref).datasource(SOURCE).expr(query)


def _table_query(ref: str, query: str) -> prometheus.Dataquery:
    return _query(ref, query).instant().format(PromQueryFormat.TABLE)


def _step(name: str, options: dict) -> model.DataTransformerConfig:
    return model.DataTransformerConfig(name, options=options)


def _sorted(name: str) -> model.DataTransformerConfig:
    return _step("sortBy", {"sort": [{"field": name}]})


def _properties(style: Style) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(*pair) for pair in style.items()]


def _legend() -> common.VizLegendOptions:
    legend = common.VizLegendOptions().show_legend(True)
    return legend.display_mode(kinds.LegendDisplayMode.LIST).placement(kinds.LegendPlacement.BOTTOM)


def _tooltip() -> common.VizTooltipOptions:
    return common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI).sort(kinds.SortOrder.NONE)
