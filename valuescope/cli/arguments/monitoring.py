"""The commands that score and monitor."""

from datetime import date
from pathlib import Path
from typing import Any

from valuescope.cli.arguments import flags
from valuescope.norms.alerts.incident import KINDS


def declare(commands: Any) -> None:
    demo = flags.command(commands, "demo", "play simulated communities, and serve the page and /metrics")
    flags.listening(demo, 8000)
    demo.set_defaults(port=8000)
    flags.models(demo)

    score = flags.command(commands, "score", "score each comment of dump files")
    flags.files(score)
    score.add_argument("-o", "--out", type=Path, required=True, help="a .parquet, .jsonl or .csv file")
    score.add_argument("--authors", action="store_true", help="add a pseudonym of each author, for `study adaptation`")
    flags.models(score)

    replay = flags.command(commands, "replay", "turn dump files, or the Parquet from `score`, into a report")
    flags.files(replay)
    replay.add_argument("-o", "--out", type=Path, required=True, metavar="DIR", help="where the report goes")
    flags.alerting(replay)
    flags.models(replay)

    backtest = flags.command(
        commands, "backtest", "show what would have fired, and measure false alerts and delays", "backtest"
    )
    flags.files(backtest)
    add = backtest.add_argument
    add("--shuffles", type=flags.positive, default=10, metavar="N", help="of days, and of weeks (default: %(default)s)")
    add(
        "--plantings",
        type=flags.positive,
        default=10,
        metavar="N",
        help="of each shift a shuffle (default: %(default)s)",
    )
    add("--seed", type=flags.positive, default=1, help="default: %(default)s")
    add("--json", action="store_true", help="print a line of JSON for each community")
    flags.alerting(backtest)
    flags.models(backtest)

    watch = flags.command(commands, "watch", "follow subreddits live in one process, and serve the page and /metrics")
    watch.add_argument("names", nargs="+", metavar="SUBREDDIT", help="or - for events on standard input")
    watch.add_argument(
        "--seed", type=Path, nargs="+", default=[], metavar="FILE", help="dumps to learn a baseline from"
    )
    flags.reading(watch)
    watch.add_argument("--state", metavar="DIR", help="default: valuescope-state")
    flags.listening(watch)
    flags.alerting(watch)
    flags.models(watch)

    ingest = flags.command(commands, "ingest", "send dump files, live subreddits or events to Kafka")
    ingest.add_argument("files", type=Path, nargs="*", metavar="FILE", help="dumps, or - for events on standard input")
    flags.reading(ingest)
    ingest.add_argument("--live", action="store_true", help="the files are current, so their alerts may page")
    ingest.add_argument("--reddit", nargs="+", metavar="SUBREDDIT", help="follow these, after any files")
    ingest.add_argument("--state", metavar="DIR", help="for --reddit (default: valuescope-state)")
    flags.listening(ingest, 9465, "ingest_port")
    flags.kafka(ingest)

    worker = flags.command(commands, "worker", "score and monitor comments from Kafka, and serve the page and /metrics")
    flags.kafka(worker)
    flags.listening(worker)
    flags.alerting(worker)
    flags.models(worker)

    accept = flags.command(commands, "accept", "take an open incident as the new normal")
    accept.add_argument("community")
    accept.add_argument("kind", choices=KINDS)
    flags.addressee(accept)

    note = flags.command(commands, "note", "note a dated event, such as a rule change, for the panels to show")
    note.add_argument("community")
    note.add_argument("date", type=date.fromisoformat, help="YYYY-MM-DD")
    note.add_argument("text")
    flags.addressee(note)
