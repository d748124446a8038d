"""Distilled curves, as `study curves` writes them and the report page reads them. They hold no text."""

from typing import Annotated, Literal

import msgspec

from valuescope.norms.sums import BINS

FILE = "distilled.json"
PER_BIN = msgspec.Meta(min_length=BINS, max_length=BINS)
Values = Annotated[list[float | None], PER_BIN]


class Curve(msgspec.Struct):
    """The change in predicted preference, in five equal bins of the change in normness from -1 to 1."""

    community: str
    dimension: str
    level: Annotated[list[str], PER_BIN]  # "much ruder" to "much more polite"
    count: Annotated[list[int], PER_BIN]  # rewrites
    ni: Values
    ni_low: Values
    ni_high: Values
    pmr: float | None
    prd: float | None


class Distilled(msgspec.Struct):
    format: Literal[1]
    bundle: str
    curves: list[Curve]
