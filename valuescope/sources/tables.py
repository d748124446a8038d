"""CSV, as programs and spreadsheets write it, and Parquet."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import polars as pl

from valuescope.sources.opening import Content
from valuescope.sources.records import BYTES_PER_BLOCK, FIELDS, MAX_LINE, MIB, ROWS_PER_BLOCK, Block, Unreadable

LINES_ABOVE = 19
HEADERS = {"created_utc", "body"}, {"created_utc", "title"}
ROWS_PER_SLICE = 4 * ROWS_PER_BLOCK


def find_header(head: bytes, forms: Sequence[set[str]] = HEADERS) -> tuple[int, str] | None:
    """How many lines stand above a table's header, and its delimiter. It has all the names of one of `forms`."""
    for above, line in enumerate(head.splitlines()[: LINES_ABOVE + 1]):
        for delimiter in ",;\t|":
            names = set(map(_field, line.decode(errors="replace").split(delimiter)))
            if any(form <= names for form in forms):
                return above, delimiter
    return None


def delimited(content: Content, above: int, delimiter: str) -> Iterator[Block]:
    rows = _rows(content, above, delimiter)
    header = list(map(_field, next(rows)[1]))
    places = {name: header.index(name) for name in FIELDS if name in header}
    if "created_utc" not in places:
        raise Unreadable(f"is not valid CSV in line {above + 1:,}")
    width = max(i for i, name in enumerate(header) if name) + 1
    schema = {"line": pl.Int64} | dict.fromkeys(places, pl.String)
    good: list[tuple] = []
    bad: list[tuple[int, str]] = []
    line, row, size = 0, header, 0
    for line, row, length in rows:
        if len(row) < width or any(row[len(header) :]):
            bad.append((line, f"{len(row)} fields where the header has {len(header)}"))
        elif _field(row[places["created_utc"]]) != "created_utc":  # not a repeated header
            good.append((line, *[row[place] for place in places.values()]))
        size += length
        if size > BYTES_PER_BLOCK or len(good) + len(bad) >= ROWS_PER_BLOCK:
            yield Block.of_table(pl.DataFrame(good, schema, orient="row"), bad)
            good, bad, size = [], [], 0
    if len(row) < width:
        raise Unreadable(f"is cut off in line {line:,}; fetch it again")
    yield Block.of_table(pl.DataFrame(good, schema, orient="row"), bad)


def parquet(source: Path | IO[bytes]) -> Iterator[Block]:
    scan = pl.scan_parquet(source, glob=False)
    columns: dict[str, pl.Expr] = {}
    for name, kind in scan.collect_schema().items():
        if name == "_meta" and isinstance(kind, pl.Struct):
            columns |= {each.name: pl.col(name).struct.field(each.name) for each in kind.fields}
        elif not kind.is_nested():
            columns[_field(name)] = pl.col(name).dt.epoch("s") if kind in (pl.Datetime, pl.Date) else pl.col(name)
    wanted = {name: columns[name] for name in FIELDS if name in columns}
    for table in in_blocks(scan.select(**wanted).with_row_index("line", 1)):
        yield Block.of_table(table, [])


def in_blocks(scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """By slices, because `collect_batches` reads hundreds of megabytes ahead."""
    for start in range(0, scan.select(pl.len()).collect().item(), ROWS_PER_SLICE):
        yield from scan.slice(start, ROWS_PER_SLICE).collect().iter_slices(ROWS_PER_BLOCK)


def _field(heading: str) -> str:
    return heading.strip('"\ufeff\xa0 \t\r\n').lower().removeprefix("_meta.").replace(" ", "_")


def _rows(content: Content, above: int, delimiter: str) -> Iterator[tuple[int, list[str], int]]:
    """Each row that is not empty, with its first line and its size."""
    text = content.text()
    first, size = above + 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        while line := text.readline(MAX_LINE):
            size += len(line)
            if size >= MAX_LINE:
                raise Unreadable(f"has a row of {MAX_LINE // MIB} MiB or more, or an open quote (line {first:,})")
            yield line

    for _ in range(above):
        text.readline(MAX_LINE)
    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(lines(), delimiter=delimiter, strict=True)
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield first, row, size
            first, size = above + reader.line_num + 1, 0
    except csv.Error as error:
        raise Unreadable(f"is cut off or is not valid CSV in line {first:,}: {error}") from error
