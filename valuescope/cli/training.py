"""Running `export`."""

from argparse import Namespace

from valuescope.cli.options import options_of
from valuescope.cli.preference import announce
from valuescope.export_onnx import build
from valuescope.offline.preference import sample
from valuescope.stream import inputs, progress


def export(args: Namespace) -> None:
    credit = args.credit.read_text(encoding="utf-8") if args.credit else ""
    votes = sample(inputs.open_dump(args.files, options_of(args)), args.per_community)
    with progress.bar("Encoding", len(votes), shown=True) as bar:
        bundle = build.export(
            args.checkpoint, args.reference, votes, args.out, args.widths, args.validation, credit, bar.update
        )
    announce(bundle)
