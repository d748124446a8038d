"""`train preference`."""

from pathlib import Path
from typing import Any

from valuescope.cli.arguments import flags

DIALOGRPT = "microsoft/DialogRPT-updown"


def declare(train: Any) -> None:
    preference = flags.command(
        train, "preference", "fit the preference predictor on the votes in dump files", "preference"
    )
    flags.files(preference)
    flags.training(preference)
    flags.models(preference)
    add = preference.add_argument
    text = "CSV of id, min_age_s and max_age_s: how old each comment was when its score was read"
    add("--ages", type=Path, nargs="+", default=[], metavar="FILE", help=text)
    add("--keep-young", action="store_true", help="also learn from scores read within a day of their comment")
    add("--seed", type=flags.positive, default=1, metavar="N", help="default: 1")

    add = preference.add_argument_group("the paper's recipe, which writes models and no bundle").add_argument
    text = f"fine-tune this GPT-2, a Hugging Face name or a folder (default: {DIALOGRPT})"
    add("--reference", nargs="?", const=DIALOGRPT, metavar="MODEL", help=text)
    text = "what it reads; each includes those before it (default: time)"
    add("--inputs", choices=("comment", "post", "time", "author"), help=text)
    add("--epochs", type=flags.positive, metavar="N", help="default: 5")
    add("--batch", type=flags.positive, metavar="N", help="default: 128")
    add("--rate", type=float, metavar="X", help="the learning rate (default: 1e-5)")
