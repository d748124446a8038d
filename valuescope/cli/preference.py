"""Running `train preference`."""

import logging
import math
import shutil
from argparse import Namespace

import polars as pl

from valuescope.cli.options import options_of
from valuescope.cli.printing import columns, printable
from valuescope.errors import ValuescopeError
from valuescope.export_onnx import build
from valuescope.models.bundle import Bundle
from valuescope.models.preference import TIME
from valuescope.offline.preference import EXTRAS, sample, tables
from valuescope.offline.preference.comments import read_ages
from valuescope.offline.preference.resuming import ResumingScorer
from valuescope.stream import inputs, progress

log = logging.getLogger(__name__)


def preference(args: Namespace) -> None:
    for name in ("inputs", "epochs", "batch", "rate"):
        if getattr(args, name) is not None and not args.reference:
            raise ValuescopeError(f"--{name} goes with --reference; without it, all four input variants are reported")
    if args.rate is not None and not 0 < args.rate < math.inf:
        raise ValuescopeError("--rate must be a number above 0")
    options, ages = options_of(args), read_ages(args.ages)
    dump = inputs.open_dump(args.files, options, extras=EXTRAS)
    votes = sample(dump, args.per_community, ages, args.keep_young, args.seed)
    if args.reference:
        _reference(args, votes, options.config.device)
        return
    out = args.out.resolve()
    kept = out.with_name(f".{out.name}.encoded")
    scorer = ResumingScorer(Bundle.load(options.config.bundle), options.config.device, kept)
    log.info("Encoding on %s with bundle %s", scorer.device, scorer.bundle.id)
    with progress.bar("Encoding", len(votes), shown=True) as bar:
        bundle = build.retrain_preference(scorer, votes, args.out, bar.update)
    shutil.rmtree(kept)
    announce(bundle)


def announce(bundle: Bundle) -> None:
    show(bundle.manifest.measurements["preference"]["test"])
    print(f"Wrote bundle {bundle.id}. Use it with --bundle {bundle.folder}")


def show(tested: dict[str, dict]) -> None:
    """Print what `evaluate` returns."""
    for name, found in tested.items():
        _print_pairs(name, found["pairs"])
        print(f"Spearman of the {found['head']} head with voted preference: {found['spearman']:.3f}\n")


def _reference(args: Namespace, votes: pl.DataFrame, device: str) -> None:
    from valuescope.offline.preference import reference
    from valuescope.offline.training.loop import Plan

    plan = Plan(args.epochs or 5, args.batch or 128, args.rate or 1e-5, args.seed)
    for name, pairs in reference.train(votes, args.reference, args.inputs or TIME, plan, device, args.out):
        _print_pairs(name, pairs)
    print(f"Wrote a model and its results for each community in {args.out}")


def _print_pairs(name: str, pairs: dict[str, dict]) -> None:
    name = printable(name)
    if pairs:
        print(f"{name}: percent of held-out pairs in the order of their votes, with 95% intervals")
        print(columns(tables.of_community(pairs)))
    else:
        print(f"{name}: too few held-out comments or threads to compare pairs")
