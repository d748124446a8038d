"""One function per command. Each imports what it needs, so that none pays for the others."""

import threading
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from valuescope import config
from valuescope.cli.options import options_of
from valuescope.cli.printing import printable
from valuescope.errors import ValuescopeError
from valuescope.events import Acceptance
from valuescope.stream.inputs import writing_to

COMMUNITIES_PRINTED = 20


def demo(args: Namespace) -> None:
    from valuescope.stream.demo import Demo

    options = options_of(args)
    show = Demo(options)
    with suppress(KeyboardInterrupt), show.serving(options.config.host, options.config.port) as address:
        print(f"Playing simulated communities. Page: {address}/  Metrics: {address}/metrics", flush=True)
        show.play()
        print("All played. Still serving; press Ctrl-C to stop.", flush=True)
        threading.Event().wait()


def score(args: Namespace) -> None:
    from valuescope.stream.score import score_files

    print(f"{_counts(*score_files(args.files, args.out, options_of(args), args.authors))} Wrote {args.out}")


def replay(args: Namespace) -> None:
    from valuescope.stream.replay import replay_files

    with writing_to(args.out, options_of(args)) as options:
        result = replay_files(args.files, args.out, options)
    summary = result.summary
    for community in sorted(summary["communities"].values(), key=lambda c: -c["comments_scored"])[:COMMUNITIES_PRINTED]:
        caveats = community["caveats"] if community["unvoted_periods"] else []
        print(printable(" ".join(filter(None, [community["sentence"], *caveats, community["learning"]]))))
    for alert in result.alerts[-COMMUNITIES_PRINTED:]:
        print(f"Alert on {alert['fired_at'][:10]}: {printable(alert['summary'])}")
    print(f"{_counts(summary['comments_scored'], summary['skipped'])} Open {args.out / 'report.html'}")


def watch(args: Namespace) -> None:
    from valuescope.stream.watch import run

    options = options_of(args)
    if options.selection and not args.seed:
        raise ValuescopeError("--subreddit, --since, --until and --sample narrow the dumps of --seed; give some")
    run(args.names, args.seed, options)


def ingest(args: Namespace) -> None:
    from valuescope.stream.kafka.ingest import ingest_feed, ingest_files

    options, files = options_of(args), [path for path in args.files if str(path) != "-"]
    feed = (args.reddit or []) + ["-"] * (len(files) < len(args.files))
    if not files and not feed:
        raise ValuescopeError("give files, --reddit SUBREDDIT..., or - for standard input")
    if options.selection and not files:
        raise ValuescopeError("--subreddit, --since, --until and --sample narrow dump files, and none were given")
    if files:
        print(
            f"Sent {ingest_files(files, options, args.live):,} comments to {options.config.prefix}-events", flush=True
        )
    if feed:
        ingest_feed(feed, options.config)


def accept(args: Namespace) -> None:
    _tell(args, acceptances=[Acceptance(args.community.removeprefix("r/"), args.kind)])
    print(f"Sent. If a {args.kind} is open there, it ends as the new normal.")


def note(args: Namespace) -> None:
    _tell(args, notes=[config.DatedNote(args.community.removeprefix("r/"), args.date, args.text).event()])
    print("Noted.")


def worker(args: Namespace) -> None:
    from valuescope.stream.kafka.worker import run

    run(options_of(args))


def _counts(scored: int, skipped: dict[str, int]) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
    return f"Scored {scored:,} comments" + (f"; skipped {reasons}." if reasons else ".")


def _tell(args: Namespace, **fields: list) -> None:
    from valuescope.schema import Events

    try:
        events = Events(1, **fields)
    except ValueError as error:
        raise ValuescopeError(str(error)) from error
    if args.state:
        from valuescope.stream.store import leave_letter

        leave_letter(Path(args.state), events)
    else:
        from valuescope.stream.kafka.ingest import tell

        tell(options_of(args).config, events)
