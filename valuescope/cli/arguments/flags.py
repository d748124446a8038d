"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import Any

Parser = argparse.ArgumentParser


def command(commands: Any, name: str, summary: str, module: str = "commands") -> Parser:
    """A command that the function `name` of `valuescope.cli.<module>` runs."""
    parser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    parser.set_defaults(run=f"valuescope.cli.{module}:{name}", community=None)
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML")
    return parser


def files(parser: Parser) -> None:
    text = "comments and submissions, in any order: files, folders, or - for standard input"
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help=text)
    reading(parser)


def reading(parser: Parser) -> None:
    add = parser.add_argument_group("reading dumps").add_argument
    add("--community", metavar="NAME", help="the community of rows that name none")
    text = "only this community; repeat it, or separate names with commas"
    add("--subreddit", dest="only_subreddit", action="append", metavar="NAME", help=text)
    add("--since", dest="only_since", metavar="DATE", help="only comments from this UTC date or time on")
    add("--until", dest="only_until", metavar="DATE", help="only comments before this UTC date or time")
    add("--sample", dest="only_sample", metavar="SHARE", help="only this share of whole threads, such as 0.1 or 10%%")


def models(parser: Parser) -> None:
    parser.add_argument("--bundle", metavar="DIR", help="the models (default: those in the package)")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), help="default: auto")


def alerting(parser: Parser) -> None:
    text = "how many you accept in one community (default: 1)"
    parser.add_argument("--false-alerts-per-year", type=float, metavar="N", help=text)


def listening(parser: Parser, port: int = 9464, setting: str = "port") -> None:
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, dest=setting, metavar="N", help=f"default: {port}; 0 takes a free one")


def kafka(parser: Parser) -> None:
    parser.add_argument("--broker", metavar="HOST:PORT", help="default: 127.0.0.1:9092")
    parser.add_argument("--prefix", help="starts every topic's name (default: valuescope)")
    text = "for new topics; also the most workers that can share the work (default: 8)"
    parser.add_argument("--partitions", type=positive, metavar="N", help=text)


def addressee(parser: Parser) -> None:
    parser.add_argument("--state", metavar="DIR", help="tell the `watch` with this state folder, not the workers")
    kafka(parser)


def training(parser: Parser) -> None:
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="DIR", help="where the new bundle goes")
    text = "the most comments to use from one community (default: %(default)s)"
    parser.add_argument("--per-community", type=positive, default=20_000, metavar="N", help=text)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
