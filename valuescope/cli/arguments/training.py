"""The commands that train and export."""

from pathlib import Path
from typing import Any

from valuescope.cli.arguments import flags, preference


def declare(commands: Any) -> None:
    train = commands.add_parser("train", help="train a model").add_subparsers(metavar="MODEL", required=True)
    _normness(train)
    preference.declare(train)

    _evaluate(commands)

    export = flags.command(commands, "export", "build a bundle from a checkpoint", "training")
    export.add_argument("checkpoint", type=Path, help="a folder with a BERT encoder, its head and its tokenizer")
    add = export.add_argument
    add(
        "--reference",
        type=Path,
        required=True,
        metavar="FILE",
        help="Parquet or JSON lines with `text` to rank against",
    )
    add("--votes", dest="files", type=Path, nargs="+", required=True, metavar="FILE", help="dumps to fit preference on")
    add("--validation", type=Path, metavar="FILE", help="labelled texts on which the bundle must match the checkpoint")
    add(
        "--widths",
        type=flags.positive,
        nargs="+",
        metavar="N",
        help="feed-forward units to keep in each layer (default: all)",
    )
    add("--credit", type=Path, metavar="FILE", help="Markdown for the model card on the data and who made it")
    flags.training(export)


def _normness(train: Any) -> None:
    summary = "learn dimensions from ratings and pairs: add them to a bundle, or with --encoder train a checkpoint"
    normness = flags.command(train, "normness", summary, "training")
    count: dict[str, Any] = {"type": flags.positive, "metavar": "N"}
    files: dict[str, Any] = {"type": Path, "nargs": "+", "default": []}
    add = normness.add_argument
    add("labels", type=Path, nargs="+", metavar="LABELS", help="folders from `label`, or tables of ratings or pairs")
    add("-o", "--out", type=Path, required=True, metavar="DIR", help="where the new bundle or checkpoint goes")
    add("--dimensions", type=Path, metavar="FILE", help="defines the new dimensions in tables")
    add("--refine", action="store_true", help="also fit the dimensions that the bundle has, from where they stand")
    flags.models(normness)

    add = normness.add_argument_group("training an encoder").add_argument
    add("--encoder", metavar="NAME", help="a Hugging Face encoder or a checkpoint to start from")
    add("--epochs", **count, help="default: 3")
    add("--batch", **count, help="default: 32, or 512 when distilling")
    add("--rate", type=float, metavar="R", help="the peak learning rate (default: 3e-5, or 4e-4 when distilling)")
    add("--seed", **count, help="default: 1")

    add = normness.add_argument_group("distilling").add_argument
    add("--distil", **files, metavar="FILE", help="tables with `text` and, unless there is a --teacher, its scores")
    add("--teacher", **files, metavar="DIR", help="checkpoints whose mean scores the texts")
    add("--comments", **files, metavar="FILE", help="dumps with more texts for the teachers")
    add("--per-community", **count, help="the most comments of one community in those (default: 200,000)")
    add("--remix", **count, help="make this many more texts for the teachers, by cutting and splicing")
    add("--tokenizer", metavar="NAME", help="give the student this model's vocabulary")
    add("--layers", **count, help="keep this many of the student's layers")
    add("--width", **count, help="keep this many feed-forward units in each")


def _evaluate(commands: Any) -> None:
    summary = "measure a bundle against labels, votes and baselines, and write its model card"
    evaluate = flags.command(commands, "evaluate", summary, "evaluate")
    add = evaluate.add_argument
    add("labels", type=Path, nargs="*", metavar="LABELS", help="folders from `label`, or tables of ratings or pairs")
    add("--votes", type=Path, nargs="+", default=[], metavar="FILE", help="dumps to measure preference on")
    add("-o", "--out", type=Path, metavar="FILE", help="the card (default: in --bundle, or else model-card.md)")
    add("--most", type=flags.positive, default=2000, metavar="N", help="rows of one table (default: %(default)s)")
    add("--toxicity", default="unitary/toxic-bert", metavar="NAME", help="the baseline model (default: %(default)s)")
    add("--no-toxicity", dest="toxicity", action="store_const", const=None, help="go without it, and without torch")
    add("--json", action="store_true", help="print the measurements as JSON")
    flags.models(evaluate)
