"""Dump files to a file of scores."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.files import inert, replacing
from valuescope.sources import folders, parallel, scored
from valuescope.sources.authors import Pseudonyms
from valuescope.sources.spool import Spool
from valuescope.stream import inputs, progress, resume

log = logging.getLogger(__name__)
SUFFIXES = (".parquet", ".jsonl", ".csv")


def score_files(
    paths: Sequence[Path], out: Path, options: inputs.Options, authors: bool = False
) -> tuple[int, dict[str, int]]:
    """Write one row per scored comment, in input order. Returns their number and the skipped ones by reason."""
    suffix = out.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValuescopeError(f"{out}: the output must end in {', '.join(SUFFIXES)}")
    if out.is_dir() or any(out.resolve() == file.path.resolve() for file in folders.files(paths)):
        raise ValuescopeError(f"{out} is a folder or one of the inputs; choose another output")
    pseudonyms, full = Pseudonyms() if authors else None, suffix == ".parquet"
    extras = [*(scored.STORED_EXTRAS if full else ()), *(["author"] if authors else ())]
    dump = inputs.open_dump(paths, options, extras=extras)
    with resume.journal(out) as journal, replacing(out) as draft:
        scorer = inputs.open_scorer(options)
        spool, tickets, count, foreign = Spool(), [], 0, 0
        batches = parallel.ahead(dump.in_input_order(scorer.batch_size))
        with progress.bar("Scoring", len(dump.archive), options.progress) as bar:
            for batch in parallel.ahead(journal.score(scorer, batch) for batch in batches):
                table = batch.filter(pl.col("skip").is_null())
                count, foreign = count + len(table), foreign + int((~table["english"]).sum())
                table = table.select(*scored.columns(scorer.bundle.dimensions, full), *extras)
                if pseudonyms:
                    table = table.with_columns(pseudonyms.of(table["author"]))
                tickets.append(spool.put(inert(table) if suffix == ".csv" else table))
                bar.update(len(batch))
        rows = spool.scan(tickets)
        if full:
            header = inputs.header_of(dump, scorer)
            header.author_key = pseudonyms.fingerprint if pseudonyms else None
            rows.sink_parquet(draft, metadata={scored.KEY: msgspec.json.encode(header).decode()})
        elif suffix == ".csv":
            rows.sink_csv(draft, float_precision=6)
        else:
            rows.sink_ndjson(draft)
    if foreign:
        log.warning("%s of %s comments are not in English; their scores mean nothing", f"{foreign:,}", f"{count:,}")
    return count, dump.skipped.by_reason()
