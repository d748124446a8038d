"""The Parquet form of `score`, which holds all that a replay needs."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import CONTEXT, Dimension
from valuescope.sources.archive import Archive
from valuescope.sources.dump import Skipped

FORMAT = 1
KEY = "valuescope"


class Header(msgspec.Struct):
    """Stored as JSON under `KEY` in the file's metadata."""

    format: int
    bundle: str
    dimensions: list[Dimension]
    skipped: Skipped


def columns(dimensions: Sequence[Dimension], full: bool) -> list[str]:
    shared = ["id", "community", "created_utc", *(dimension.name for dimension in dimensions), "preference"]
    context = "votes", "thread", "parent", "post_created_utc", "title", "author_hash"
    return [*shared, *context, "english", "sketch"] if full else shared


def read_header(path: Path) -> Header | None:
    """None for anything but a scored file; the reader of dumps then says what is wrong with it, if anything."""
    try:
        stored = pl.read_parquet_metadata(path).get(KEY) if path.is_file() else None
    except (OSError, pl.exceptions.PolarsError):
        return None
    if stored is None:
        return None
    try:
        if (found := msgspec.json.decode(stored, type=dict).get("format")) != FORMAT:
            raise ValuescopeError(f"{path} has score format {found}; this release reads format {FORMAT}")
        return msgspec.json.decode(stored, type=Header)
    except msgspec.DecodeError as error:
        raise ValuescopeError(f"{path} has damaged metadata: {error}") from error


def load(paths: Sequence[Path], latest: int) -> tuple[Archive, Header] | None:
    """The comments of scored files, or None if the files are dumps."""
    headers = {path: header for path in paths if (header := read_header(path))}
    if not headers:
        return None
    for path in paths:
        if path not in headers:
            raise ValuescopeError(f"{path} is missing or not scored, and scored files cannot be mixed with dumps")
    first = headers[paths[0]]
    archive, skipped = Archive(), Skipped()
    for path, header in headers.items():
        if header.bundle != first.bundle:
            raise ValuescopeError(f"{path} and {paths[0]} were scored with different bundles; their scales do not mix")
        try:
            scan = pl.scan_parquet(path, glob=False).select(columns(first.dimensions, full=True))
            for table in scan.collect_batches(chunk_size=100_000):
                skipped.malformed += len(table) - len(table := table.filter(pl.col("created_utc") <= latest))
                archive.add(table.with_columns(skip=pl.lit(None, CONTEXT["skip"])))
        except pl.exceptions.PolarsError as error:
            raise ValuescopeError(f"{path} is damaged: {error}") from error
        skipped.by_day += header.skipped.by_day
        skipped.duplicate += header.skipped.duplicate
        skipped.malformed += header.skipped.malformed
        skipped.bad_lines += header.skipped.bad_lines
    archive.seal()
    skipped.duplicate += archive.duplicates
    return archive, Header(FORMAT, first.bundle, first.dimensions, skipped)
