"""`dashboards` and `backfill`. Only the first needs the grafana extra."""

import os
import time
from argparse import Namespace

from valuescope import config
from valuescope.cli.printing import printable
from valuescope.events import DAY
from valuescope.norms.alerts.message import iso


def push(args: Namespace) -> None:
    from valuescope.dashboards import build, push

    grafana = push.connect(args.url, os.environ)
    for path, outcome in push.push(grafana, build.dashboards(config.load(args.config), args.datasource)):
        print(f"{path}: {outcome}")


def write(args: Namespace) -> None:
    from valuescope.dashboards import build

    build.write(build.dashboards(config.load(args.config), args.datasource), args.folder)


def backfill(args: Namespace) -> None:
    from valuescope.stream.backfill import backfill

    out = args.out or args.folder / "blocks"
    done = backfill(args.folder, out, shown=True)
    print(printable(f"Added {done.blocks:,} blocks with {done.samples:,} samples to {out}."))
    if done.cut_short:
        print("The last three hours are left out: blocks from then would displace what Prometheus has just scraped.")
    print(
        f"Prometheus deletes what is older than its retention, which is 15 days by default, and these go back"
        f" {(time.time() - done.start) / DAY:,.0f} days.\n"
        "First start it with --storage.tsdb.retention.time=100y and no retention.size, as deploy/compose.yml does.\n"
        f"Then copy the blocks into its data folder, and in Grafana choose {iso(done.start)[:10]} to"
        f" {iso(done.end + DAY)[:10]}."
    )
