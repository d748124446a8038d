"""Progress on standard error, with rate and time left."""

import sys

from tqdm import tqdm


def bar(action: str, total: int | None, shown: bool, unit: str = "comments") -> tqdm:
    """On a terminal the bar redraws and then clears; in a log it adds a line now and then."""
    terminal = sys.stderr.isatty()
    return tqdm(
        desc=action,
        total=total,
        unit=f" {unit}",
        disable=not shown,
        leave=False,
        smoothing=0.05,
        delay=0.5,
        mininterval=0.2 if terminal else 5,
        maxinterval=60,
    )
