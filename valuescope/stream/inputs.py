"""From the files that a user names to scored comments."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from valuescope.config import Config
from valuescope.errors import ValuescopeError
from valuescope.events import LAST_TIME, Clock
from valuescope.models.bundle import Bundle
from valuescope.sources import scored
from valuescope.sources.dump import Dump
from valuescope.stream import progress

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


def open_scorer(options: Options) -> "Scorer":
    from valuescope.models.scorer import Scorer  # a replay of scored files never loads ONNX Runtime

    scorer = Scorer(Bundle.load(options.config.bundle), options.config.device)
    log.info("Scoring on %s with bundle %s", scorer.device, scorer.bundle.id)
    return scorer


def open_dump(paths: Sequence[Path], options: Options, latest: int = LAST_TIME) -> Dump:
    for path in paths:
        if scored.read_header(path):
            raise ValuescopeError(f"{path} holds scores and no text; only `replay` and `backtest` take it")
    with progress.bar("Reading", None, options.progress) as bar:
        dump = Dump(paths, options.community, bar.update, latest)
    if dump.skipped.malformed:
        first = "{file}, line {line}: {reason}".format(**dump.skipped.bad_lines[0])
        log.warning("Skipped %s unreadable lines. The first is in %s", f"{dump.skipped.malformed:,}", first)
    return dump


def header_of(dump: Dump, scorer: "Scorer") -> scored.Header:
    return scored.Header(scored.FORMAT, scorer.bundle.id, scorer.bundle.dimensions, dump.skipped)


def scored_history(
    paths: Sequence[Path], options: Options, scorer: "Scorer | None" = None, latest: int = LAST_TIME
) -> tuple[scored.Header, Batches]:
    """Scored comments, community by community in time order, from dumps or from the Parquet that `score` wrote."""
    if loaded := scored.load(paths, latest):
        archive, header = loaded
        wanted = scorer.bundle if scorer else options.config.bundle and Bundle.load(options.config.bundle)
        if wanted and wanted.id != header.bundle:
            raise ValuescopeError(f"{paths[0]} was scored with bundle {header.bundle}, not with {wanted.id}")
        batches = archive.in_time_order(SCORED_BATCH)
    else:
        dump = open_dump(paths, options, latest)
        scorer = scorer or open_scorer(options)
        archive, header = dump.archive, header_of(dump, scorer)
        batches = ((scorer.score(batch), clocks) for batch, clocks in dump.in_time_order(scorer.batch_size))

    def counted() -> Batches:
        with progress.bar("Replaying", len(archive), options.progress) as bar:
            for batch, clocks in batches:
                yield batch.filter(pl.col("skip").is_null()), clocks
                bar.update(len(batch))

    return header, counted()
