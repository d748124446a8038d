"""Running `train preference`."""

from argparse import Namespace

from valuescope.cli.options import options_of
from valuescope.export_onnx import build
from valuescope.models.bundle import Bundle
from valuescope.offline.preference import sample
from valuescope.stream import inputs, progress


def preference(args: Namespace) -> None:
    options = options_of(args)
    votes = sample(inputs.open_dump(args.files, options), args.per_community)
    scorer = inputs.open_scorer(options)
    with progress.bar("Encoding", len(votes), shown=True) as bar:
        bundle = build.retrain_preference(scorer, votes, args.out, bar.update)
    announce(bundle)


def announce(bundle: Bundle) -> None:
    if tested := bundle.manifest.measurements["preference"]["test"].get("all"):
        print(f"Predicted against voted preference: Spearman {tested['spearman']} on {tested['comments']:,} held out.")
    print(f"Wrote bundle {bundle.id}. Use it with --bundle {bundle.folder}")
