"""Running and printing the studies."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from valuescope.cli.options import NARROWING, options_of
from valuescope.cli.printing import columns, printable
from valuescope.errors import ValuescopeError
from valuescope.events import DAY, LAST_TIME
from valuescope.norms.exposure import FIT_DAYS
from valuescope.offline.studies import adaptation as adapting
from valuescope.offline.studies import change as changing
from valuescope.offline.studies import comments
from valuescope.offline.studies import curves as rewarding
from valuescope.offline.studies import event as interrupting
from valuescope.offline.studies.result import Result
from valuescope.sources.dump import NOTHING_CHOSEN
from valuescope.sources.scored import Header
from valuescope.stream import inputs

log = logging.getLogger(__name__)
SETTINGS = "top_level", "series", "date", "days", "bins", "shuffles", "seed", "group", *NARROWING


def curves(args: Namespace) -> None:
    if len(groups := dict(args.group)) < len(args.group):
        raise ValuescopeError("two groups have the same name")
    bundle, rewrites = rewarding.read_rewrites(args.distilled, args.top_level) if args.distilled else (None, None)
    with _opened(args) as (header, names, batches):
        if bundle not in (None, header.bundle):
            raise ValuescopeError(f"{args.distilled} was scored with bundle {bundle}, not with {header.bundle}")
        each = comments.communities(batches, names, args.top_level)
        result = rewarding.study(each, header.dimensions, groups, rewrites, header.bundle)
        publish(args, "curves", result, header.bundle)


def change(args: Namespace) -> None:
    plan = changing.Plan(args.series, args.date, args.days, args.bins, args.shuffles, args.seed)
    with _opened(args) as (header, names, batches):
        each = comments.communities(batches, names, args.top_level)
        publish(args, "change", changing.study(each, names, plan), header.bundle)


def event(args: Namespace) -> None:
    """Only the days round the date are scored, and those before them that the exposure fit needs."""
    at = comments.midnight(args.date)
    try:
        with _opened(args, since=at - (args.days + FIT_DAYS) * DAY, until=at + args.days * DAY) as opened:
            header, names, batches = opened
            each = comments.communities(batches, names, args.top_level, at)
            publish(args, "event", interrupting.study(each, names, args.series, args.date, args.days), header.bundle)
    except ValuescopeError as error:
        if NOTHING_CHOSEN in str(error):
            raise ValuescopeError(f"no comment that is chosen lies within {args.days} days of {args.date}") from error
        raise


def adaptation(args: Namespace) -> None:
    with _opened(args, "author") as (header, names, batches):
        publish(args, "adaptation", adapting.study(comments.kept(batches, args.top_level), names), header.bundle)


def publish(args: Namespace, name: str, result: Result, bundle: str | None = None) -> None:
    """Write the files, and print the rows. With --json, nothing else goes to standard output."""
    settings = {key: value for key, value in vars(args).items() if key in SETTINGS}
    written = result.write(args.out, name, {"bundle": bundle, "settings": settings})
    if args.json:
        print(json.dumps(result.rows.to_dicts()))
    else:
        cells = ([*map(_cell, row, row.values())] for row in result.brief.to_dicts())
        print(columns([result.brief.columns, *cells]), end="\n\n")
    for line in (*result.notes, f"Wrote {', '.join(written)} in {args.out}"):
        (log.info if args.json else print)(printable(line))


@contextmanager
def _opened(
    args: Namespace, *extras: str, since: int = 0, until: int = LAST_TIME + 1
) -> Iterator[tuple[Header, list[str], Iterator[pl.DataFrame]]]:
    if args.out.exists() and not args.out.is_dir():
        raise ValuescopeError(f"{args.out} is a file; the output needs a folder")
    options = options_of(args)
    chosen = options.selection
    chosen = replace(chosen, since=max(chosen.since, since), until=min(chosen.until, until))
    with inputs.writing_to(args.out, replace(options, selection=chosen)) as options:
        header, batches = inputs.scored_history(args.files, options, extras=("top_level", *extras))
        names = [dimension.name for dimension in header.dimensions]
        yield header, names, comments.english_checked(batch for batch, _ in batches)


def _cell(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2g}" if name.startswith("p_") else f"{value: .3f}"
    return "-" if value is None else printable(str(value))
