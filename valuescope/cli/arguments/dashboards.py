"""`dashboards` and `backfill`."""

from pathlib import Path
from typing import Any

from valuescope.cli.arguments import flags


def declare(commands: Any) -> None:
    summary = "install the Grafana dashboards, or write them as files"
    group = commands.add_parser("dashboards", help=summary, description=summary.capitalize() + ".")
    actions = group.add_subparsers(title="commands", metavar="COMMAND", required=True)
    push = flags.command(actions, "push", "install the dashboards in a Grafana, or bring them up to date", "dashboards")
    push.epilog = "The login comes from GRAFANA_TOKEN, or from GRAFANA_USER and GRAFANA_PASSWORD."
    push.add_argument("--url", help="Grafana's address (default: GRAFANA_URL)")
    write = flags.command(actions, "write", "write the dashboards as JSON, to provision or import", "dashboards")
    write.add_argument("folder", type=Path, metavar="DIR")
    for each in (push, write):
        each.add_argument(
            "--datasource", metavar="UID", help="the Prometheus to show first (default: Grafana's choice)"
        )

    backfill = flags.command(
        commands, "backfill", "turn a replay into Prometheus blocks at the original times", "dashboards"
    )
    backfill.add_argument("folder", type=Path, metavar="DIR", help="what `replay --out` wrote")
    backfill.add_argument("-o", "--out", type=Path, metavar="DIR", help="where the blocks go (default: DIR/blocks)")
