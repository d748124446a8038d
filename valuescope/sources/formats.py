"""A file's bytes to blocks of records. The content decides the form, not the name."""

import bz2
import codecs
import csv
import gzip
import io
import json
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.sources.records import FIELDS, Block, Record, without_surrogates

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MIB = 2**20
MAX_LINE = 4 * MIB
MAX_DOCUMENT = 128 * MIB
HEAD = 64 * 1024
ROWS_PER_BLOCK = 20_000
PARQUET = b"PAR1"
_DOCUMENT = re.compile(rb'\s*(\[\s*[{\]]|\{\s*\n|\{\s*"(data|kind|metadata)"\s*:)')
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    # Pushshift compresses with a 2 GiB window; pzstd opens with a skippable frame.
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda file: zstd.open(
        file, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
    (b"\x1f\x8b",): gzip.open,
    (b"BZh",): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
}
_decode = msgspec.json.Decoder(Record).decode


class _Unreadable(Exception):
    """Finishes a sentence that starts with the file's name."""


def read(path: Path) -> Iterator[Block]:
    """Every block of the file, or an error that says how far it could be read."""
    reached = 0
    try:
        with io.BufferedReader(io.FileIO(path), HEAD) as file:
            for block in _blocks(path, file):
                reached += len(block.table)
                yield block
    except _Unreadable as error:
        raise ValuescopeError(f"{path} {error}") from error
    except EOFError as error:
        raise ValuescopeError(f"{path} is cut off, after {reached:,} or more records; fetch it again") from error
    except UnicodeDecodeError as error:
        raise ValuescopeError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (OSError, zstd.ZstdError, lzma.LZMAError, zlib.error, pl.exceptions.PolarsError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise ValuescopeError(f"{path}: {error.strerror}") from error
        raise ValuescopeError(f"{path} is damaged or cut off, after {reached:,} or more records: {error}") from error


def _blocks(path: Path, file: "io.BufferedReader[Any]") -> Iterator[Block]:
    head = file.peek(HEAD)
    if head.startswith(PARQUET):
        return _parquet(path)
    for magic, decompress in _DECOMPRESSORS.items():
        if head.startswith(magic):
            file = io.BufferedReader(decompress(file), HEAD)
    if file.peek(HEAD).startswith(codecs.BOM_UTF8):
        file.read(len(codecs.BOM_UTF8))
    head = file.peek(HEAD)
    if not head.strip():
        raise _Unreadable("is empty")
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise _Unreadable("is UTF-16 text; save it as UTF-8")
    if _DOCUMENT.match(head):
        return _document(file)
    if header := _find_header(head):
        return _delimited(file, *header)
    if re.search(rb'(?m)^\s*\{\s*"', head):
        return _json_lines(file)
    raise _Unreadable("is not a dump: expected JSON, CSV or Parquet with the fields body and created_utc")


def _json_lines(file: io.BufferedReader) -> Iterator[Block]:
    number = 0
    while chunk := file.read(MAX_LINE):
        lines = (chunk + file.readline(MAX_LINE)).split(b"\n")
        numbers, records, bad = [], [], []
        for at, line in enumerate(lines, number + 1):
            if len(line) >= MAX_LINE:
                raise _Unreadable(f"has a line of {MAX_LINE // MIB} MiB or more (line {at:,})")
            if not line or line.isspace():
                continue
            try:
                records.append(_record(line))
                numbers.append(at)
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                if at == number + len(lines) and line.lstrip().startswith(b"{"):  # no line break follows
                    raise _Unreadable(f"is cut off in line {at:,}; fetch it again") from error
                bad.append((at, f"not a JSON record ({error})"))
        number += len(lines) - 1
        yield Block.of_records(numbers, records, bad)


def _record(line: bytes) -> Record:
    try:
        return _decode(line)
    except msgspec.DecodeError:
        return msgspec.convert(_lenient(line), Record)


def _lenient(text: bytes) -> Any:
    """Real dumps hold raw control characters, NaN and lone surrogates, which strict JSON forbids."""
    value = json.loads(text.strip(b"\0").decode("utf-8-sig"), strict=False, parse_constant=lambda _: None)
    return without_surrogates(value)


def _document(file: io.BufferedReader) -> Iterator[Block]:
    """A JSON array or an API response. Records are numbered in place of lines."""
    text = file.read(MAX_DOCUMENT + 1)
    if len(text) > MAX_DOCUMENT:
        raise _Unreadable(f"is one JSON document of over {MAX_DOCUMENT // MIB} MiB; write one record per line")
    try:
        records = msgspec.convert(list(_unwrap(_lenient(text))), list[Record])
    except (json.JSONDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise _Unreadable(f"is cut off or is not valid JSON: {error}") from error
    yield Block.of_records(range(1, len(records) + 1), records, [])


def _unwrap(value: Any) -> Iterator[dict]:
    if isinstance(value, list):
        for item in value:
            yield from _unwrap(item)
    elif isinstance(value, dict):
        if "body" in value or "title" in value:
            yield value
        for key in ("json", "data", "children", "things", "replies"):
            yield from _unwrap(value.get(key))


def _find_header(head: bytes) -> tuple[int, str] | None:
    """How many lines stand above a table's header, and its delimiter."""
    for above, line in enumerate(head.lower().splitlines()[:20]):
        for delimiter in ",;\t|":
            names = {name.strip(b'" ') for name in line.split(delimiter.encode())}
            if b"created_utc" in names and names & {b"body", b"title"}:
                return above, delimiter
    return None


def _delimited(file: io.BufferedReader, above: int, delimiter: str) -> Iterator[Block]:
    csv.field_size_limit(MAX_LINE)
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        lines = islice(iter(lambda: text.readline(MAX_LINE), ""), above, None)
        reader = csv.reader(lines, delimiter=delimiter, strict=True)
        rows = ((above + reader.line_num, row) for row in reader if any(map(str.strip, row)))
        try:
            header = [name.strip().lower() for name in next(rows)[1]]
            places = {name: header.index(name) for name in FIELDS if name in header}
            width = max(i for i, name in enumerate(header) if name) + 1
            while batch := list(islice(rows, ROWS_PER_BLOCK)):
                if len(batch[-1][1]) < width and len(batch) < ROWS_PER_BLOCK:
                    raise _Unreadable(f"is cut off in line {batch[-1][0]:,}; fetch it again")
                good, bad = [], []
                for line, row in batch:
                    if len(row) < width or any(row[len(header) :]):
                        bad.append((line, f"{len(row)} fields where the header has {len(header)}"))
                    elif row[places["created_utc"]].strip().lower() != "created_utc":  # not a repeated header
                        good.append((line, *(row[place] for place in places.values())))
                schema = {"line": pl.Int64} | dict.fromkeys(places, pl.String)
                yield Block.of_table(pl.DataFrame(good, schema, orient="row"), bad)
        except csv.Error as error:
            raise _Unreadable(f"is cut off or is not valid CSV in line {above + reader.line_num:,}: {error}") from error


def _parquet(path: Path) -> Iterator[Block]:
    scan = pl.scan_parquet(path, glob=False)
    columns = {name.lower(): pl.col(name) for name in scan.collect_schema()}
    wanted = {name: columns[name] for name in FIELDS if name in columns}
    for table in scan.select(**wanted).with_row_index("line", 1).collect_batches(chunk_size=ROWS_PER_BLOCK):
        yield Block.of_table(table, [])
