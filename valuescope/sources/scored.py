"""The Parquet form of `score`, which holds all that a replay needs."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import CONTEXT, Dimension
from valuescope.sources.archive import Archive
from valuescope.sources.dump import NOTHING_CHOSEN, Skipped
from valuescope.sources.folders import File
from valuescope.sources.reddit import EXTRAS
from valuescope.sources.selection import Selection
from valuescope.sources.tables import in_blocks

FORMAT = 1
KEY = "valuescope"
STORED_EXTRAS = ("edited", "top_level", "media")


class Header(msgspec.Struct):
    """Stored as JSON under `KEY` in the file's metadata."""

    format: int
    bundle: str
    dimensions: list[Dimension]
    skipped: Skipped
    author_key: str | None = None  # a fingerprint of the key behind the `author` column


def columns(dimensions: Sequence[Dimension], full: bool) -> list[str]:
    shared = ["id", "community", "created_utc", *(dimension.name for dimension in dimensions), "preference"]
    return [*shared, "votes", "thread", "parent", "post_created_utc", "title", "english", "sketch"] if full else shared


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


def load(
    files: Sequence[File], latest: int, selection: Selection, extras: Sequence[str] = ()
) -> tuple[Archive, Header] | None:
    """The comments of scored files, or None if the files are dumps."""
    headers = {file.path: header for file in files if (header := read_header(file.path))}
    if not headers:
        return None
    for file in files:
        if file.path not in headers and not file.optional:
            raise ValuescopeError(f"{file} is missing, cut off or not scored, and scored files do not mix with dumps")
    _check(headers, "author" in extras)
    archive, skipped = Archive(), Skipped()
    for path, header in headers.items():
        try:
            for table in in_blocks(_scan(path, header, extras)):
                skipped.malformed += len(table) - len(
                    table := table.filter(pl.col("created_utc").is_between(1, latest))
                )
                archive.add(selection.comments(table))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise ValuescopeError(f"{path} is damaged: {error}") from error
        # Skipped rows are known only as counts for each day, which a part of a day cannot share out.
        skipped.by_day += [row for row in header.skipped.by_day if selection.covers(*row[:2])]
        skipped.duplicate += 0 if selection else header.skipped.duplicate
        skipped.malformed += header.skipped.malformed
        skipped.locate(header.skipped.bad_lines)
    archive.seal()
    if selection and not len(archive):
        raise ValuescopeError(f"{', '.join(map(str, headers))}: {NOTHING_CHOSEN}")
    skipped.duplicate += archive.duplicates
    return archive, msgspec.structs.replace(next(iter(headers.values())), skipped=skipped)


def _check(headers: dict[Path, Header], authors: bool) -> None:
    first = next(iter(headers))
    for path, header in headers.items():
        if header.bundle != headers[first].bundle:
            raise ValuescopeError(f"{path} and {first} were scored with different bundles; their scales do not mix")
        if authors and "author" not in pl.scan_parquet(path, glob=False).collect_schema():
            raise ValuescopeError(
                f"{path} has no authors; give the dump, or write it with `valuescope score --authors`"
            )
        if authors and header.author_key != headers[first].author_key:
            raise ValuescopeError(f"{path} and {first} were scored with different author keys; no author would match")


def _scan(path: Path, header: Header, extras: Sequence[str]) -> pl.LazyFrame:
    scan = pl.scan_parquet(path, glob=False)
    stored = scan.collect_schema()
    more = {name: pl.col(name) if name in stored else pl.lit(None, EXTRAS.get(name, pl.String)) for name in extras}
    return scan.select(*columns(header.dimensions, full=True), skip=pl.lit(None, CONTEXT["skip"]), **more)
