"""The four dashboards as Grafana's JSON."""

import json
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from valuescope.config import Config
from valuescope.dashboards import community, compare, overview, pipeline
from valuescope.dashboards.parts import Setup
from valuescope.files import replacing
from valuescope.models.bundle import Bundle

GRAFANA, SCHEMA_VERSION = "12.1.0", 41  # what the JSON is checked against; later versions migrate it
BUILDERS = {"overview": overview, "community": community, "compare": compare, "pipeline": pipeline}
Dashboards = dict[str, dict[str, Any]]


def dashboards(config: Config, datasource: str | None = None) -> Dashboards:
    page = config.public_url or f"http://127.0.0.1:{config.port}/"
    setup, found = Setup(Bundle.load(config.bundle).dimensions, page, datasource), {}
    for name, module in BUILDERS.items():
        board = found[name] = json.loads(JSONEncoder().encode(module.build(setup).build()), object_hook=_known)
        board["schemaVersion"] = SCHEMA_VERSION
        for number, panel in enumerate(panels_of(board), 1):
            panel["id"] = number
            if panel["type"] != "row":
                panel["pluginVersion"] = GRAFANA
    return found


def panels_of(board: dict[str, Any]) -> list[dict[str, Any]]:
    """With the rows, and the panels inside those that are collapsed."""
    return [panel for outer in board["panels"] for panel in (outer, *outer.get("panels", []))]


def write(boards: Dashboards, folder: Path) -> None:
    for name, board in boards.items():
        with replacing(folder / f"{name}.json") as draft:
            draft.write_text(json.dumps(board, indent=1, sort_keys=True) + "\n")


def _known(part: dict[str, Any]) -> dict[str, Any]:
    """The SDK gives every variable an interval's settings, and puts every link and annotation in a menu."""
    return {
        key: value
        for key, value in part.items()
        if key not in ("auto", "auto_min", "auto_count") and (key, value) != ("placement", "inControlsMenu")
    }
