"""Eighty days of three communities, as scored comments. Kites rewards jokes unevenly, and its votes divide twice."""

import msgspec
import numpy as np
import polars as pl

from tests.support.data import START, record, scored, write
from valuescope.cli.main import main
from valuescope.events import DAY, Clock, Note
from valuescope.norms.monitor import Monitor
from valuescope.sources import scored as scores

DAYS = 80
END = START + DAYS * DAY
HOSTILE = 'a"} or vector(1) \\ <b>&$__all\n.*|é'
TICKED = "x`} or vector(1) #"
NOTES = [Note("Kites", START + 10 * DAY, "New rule"), Note("Kites", START + 12 * DAY, '<img src="x"> & \\n "so"')]
DIVIDED = (30, 36), (DAYS - 6, DAYS)
SILENT = 60  # a day on which Kites has no comments


def comments(dimensions):
    random = np.random.default_rng(0)
    kites = scored(DAYS, 400, taste=1.0)
    day = (pl.col("created_utc") - START) // DAY
    divided = pl.any_horizontal(day.is_between(*span, closed="left") for span in DIVIDED)
    level = pl.col("preference") + (pl.col("humor") > 0.8) * pl.lit(random.normal(0, 0.6, len(kites)))
    votes = (2.5 + level * pl.when(divided).then(2).otherwise(1)).sinh().round().cast(pl.Int64)
    kites = kites.with_columns(votes=votes).filter(day != SILENT)
    thin = scored(3, 9, seed=1).with_columns(community=pl.lit(HOSTILE), votes=pl.lit(None, pl.Int64))
    table = pl.concat([kites, thin, scored(1, 3, seed=2).with_columns(community=pl.lit(TICKED))])
    others = {each.name: random.random(len(table), np.float32) for each in dimensions if each.name not in table}
    return table.with_columns(**others, english=random.random(len(table)) > 0.05, id=pl.format("c{}", pl.row_index()))


def replayed(folder):
    """Runs `replay` into `folder`/replay, and returns the dimensions and the comments."""
    path = folder / "scores.parquet"
    assert main(["score", str(write(folder / "one.ndjson", [record()])), "-o", str(path)]) == 0
    header, one = scores.read_header(path), pl.read_parquet(path)
    header.skipped.by_day = [("Kites", START // DAY + day, "removed", 100) for day in range(DAYS)]
    table = comments(header.dimensions)
    table = table.with_columns(
        pl.lit(one[name][0], one[name].dtype).alias(name) for name in one.columns if name not in table
    )
    table.select(one.columns).write_parquet(path, metadata={scores.KEY: msgspec.json.encode(header).decode()})
    notes = [
        {"community": "kites", "date": f"2022-01-{day}", "text": note.text}
        for day, note in zip((18, 20), NOTES, strict=True)
    ]
    settings = folder / "settings.toml"
    settings.write_text("".join("[[notes]]\n" + "".join(f"{k} = '{v}'\n" for k, v in note.items()) for note in notes))
    assert main(["replay", str(path), "--out", str(folder / "replay"), "--config", str(settings)]) == 0
    return header.dimensions, table


def monitored(dimensions, table, name, until=None):
    """The community as a worker holds it at `until`, or after its last comment."""
    monitor, own = Monitor(dimensions), table.filter(community=name)
    monitor.add(own.filter(pl.col("created_utc") < (until or END)))
    monitor.advance(Clock(name, until or own["created_utc"].max() + 1, final=not until))
    community = monitor.community(name)
    for note in NOTES if name == "Kites" else ():
        community.note(note)
    return community
