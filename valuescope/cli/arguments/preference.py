"""`train preference`."""

from typing import Any

from valuescope.cli.arguments import flags


def declare(train: Any) -> None:
    preference = flags.command(
        train, "preference", "fit the preference predictor on the votes in dump files", "preference"
    )
    flags.files(preference)
    flags.training(preference)
    flags.models(preference)
