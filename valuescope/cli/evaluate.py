"""Running `evaluate`."""

import json
from argparse import Namespace
from functools import partial
from pathlib import Path

from valuescope import api
from valuescope.cli.options import options_of
from valuescope.cli.printing import columns, printable
from valuescope.export_onnx import card
from valuescope.files import replacing
from valuescope.models.bundle import CARD, Bundle
from valuescope.offline.evaluation import accuracy
from valuescope.offline.evaluation.bundle import evaluate as measure


def evaluate(args: Namespace) -> None:
    config = options_of(args).config
    bundle = Bundle.load(config.bundle)
    peers: dict[str, accuracy.Score] = {}
    if args.toxicity and args.labels:
        from valuescope.offline.evaluation.toxicity import Toxicity

        peers[Path(args.toxicity).name] = Toxicity(args.toxicity, config.device)
    score = partial(api.score, bundle=config.bundle, device=config.device)
    found = measure(score, bundle.dimensions[:-1], args.labels, args.most, peers)

    measured = bundle.manifest.measurements
    measured["evaluation"] = measured.get("evaluation", {}) | {key: rows for key, rows in found.items() if rows}
    out = args.out or (bundle.folder / CARD if args.bundle else Path("model-card.md"))
    with replacing(out) as draft:
        draft.write_text(card.render(bundle), encoding="utf-8")
    if args.bundle and not args.out:
        bundle.save()  # so that the figures outlast the next rewriting of the card
    if args.json:
        print(json.dumps(found))
        return
    for header, rows in (card.accuracy_table(found["accuracy"]), card.gaps_table(found["gaps"])):
        if rows:
            print(columns([[*map(printable, row)] for row in (header, *rows)]), end="\n\n")
    print(f"Wrote the model card {out}")
