"""Running `train normness` and `export`."""

from argparse import Namespace

from valuescope.cli.options import options_of
from valuescope.cli.preference import announce
from valuescope.cli.printing import columns, printable
from valuescope.errors import ValuescopeError
from valuescope.export_onnx import build, card
from valuescope.models.bundle import Bundle
from valuescope.offline.preference import EXTRAS, sample
from valuescope.offline.training import labels, unlabelled
from valuescope.stream import inputs, progress

ENCODER_OPTIONS = "epochs batch rate seed distil teacher comments per_community remix tokenizer layers width"


def normness(args: Namespace) -> None:
    options = options_of(args)
    known = Bundle.load(options.config.bundle).dimensions[:-1]
    labelled = labels.read(args.labels, known + (labels.read_dimensions(args.dimensions) if args.dimensions else []))
    if args.encoder:
        _print_agreement(_train_encoder(args, labelled, options)["validation"])
        print(f"Wrote the checkpoint {args.out}. Make it a bundle with `valuescope export`, or use it as a --teacher.")
    elif given := [name for name in ENCODER_OPTIONS.split() if getattr(args, name)]:
        raise ValuescopeError(f"--{given[0].replace('_', '-')} needs --encoder")
    else:
        bundle, agreement = build.fit_dimensions(inputs.open_scorer(options), labelled, args.refine, args.out)
        _print_agreement(agreement)
        print(f"Wrote bundle {bundle.id}. Use it with --bundle {bundle.folder}")


def _train_encoder(args: Namespace, labelled: labels.Labels, options: inputs.Options) -> dict:
    from valuescope.offline.training.loop import Plan
    from valuescope.offline.training.normness import Recipe, train

    if (args.comments or args.remix) and not args.teacher:
        raise ValuescopeError("--comments and --remix need a --teacher to score their texts")
    if args.teacher and not (args.distil or args.comments):
        raise ValuescopeError("--teacher needs texts to score: give --distil or --comments")
    if args.rate is not None and not 0 < args.rate < 1:
        raise ValuescopeError("--rate must be between 0 and 1")
    dump = inputs.open_dump(args.comments, options) if args.comments else None
    texts = unlabelled.read(args.distil, dump, args.per_community or 200_000)
    batch, rate = (32, 3e-5) if texts is None else (512, 4e-4)
    plan = Plan(args.epochs or 3, args.batch or batch, args.rate or rate, args.seed or 1)
    recipe = Recipe(args.encoder, plan, args.tokenizer, args.layers, args.width, args.teacher, args.remix or 0)
    return train(labelled, texts, recipe, args.out, options.config.device)


def _print_agreement(agreement: dict[str, dict[str, float]]) -> None:
    header, rows = card.agreement_table(agreement)
    print(columns([header, *([*map(printable, row)] for row in rows)]))


def export(args: Namespace) -> None:
    credit = args.credit.read_text(encoding="utf-8") if args.credit else ""
    options = options_of(args)
    votes = sample(inputs.open_dump(args.files, options, extras=EXTRAS), args.per_community)
    with progress.bar("Encoding", len(votes), shown=True) as bar:
        bundle = build.export(
            args.checkpoint,
            args.reference,
            votes,
            args.out,
            args.widths,
            args.validation,
            credit,
            options.config.device,
            bar.update,
        )
    announce(bundle)
