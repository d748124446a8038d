"""One function per command. Each imports what it needs, so that none pays for the others."""

import threading
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from valuescope import config
from valuescope.cli.printing import printable
from valuescope.events import Acceptance
from valuescope.stream import inputs, progress

if TYPE_CHECKING:
    from valuescope.models.bundle import Bundle
    from valuescope.stream.kafka.broker import Settings

COMMUNITIES_PRINTED = 20


def demo(args: Namespace) -> None:
    from valuescope.stream.demo import Demo

    show = Demo(_options(args))
    with suppress(KeyboardInterrupt), show.serving(args.host, args.port) as address:
        print(f"Playing simulated communities. Page: {address}/  Metrics: {address}/metrics", flush=True)
        show.play()
        print("All played. Still serving; press Ctrl-C to stop.", flush=True)
        threading.Event().wait()


def score(args: Namespace) -> None:
    from valuescope.stream.score import score_files

    print(f"{_counts(*score_files(args.files, args.out, _options(args)))} Wrote {args.out}")


def replay(args: Namespace) -> None:
    from valuescope.stream.replay import replay_files

    result = replay_files(args.files, args.out, _options(args))
    summary = result.summary
    for community in sorted(summary["communities"].values(), key=lambda c: -c["comments_scored"])[:COMMUNITIES_PRINTED]:
        print(printable(" ".join(filter(None, [community["sentence"], community["learning"]]))))
    for alert in result.alerts[-COMMUNITIES_PRINTED:]:
        print(f"Alert on {alert['fired_at'][:10]}: {printable(alert['summary'])}")
    print(f"{_counts(summary['comments_scored'], summary['skipped'])} Open {args.out / 'report.html'}")


def ingest(args: Namespace) -> None:
    from valuescope.stream.kafka.ingest import ingest_files

    settings = _settings(args)
    print(f"Sent {ingest_files(args.files, settings, _options(args), args.live):,} comments to {settings.events}")


def accept(args: Namespace) -> None:
    from valuescope.stream.kafka.ingest import tell

    tell(_settings(args), acceptances=[Acceptance(args.community.removeprefix("r/"), args.kind)])
    print(f"Sent. If a {args.kind} is open there, it ends as the new normal.")


def note(args: Namespace) -> None:
    from valuescope.stream.kafka.ingest import tell

    tell(_settings(args), notes=[config.DatedNote(args.community.removeprefix("r/"), args.date, args.text).event()])
    print("Noted.")


def backtest(args: Namespace) -> None:
    from valuescope.cli.backtest import run

    run(args, _options(args))


def worker(args: Namespace) -> None:
    from valuescope.stream.kafka.worker import run

    run(_settings(args), _options(args), args.host, args.port)


def preference(args: Namespace) -> None:
    from valuescope.export_onnx.build import retrain_preference
    from valuescope.offline.preference import sample

    options = _options(args)
    votes = sample(inputs.open_dump(args.files, options), args.per_community)
    scorer = inputs.open_scorer(options)
    with progress.bar("Encoding", len(votes), shown=True) as bar:
        bundle = retrain_preference(scorer, votes, args.out, bar.update)
    _announce(bundle)


def export(args: Namespace) -> None:
    from valuescope.export_onnx import build
    from valuescope.offline.preference import sample

    credit = args.credit.read_text(encoding="utf-8") if args.credit else ""
    votes = sample(inputs.open_dump(args.files, _options(args)), args.per_community)
    with progress.bar("Encoding", len(votes), shown=True) as bar:
        bundle = build.export(
            args.checkpoint, args.reference, votes, args.out, args.widths, args.validation, credit, bar.update
        )
    _announce(bundle)


def _announce(bundle: "Bundle") -> None:
    if tested := bundle.manifest.measurements["preference"]["test"].get("all"):
        print(f"Predicted against voted preference: Spearman {tested['spearman']} on {tested['comments']:,} held out.")
    print(f"Wrote bundle {bundle.id}. Use it with --bundle {bundle.folder}")


def _counts(scored: int, skipped: dict[str, int]) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
    return f"Scored {scored:,} comments" + (f"; skipped {reasons}." if reasons else ".")


def _options(args: Namespace) -> inputs.Options:
    settings = config.load(args.config, false_alerts_per_year=args.false_alerts_per_year)
    return inputs.Options(args.bundle, args.device, args.community, progress=True, config=settings)


def _settings(args: Namespace) -> "Settings":
    from valuescope.stream.kafka.broker import Settings

    return Settings(args.broker, args.prefix, args.partitions)
