"""How often each study finds an effect that is planted in real comments, and how often it finds one without.

python -m benchmarks.studies SCORED... [--trials N]

SCORED is what `valuescope score --authors` wrote, for communities with some months of history.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from tests.support.plantings import date_of, planted, split, unrelated, valued
from valuescope.norms.day import days_of
from valuescope.offline import plants
from valuescope.offline.studies import adaptation, change, comments, curves, event
from valuescope.stream import inputs

DAYS = 120


def trial(history, dimensions, random):
    """Each study's outcome on a random stretch of days, with an effect in a random dimension and without."""
    names = [each.name for each in dimensions]
    start, number = random.integers(len(history) - DAYS + 1), random.integers(len(names))
    real, middle, name = history[start : start + DAYS], DAYS // 2, names[number]
    mixed = plants.shuffled(real, random)
    mixed.sort(key=lambda day: day.number)
    cut = date_of(mixed[middle])

    def found(result, **where):
        return len(result.rows.filter(pl.col("p_value") < 0.05, **where)) > 0

    def peaks(days):
        return curves.study(valued(days), dimensions, {}).rows.filter(series="voted", bin=0)["pmr"]

    def changes(days):
        return change.study(valued(days), names, change.Plan(cut=cut, draws=20))

    def jumps(days, day=cut):
        return event.study(valued(days, held_from=comments.midnight(day)), names, "voted", day, middle)

    def adapts(pull):
        return adaptation.study([split(pl.concat(day.comments for day in real), name, pull, random)], names)

    flat = unrelated(real, random)
    faded = planted(mixed, plants.CORRELATION, number, random, slice(middle))
    shifted = planted(mixed, plants.NORMNESS, number, random, slice(middle, None))
    return {
        "curves, planted": (peaks(planted(flat, plants.CORRELATION, number, random))[int(number)] or 0) > 0.6,
        "curves, none": peaks(flat).count() > 0,
        "change, planted": found(changes(faded), dimension=name, model="NI"),
        "change, none": found(changes(mixed)),
        "event, planted in votes": found(jumps(faded), dimension=name, measure="ni"),
        "event, planted in normness": found(jumps(shifted), dimension=name, measure="normness"),
        "event, none": found(jumps(mixed)),
        "event, any date in real order": found(jumps(real, date_of(real[middle]))),
        "adaptation, planted": found(adapts(0.3), dimension=name),
        "adaptation, none": found(adapts(0)),
    }


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--trials", type=int, default=20, help="in each community")
    args = parser.parse_args()
    for study in (adaptation, change, curves, event):
        study._draw = lambda *_: None
    header, batches = inputs.scored_history(args.files, inputs.Options(), extras=("author", "top_level"))
    random = np.random.default_rng(0)
    for community, days in days_of((batch for batch, _ in batches), [each.name for each in header.dimensions]):
        if len(history := list(days)) >= DAYS:
            counts = Counter()
            for _ in range(args.trials):
                counts.update({key: int(value) for key, value in trial(history, header.dimensions, random).items()})
            print(community, f"of {args.trials}:", dict(counts), flush=True)


if __name__ == "__main__":
    main()
