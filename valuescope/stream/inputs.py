"""From the files that a user names to scored comments."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.events import LAST_TIME, Clock
from valuescope.models.bundle import Bundle
from valuescope.sources import folders, parallel, scored
from valuescope.sources.dump import Dump
from valuescope.sources.selection import Selection
from valuescope.stream import progress, resume

if TYPE_CHECKING:
    from valuescope.models.scorer import Scorer

log = logging.getLogger(__name__)
SCORED_BATCH = 50_000
Batches = Iterator[tuple[pl.DataFrame, list[Clock]]]


@dataclass(frozen=True)
class Options:
    config: Config = Config()  # noqa: RUF009
    community: str | None = None  # for files that do not name one
    progress: bool = False
    selection: Selection = Selection()  # noqa: RUF009
    journal: resume.Journal | None = None
    out: Path | None = None  # a folder of output, which is not input even where it lies in a folder that is


@contextmanager
def writing_to(out: Path | None, options: Options) -> Iterator[Options]:
    """Options with which `scored_history` resumes, if an earlier run that wrote to the folder `out` was stopped."""
    if out is None:
        yield options
        return
    with resume.journal(out / "scores") as journal:
        yield replace(options, journal=journal, out=out)


def open_scorer(options: Options) -> "Scorer":
    from valuescope.models.scorer import Scorer  # a replay of scored files never loads ONNX Runtime

    scorer = Scorer(Bundle.load(options.config.bundle), options.config.device)
    log.info("Scoring on %s with bundle %s", scorer.device, scorer.bundle.id)
    return scorer


def open_dump(paths: Sequence[Path], options: Options, latest: int = LAST_TIME, extras: Sequence[str] = ()) -> Dump:
    """`extras` are further columns, from `reddit.EXTRAS`."""
    for file in folders.files(paths, options.out):
        if scored.read_header(file.path):
            raise ValuescopeError(f"{file} holds scores and no text, and this command needs the dump")
    with progress.bar("Reading", None, options.progress) as bar:
        dump = Dump(paths, options.community, bar.update, latest, options.selection, extras, options.out)
    if dump.skipped.malformed:
        first = "{file}, line {line}: {reason}".format(**dump.skipped.bad_lines[0])
        log.warning("Skipped %s unreadable lines. The first is in %s", f"{dump.skipped.malformed:,}", first)
    return dump


def header_of(dump: Dump, scorer: "Scorer") -> scored.Header:
    return scored.Header(scored.FORMAT, scorer.bundle.id, scorer.bundle.dimensions, dump.skipped)


def score(scorer: "Scorer", batch: pl.DataFrame, journal: resume.Journal | None, text: bool = False) -> pl.DataFrame:
    scores = journal.score(scorer, batch) if journal else scorer.score(batch)
    return scores.with_columns(batch["text"]) if text else scores


def scored_history(
    paths: Sequence[Path],
    options: Options,
    scorer: "Scorer | None" = None,
    latest: int = LAST_TIME,
    extras: Sequence[str] = (),
) -> tuple[scored.Header, Batches]:
    """Scored comments, community by community in time order, from dumps or from the Parquet that `score` wrote.

    `extras` are further columns: `text`, or those of `reddit.EXTRAS`. They are null where a scored file lacks them.
    """
    if loaded := scored.load(folders.files(paths, options.out), latest, options.selection, extras):
        archive, header = loaded
        wanted = scorer.bundle if scorer else options.config.bundle and Bundle.load(options.config.bundle)
        if wanted and wanted.id != header.bundle:
            raise ValuescopeError(f"{paths[0]} was scored with bundle {header.bundle}, not with {wanted.id}")
        batches = archive.in_time_order(SCORED_BATCH)
    else:
        dump = open_dump(paths, options, latest, [name for name in extras if name != "text"])
        scorer = scorer or open_scorer(options)
        archive, header = dump.archive, header_of(dump, scorer)
        unscored = parallel.ahead(dump.in_time_order(scorer.batch_size))
        batches = ((score(scorer, batch, options.journal, "text" in extras), clocks) for batch, clocks in unscored)

    def counted() -> Batches:
        with progress.bar("Processing", len(archive), options.progress) as bar:
            for batch, clocks in parallel.ahead(batches):
                yield batch.filter(pl.col("skip").is_null()), clocks
                bar.update(len(batch))

    return header, counted()
