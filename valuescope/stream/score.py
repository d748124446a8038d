"""Dump files to a file of scores."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.files import replacing
from valuescope.sources import folders, parallel, scored
from valuescope.sources.spool import Spool
from valuescope.stream import inputs, progress, resume

SUFFIXES = (".parquet", ".jsonl", ".csv")


def score_files(paths: Sequence[Path], out: Path, options: inputs.Options) -> tuple[int, dict[str, int]]:
    """Write one row per scored comment, in input order. Returns their number and the skipped ones by reason."""
    suffix = out.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValuescopeError(f"{out}: the output must end in {', '.join(SUFFIXES)}")
    if out.is_dir() or any(out.resolve() == file.path.resolve() for file in folders.files(paths)):
        raise ValuescopeError(f"{out} is a folder or one of the inputs; choose another output")
    dump = inputs.open_dump(paths, options)
    with resume.journal(out) as journal, replacing(out) as draft:
        scorer = inputs.open_scorer(options)
        columns = scored.columns(scorer.bundle.dimensions, full=suffix == ".parquet")
        spool, tickets, count = Spool(), [], 0
        with progress.bar("Scoring", len(dump.archive), options.progress) as bar:
            for batch in parallel.ahead(dump.in_input_order(scorer.batch_size)):
                table = journal.score(scorer, batch).with_columns(author_hash=pl.lit(None, pl.String))
                table = table.filter(pl.col("skip").is_null()).select(columns)
                tickets.append(spool.put(_inert(table) if suffix == ".csv" else table))
                count += len(table)
                bar.update(len(batch))
        rows = spool.scan(tickets)
        if suffix == ".parquet":
            header = msgspec.json.encode(inputs.header_of(dump, scorer)).decode()
            rows.sink_parquet(draft, metadata={scored.KEY: header})
        elif suffix == ".csv":
            rows.sink_csv(draft, float_precision=6)
        else:
            rows.sink_ndjson(draft)
    return count, dump.skipped.by_reason()


def _inert(table: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"))
