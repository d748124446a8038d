"""`study`: the paper's experiments."""

import argparse
from datetime import date
from pathlib import Path
from typing import Any

from valuescope.cli.arguments import flags, language

MOST_BINS, MOST_SHUFFLES, MOST_DAYS = 50, 2000, 36_500


def declare(commands: Any) -> None:
    study = commands.add_parser("study", help="run one of the paper's experiments on your communities")
    studies = study.add_subparsers(title="studies", metavar="STUDY", required=True)

    curves = _study(studies, "curves", "draw what each community rewards, with PMR and PRD")
    curves.add_argument("--distilled", type=Path, metavar="DIR", help="the folder that `simulate` wrote")
    text = "a topic group, whose comments are also taken together; may be repeated"
    curves.add_argument("--group", type=_group, action="append", default=[], metavar="NAME=A,B", help=text)

    change = _study(studies, "change", "test whether intensity and crystallization foretell a change in a norm")
    add = change.add_argument
    add("--date", type=_date, help="the second period's first day (default: that of each community's median comment)")
    add("--days", type=_up_to(MOST_DAYS), metavar="N", help="cut the history into pairs of periods of N days")
    add("--bins", type=_up_to(MOST_BINS), default=10, metavar="N", help="of normness (default: %(default)s)")
    add("--shuffles", type=_up_to(MOST_SHUFFLES), default=100, metavar="N", help="and halvings (default: %(default)s)")
    add("--seed", type=flags.positive, default=1, help="default: %(default)s")

    event = _study(studies, "event", "test whether norms changed at a date")
    event.add_argument("--date", type=_date, required=True, help="the first day after the change, as YYYY-MM-DD in UTC")
    text = "how many to use on each side (default: %(default)s)"
    event.add_argument("--days", type=_up_to(MOST_DAYS), default=60, metavar="N", help=text)

    for parser in (change, event):
        text = "of preference; the paper uses predicted (default: %(default)s)"
        parser.add_argument("--series", choices=("voted", "predicted"), default="voted", help=text)

    _study(studies, "adaptation", "test how the same authors write differently in two communities")
    language.declare_dimensions(studies)


def shared(parser: flags.Parser) -> None:
    flags.files(parser)
    text = "where the table and the figure go (default: %(default)s)"
    parser.add_argument("-o", "--out", type=Path, default=Path("valuescope-studies"), metavar="DIR", help=text)
    parser.add_argument("--top-level", action="store_true", help="use only direct replies to a post, as the paper does")
    parser.add_argument("--json", action="store_true", help="print the rows as a JSON array")


def _study(studies: Any, name: str, summary: str) -> flags.Parser:
    parser = flags.command(studies, name, summary, "studies")
    shared(parser)
    flags.models(parser)
    return parser


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date like 2022-02-24") from None


def _group(text: str) -> tuple[str, list[str]]:
    name, _, rest = text.partition("=")
    members = [member.strip().removeprefix("r/") for member in rest.split(",")]
    if not name or not all(members):
        raise argparse.ArgumentTypeError(f"{text!r} is not like politics=democrats,republican")
    return name, members


def _up_to(most: int) -> Any:
    def number(text: str) -> int:
        if flags.positive(text) > most:
            raise argparse.ArgumentTypeError(f"{text} is more than {most:,}")
        return int(text)

    return number
