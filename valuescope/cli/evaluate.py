"""Running `evaluate`."""

import json
from argparse import Namespace
from functools import partial
from pathlib import Path

from valuescope import api
from valuescope.cli.options import options_of
from valuescope.cli.preference import show
from valuescope.cli.printing import columns, printable
from valuescope.export_onnx import card
from valuescope.files import replacing
from valuescope.models.bundle import CARD, Bundle
from valuescope.offline import preference
from valuescope.offline.evaluation import accuracy
from valuescope.offline.evaluation.bundle import evaluate as measure
from valuescope.stream import inputs, progress


def evaluate(args: Namespace) -> None:
    options = options_of(args)
    config = options.config
    bundle = Bundle.load(config.bundle)
    peers: dict[str, accuracy.Score] = {}
    if args.toxicity and args.labels:
        from valuescope.offline.evaluation.toxicity import Toxicity

        peers[Path(args.toxicity).name] = Toxicity(args.toxicity, config.device)
    score = partial(api.score, bundle=config.bundle, device=config.device)
    found = measure(score, bundle.dimensions[:-1], args.labels, args.most, peers)

    measured = bundle.manifest.measurements
    measured["evaluation"] = measured.get("evaluation", {}) | {key: rows for key, rows in found.items() if rows}
    found["preference"] = _preference(args.votes, options) if args.votes else {}
    if "preference" in measured:
        measured["preference"]["test"] |= found["preference"]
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
    show(found["preference"])
    print(f"Wrote the model card {out}")


def _preference(paths: list[Path], options: inputs.Options) -> dict[str, dict]:
    votes = preference.sample(inputs.open_dump(paths, options, extras=preference.EXTRAS))
    with progress.bar("Encoding", len(votes), shown=True) as bar:
        return preference.evaluate(inputs.open_scorer(options), votes, bar.update)
