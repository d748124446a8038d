"""The table and the figure of `study dimensions`."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from valuescope.norms import words
from valuescope.offline.language import answers
from valuescope.offline.language.definitions import Definition
from valuescope.offline.language.output import as_json
from valuescope.offline.studies import figures
from valuescope.offline.studies.result import Result


def result(found: Sequence[Definition], rows: pl.DataFrame, outcomes: Counter[str]) -> Result:
    """Its JSON file is the one that `label` takes."""
    figure, ((axes,),) = figures.panels("Proposed dimensions", [""], [""], [min(1 + 0.25 * len(rows), 60)])
    names = [f"{name}, {words.label(community)}" for name, community in rows.select("dimension", "community").rows()]
    axes.barh(range(len(rows)), rows["share"])
    axes.set_yticks(range(len(rows)), names, parse_math=False)
    axes.set(xlim=(0, 1), xlabel="Share of the batches that were read in which it was named")
    axes.invert_yaxis()
    counts = ", ".join(f"{outcomes[name]:,} {name}" for name in reversed(answers.OUTCOMES))
    advice = "Edit dimensions.json, and give it to `label --dimensions`." if found else "No dimension recurred."
    return Result(rows, figure, rows, [f"Answers: {counts}.", advice], {"dimensions.json": as_json(found)})
