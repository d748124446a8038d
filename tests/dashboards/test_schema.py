import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.dashboards.viewer import BOARDS
from tests.support.services import ROOT, grafana_packages, program
from valuescope.cli.main import main
from valuescope.config import Config
from valuescope.dashboards.build import GRAFANA, dashboards, panels_of


def test_the_committed_json_is_current(tmp_path):
    assert main(["dashboards", "write", str(tmp_path)]) == 0
    written, committed = ({p.name: p.read_text() for p in each.iterdir()} for each in (tmp_path, ROOT / "dashboards"))
    assert written == committed, "run: valuescope dashboards write dashboards"


def typed_parts(board):
    yield "Dashboard", {key: value for key, value in board.items() if key != "panels"}
    for panel in panels_of(board):
        if (kind := panel["type"]) == "row":
            yield "Row", panel | {"panels": []}
            continue
        yield "Panel", panel
        yield f'Options["{kind}"]', panel["options"]
        yield f'Custom["{kind}"]', panel["fieldConfig"]["defaults"].get("custom", {})
        for step in panel.get("transformations", []):
            yield f'Transformation["{step["id"]}"]', step["options"]
        for each in (each for rule in panel["fieldConfig"]["overrides"] for each in rule["properties"]):
            name = each["id"].removeprefix("custom.")
            yield "Field" if name == each["id"] else f'Custom["{kind}"]', {name: each["value"]}


def test_the_json_has_grafanas_published_types(tmp_path):
    packages = grafana_packages()
    assert json.loads((packages / "@grafana/schema/package.json").read_text())["version"] == GRAFANA
    lines = ['import type * as T from "./types";']
    parts = dict.fromkeys((kind, json.dumps(part)) for board in BOARDS.values() for kind, part in typed_parts(board))
    lines += [f"const part{number}: T.{kind} = {text};" for number, (kind, text) in enumerate(parts)]
    for number, wrong in enumerate(['{"lineWidht": 1}', '{"showPoints": "sometimes"}']):  # the check has teeth
        lines += ["// @ts-expect-error", f'const wrong{number}: T.Custom["timeseries"] = {wrong};']
    (tmp_path / "check.ts").write_text("\n".join(lines))
    (tmp_path / "node_modules").symlink_to(packages)
    shutil.copy(Path(__file__).with_name("grafana") / "types.ts", tmp_path)
    options = "--noEmit --strict --skipLibCheck --module esnext --moduleResolution bundler --lib es2020"
    command = [program("node"), packages / "typescript/lib/tsc.js", *options.split(), "check.ts"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_panels_are_core_ones_that_explain_their_terms_and_do_not_overlap():
    spelt = {"NI": "norm intensity", "CR": "crystallization", "PMR": "maximum return", "PRD": "return difference"}
    for board in BOARDS.values():
        own = [panel for panel in panels_of(board) if panel["type"] != "row"]
        for panel in own:
            assert panel["type"] in ("table", "stat", "barchart", "timeseries")
            assert panel["description"]
            assert all(spelt[term] in panel["description"] for term in re.findall("|".join(spelt), json.dumps(panel)))
        assert not re.search("|".join(spelt), " ".join(p["title"] for p in board["panels"] if p["type"] != "row"))
        places = [panel["gridPos"] for panel in panels_of(board)]
        cells = [
            cell
            for at in places
            for cell in itertools.product(range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"]))
        ]
        assert len(cells) == len(set(cells)) == 24 * max(at["y"] + at["h"] for at in places)


def test_names_enter_queries_escaped_and_links_encoded():
    text = json.dumps(BOARDS)
    assert set(re.findall(r".\$\{?communit\w+[^}]*\}.", text)) == {"`${community:regex}`", "`${communities:regex}`"}
    assert set(re.findall(r"var-community=[^&]*", text)) == {"var-community=${__value.raw:percentencode}"}


def test_links_follow_the_public_url():
    text = json.dumps(dashboards(Config(public_url='https://example.org/"norms"/'), "metrics"))
    assert "127.0.0.1" not in text
    assert r"href=\"https://example.org/&quot;norms&quot;/#" in text
    assert '"value": "metrics"' in text


def test_compose_provisions_them_in_the_grafana_that_they_are_checked_against():
    grafana = yaml.safe_load((ROOT / "deploy/compose.yml").read_text())["services"]["grafana"]
    (provider,) = yaml.safe_load((ROOT / "deploy/grafana-dashboards.yml").read_text())["providers"]
    assert f"../dashboards:{provider['options']['path']}:ro" in grafana["volumes"]
    assert grafana["image"] == f"grafana/grafana:{GRAFANA}"
