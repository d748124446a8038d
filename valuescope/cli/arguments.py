"""Every command's arguments. This module imports nothing heavy, so that `--help` is quick."""

import argparse
from datetime import date
from pathlib import Path
from typing import Any

from valuescope.norms.alerts.incident import KINDS

Parser = argparse.ArgumentParser


class _Version(argparse.Action):
    def __call__(self, parser: Parser, *_: Any) -> None:
        from importlib.metadata import version

        print("valuescope", version("valuescope"))
        parser.exit()


def parser() -> Parser:
    root = Parser(prog="valuescope", description="Monitor a community's unwritten norms.")
    root.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    demo = _command(commands, "demo", "play simulated communities, and serve the page and /metrics")
    _listening(demo, 8000)
    demo.set_defaults(port=8000)
    _models(demo)

    score = _command(commands, "score", "score each comment of dump files")
    _files(score)
    score.add_argument("-o", "--out", type=Path, required=True, help="a .parquet, .jsonl or .csv file")
    _models(score)

    replay = _command(commands, "replay", "turn dump files, or the Parquet from `score`, into a report")
    _files(replay)
    replay.add_argument("-o", "--out", type=Path, required=True, metavar="DIR", help="where the report goes")
    _alerting(replay)
    _models(replay)

    backtest = _command(commands, "backtest", "show what would have fired, and measure false alerts and delays")
    _files(backtest)
    add = backtest.add_argument
    add("--shuffles", type=_positive, default=10, metavar="N", help="of days, and of weeks (default: %(default)s)")
    add("--plantings", type=_positive, default=10, metavar="N", help="of each shift a shuffle (default: %(default)s)")
    add("--seed", type=_positive, default=1, help="default: %(default)s")
    add("--json", action="store_true", help="print a line of JSON for each community")
    _alerting(backtest)
    _models(backtest)

    watch = _command(commands, "watch", "follow subreddits live in one process, and serve the page and /metrics")
    watch.add_argument("names", nargs="+", metavar="SUBREDDIT", help="or - for events on standard input")
    watch.add_argument(
        "--seed", type=Path, nargs="+", default=[], metavar="FILE", help="dumps to learn a baseline from"
    )
    watch.add_argument("--state", metavar="DIR", help="default: valuescope-state")
    _listening(watch)
    _alerting(watch)
    _models(watch)

    ingest = _command(commands, "ingest", "send dump files, live subreddits or events to Kafka")
    ingest.add_argument("files", type=Path, nargs="*", metavar="FILE", help="dumps, or - for events on standard input")
    ingest.add_argument("--community", metavar="NAME", help="the community of rows that name none")
    ingest.add_argument("--live", action="store_true", help="the files are current, so their alerts may page")
    ingest.add_argument("--reddit", nargs="+", metavar="SUBREDDIT", help="follow these, after any files")
    ingest.add_argument("--state", metavar="DIR", help="for --reddit (default: valuescope-state)")
    _listening(ingest, 9465, "ingest_port")
    _kafka(ingest)

    worker = _command(commands, "worker", "score and monitor comments from Kafka, and serve the page and /metrics")
    _kafka(worker)
    _listening(worker)
    _alerting(worker)
    _models(worker)

    accept = _command(commands, "accept", "take an open incident as the new normal")
    accept.add_argument("community")
    accept.add_argument("kind", choices=KINDS)
    _addressee(accept)

    note = _command(commands, "note", "note a dated event, such as a rule change, for the panels to show")
    note.add_argument("community")
    note.add_argument("date", type=date.fromisoformat, help="YYYY-MM-DD")
    note.add_argument("text")
    _addressee(note)

    train = commands.add_parser("train", help="train a model").add_subparsers(metavar="MODEL", required=True)
    preference = _command(train, "preference", "fit the preference predictor on the votes in dump files")
    _files(preference)
    _training(preference)
    _models(preference)

    export = _command(commands, "export", "build a bundle from a checkpoint")
    export.add_argument("checkpoint", type=Path, help="a folder with a BERT encoder, its head and its tokenizer")
    add = export.add_argument
    add(
        "--reference",
        type=Path,
        required=True,
        metavar="FILE",
        help="Parquet or JSON lines with `text` to rank against",
    )
    add("--votes", dest="files", type=Path, nargs="+", required=True, metavar="FILE", help="dumps to fit preference on")
    add("--validation", type=Path, metavar="FILE", help="labelled texts on which the bundle must match the checkpoint")
    add(
        "--widths",
        type=_positive,
        nargs="+",
        metavar="N",
        help="feed-forward units to keep in each layer (default: all)",
    )
    add("--credit", type=Path, metavar="FILE", help="Markdown for the model card on the data and who made it")
    _training(export)
    return root


def _command(commands: Any, name: str, summary: str) -> Parser:
    command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    command.set_defaults(run=name, community=None)
    command.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML")
    return command


def _files(command: Parser) -> None:
    command.add_argument("files", type=Path, nargs="+", metavar="FILE", help="comments and submissions, in any order")
    command.add_argument("--community", metavar="NAME", help="the community of rows that name none")


def _models(command: Parser) -> None:
    command.add_argument("--bundle", metavar="DIR", help="the models (default: those in the package)")
    command.add_argument("--device", choices=("auto", "cpu", "cuda"), help="default: auto")


def _alerting(command: Parser) -> None:
    text = "how many you accept in one community (default: 1)"
    command.add_argument("--false-alerts-per-year", type=float, metavar="N", help=text)


def _listening(command: Parser, port: int = 9464, setting: str = "port") -> None:
    command.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    command.add_argument("--port", type=int, dest=setting, metavar="N", help=f"default: {port}; 0 takes a free one")


def _kafka(command: Parser) -> None:
    command.add_argument("--broker", metavar="HOST:PORT", help="default: 127.0.0.1:9092")
    command.add_argument("--prefix", help="starts every topic's name (default: valuescope)")
    text = "for new topics; also the most workers that can share the work (default: 8)"
    command.add_argument("--partitions", type=_positive, metavar="N", help=text)


def _addressee(command: Parser) -> None:
    command.add_argument("--state", metavar="DIR", help="tell the `watch` with this state folder, not the workers")
    _kafka(command)


def _training(command: Parser) -> None:
    command.add_argument("-o", "--out", type=Path, required=True, metavar="DIR", help="where the new bundle goes")
    text = "the most comments to use from one community (default: %(default)s)"
    command.add_argument("--per-community", type=_positive, default=20_000, metavar="N", help=text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
