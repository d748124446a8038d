"""What stands in for Grafana: it fills in variables, asks Prometheus, and hands the answers to @grafana/data."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.services import ROOT, grafana_packages, program
from valuescope.dashboards.build import BUILDERS, panels_of

BOARDS = {name: json.loads((ROOT / f"dashboards/{name}.json").read_text()) for name in BUILDERS}
POINTS = 200


@contextmanager
def transforming():
    command = [program("node"), Path(__file__).with_name("grafana") / "show.cjs"]
    environment = os.environ | {"NODE_PATH": str(grafana_packages())}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as node:

        def transform(panel, frames):
            print(json.dumps({"panel": panel, "frames": frames}), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        yield transform


def legend(template, labels):
    return re.sub(r"\{\{(\w+)\}\}", lambda found: labels.get(found[1], ""), template)


@dataclass
class View:
    """A dashboard over a period. `chosen` lists communities, or is None for all."""

    query: object
    transform: object
    board: str
    start: float
    end: float
    chosen: list | None = None
    dimension: str = "humor"

    @property
    def step(self):
        return max(int(self.end - self.start) // POINTS, 2)

    @property
    def variable(self):
        return next((each for each in BOARDS[self.board]["templating"]["list"] if each["type"] == "query"), {})

    def filled(self, text):
        names = [re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", name) for name in self.chosen or []]  # `escapeRegex`
        pattern = f"({'|'.join(names)})" if len(names) > 1 else "".join(names) or self.variable.get("allValue")
        values = {
            "${community:regex}": pattern,
            "${communities:regex}": pattern,
            "${dimension}": self.dimension,
            "$__range": f"{self.end - self.start:.0f}s",
            "$__interval": f"{self.step}s",
            "$__rate_interval": f"{max(self.step + 2, 8)}s",
        }
        return re.sub(r"\$\{.*?\}|\$__\w+", lambda found: values[found[0]], text)

    def ask(self, text, instant=False):
        if instant:
            return self.query(self.filled(text), time=self.end)
        start, end = (edge // self.step * self.step for edge in (self.start, self.end))
        return self.query(self.filled(text), "query_range", start=start, end=end, step=self.step)

    def communities(self):
        variable = self.variable
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        found = self.query(metric, f"label/{label}/values", start=self.start, end=self.end)
        return [name for name in found if re.search(variable["regex"].strip("/"), name)]

    def annotations(self, name):
        """Each one's HTML, its tags, and the first and last time that it marks."""
        (own,) = (each for each in BOARDS[self.board]["annotations"]["list"] if each["name"] == name)
        found = []
        for series in self.ask(own["expr"]):
            labels, by_value = series["metric"], own.get("useValueForTime")
            times = [float(value) / 1000 if by_value else at for at, value in series["values"] if float(value) > 0]
            tags = [labels[key] for key in own["tagKeys"].split(",") if key in labels]
            found.append((legend(f"{own['titleFormat']} {own['textFormat']}", labels), tags, min(times), max(times)))
        return sorted(found, key=lambda each: each[2])

    def panels(self):
        """By title, the values or texts of each field, once its shape has been found fit for the panel."""
        own = [panel for panel in panels_of(BOARDS[self.board]) if panel["type"] != "row"]
        return {panel["title"].removesuffix(": ${dimension:text}"): self._shown(panel) for panel in own}

    def _shown(self, panel):
        frames = [frame for target in panel["targets"] for frame in self._frames(target, len(panel["targets"]))]
        if not any(frame["fields"][0]["values"] for frame in frames):
            return {}
        shown = self.transform(panel, frames)
        if panel["type"] == "timeseries":
            lines = {field["name"]: field for _, field in shown["frames"]}
            assert len(lines) == len(frames), "two lines have one name"
            for name, field in lines.items():
                assert name and None not in field["values"], (panel["title"], name)
                if below := field["config"]["custom"].get("fillBelowTo"):
                    assert all(a >= b for a, b in zip(field["values"], lines[below]["values"], strict=True))
            return {name: field["values"] for name, field in lines.items()}
        (fields,) = shown["frames"]
        assert set(shown["unused"]) <= {"Example", "Details"}, panel["title"]  # links that no row has
        if panel["type"] == "stat":
            (text,) = fields[1]["texts"]
            return text
        if panel["transformations"][0]["id"] == "merge":
            assert len(fields[0]["values"]) == len(frames[0]["fields"][0]["values"]), panel["title"]
        if panel["type"] == "barchart":
            assert [field["type"] for field in fields] == ["string", *["number"] * (len(panel["targets"]) - 1)]
            assert len(fields[0]["values"]) == 5
            assert panel["options"].get("colorByField", "Level") in [field["name"] for field in fields]
            return {field["name"]: field["values"] for field in fields}
        assert not [field for field in fields if field["name"].startswith(("Value", "Time")) or "NaN" in field["texts"]]
        return {field["name"]: field["texts"] for field in fields}

    def _frames(self, target, targets):
        """As the Prometheus data source shapes them."""
        ref, answer = target["refId"], self.ask(target["expr"], target["instant"])
        if target.get("format") == "table":
            labels = sorted({key for series in answer for key in series["metric"]})
            fields = [
                _field("Time", "time", [series["value"][0] * 1000 for series in answer]),
                *(_field(key, "string", [series["metric"].get(key, "") for series in answer]) for key in labels),
                _field(f"Value #{ref}" if targets > 1 else "Value", "number", [each["value"][1] for each in answer]),
            ]
            yield {"refId": ref, "fields": fields}
            return
        for series in answer:
            times, values = zip(*series.get("values") or [series["value"]], strict=True)
            name = legend(target.get("legendFormat", ""), series["metric"])
            fields = [_field("Time", "time", times), _field("Value", "number", values, displayNameFromDS=name)]
            yield {"refId": ref, "fields": fields}


def _field(name, kind, values, **config):
    return {"name": name, "type": kind, "values": values, "config": config}
