"""Printing a backtest."""

import json
from argparse import Namespace
from typing import Any

from valuescope.cli.options import options_of
from valuescope.cli.printing import columns, printable
from valuescope.errors import ValuescopeError
from valuescope.norms import words
from valuescope.norms.alerts import message
from valuescope.norms.alerts.detector import WARM_UP
from valuescope.norms.day import days_of
from valuescope.offline import plants
from valuescope.offline.backtest import Plan
from valuescope.offline.backtest import backtest as run
from valuescope.stream import inputs, progress

ORDERS = {"days_shuffled": "days shuffled", "weeks_shuffled": "weeks shuffled", "real_order": "real order"}


def backtest(args: Namespace) -> None:
    options = options_of(args)
    header, batches = inputs.scored_history(args.files, options)
    plan = Plan(options.config.false_alerts_per_year, args.shuffles, args.plantings, args.seed)
    community = None
    for community, each in days_of((batch for batch, _ in batches), [d.name for d in header.dimensions]):
        days = list(each)
        with progress.bar("Backtesting", plan.passes, shown=True, unit="passes") as bar:
            real, rows = run(community, days, header.dimensions, plan, bar.update)
        incidents = [
            message.record(incident, options.config.public_url or "report.html") for incident in real.incidents
        ]
        result = {"community": community, "days_judged": real.judged_days, "incidents": incidents, "detectors": rows}
        print(json.dumps(result) if args.json else _text(result), flush=True)
    if community is None:
        raise ValuescopeError("no comment could be scored, so there is nothing to test")


def _text(result: dict[str, Any]) -> str:
    name = printable(words.label(result["community"]))
    lines = [f"{name}: {result['days_judged']} days judged, after {WARM_UP} to learn from."]
    lines += [f"  {each['fired_at'][:10]} {each['kind']}: {printable(each['summary'])}" for each in result["incidents"]]
    if not result["incidents"]:
        lines.append("  Nothing would have fired.")
    rows = result["detectors"]
    names = [row["detector"].partition(", ") for row in rows]
    table = [["", *(name[0] for name in names)], ["Alerts a year", *(name[2] for name in names)]]
    for order, label in ORDERS.items():
        rates = (row["alerts_a_year"][order] for row in rows)
        table.append([f"  {label}", *("-" if rate is None else f"{rate:.2f}" for rate in rates)])
    table.append(["Planted shifts: found, median delay", *[""] * len(rows)])
    for what, label in plants.LABELS.items():
        if ours := rows[0]["planted"].get(what):
            table.append([f"  {label} ({ours['trials']})", *(_found(row["planted"].get(what)) for row in rows)])
    return "\n".join([*lines, "", columns(table), ""])


def _found(planted: dict[str, Any] | None) -> str:
    if not planted:
        return "-"
    days, hours = planted.get("median_days"), planted.get("median_hours")
    delay = f", {days:g} d" if days else f", {hours:g} h" if hours else ""
    return f"{planted['found']:.0%}{delay}"
