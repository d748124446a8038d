"""The commands that train and export."""

from pathlib import Path
from typing import Any

from valuescope.cli.arguments import flags, preference


def declare(commands: Any) -> None:
    train = commands.add_parser("train", help="train a model").add_subparsers(metavar="MODEL", required=True)
    preference.declare(train)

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
