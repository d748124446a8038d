"""A JSON record on each line. polars parses blocks in which every line is sound; the others go line by line."""

import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import msgspec
import polars as pl

from valuescope.sources import parallel
from valuescope.sources.documents import LENIENT, MAX_DEPTH, TOO_DEEP, too_deep
from valuescope.sources.opening import PIECE, Broken, Content
from valuescope.sources.records import (
    BYTES_PER_BLOCK,
    MAX_LINE,
    META_FIELDS,
    MIB,
    MOST_BAD,
    OWN_FIELDS,
    ROWS_PER_BLOCK,
    Block,
    Record,
    Unreadable,
    without_surrogates,
)

T = TypeVar("T")
CHUNK = 4 * MIB
_SCHEMA = pl.Schema(
    [*((name, pl.String()) for name in OWN_FIELDS), ("_meta", pl.Struct(dict.fromkeys(META_FIELDS, pl.String)))]
)
_NOT_UTF8 = "\0not UTF-8"  # stands in for such a line
_HALF = r"\\u[dD][89a-fA-F]"
_WHOLE_ESCAPE = r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F].."
_NAMED = r'"subreddit"\s*:\s*"'


@dataclass
class Lines:
    table: pl.DataFrame  # line, text
    unwanted: int


def read(content: Content, subreddits: Collection[str]) -> Iterator[Block]:
    """With `subreddits`, lines that plainly belong to others are not parsed."""
    return parallel.mapped(_parsed, lines(content, subreddits))


def lines(content: Content, subreddits: Collection[str] = ()) -> Iterator[Lines]:
    """The lines that are not blank, numbered, a block's worth at a time."""
    plain = subreddits and all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in subreddits)
    wanted = rf'{_NAMED}[^"]*(?i-u:{"|".join(subreddits)})' if plain else None
    held: list[pl.DataFrame]
    held, size, number, unwanted = [], 0, 0, 0
    for table, count, others, fault in parallel.mapped(partial(_split, wanted), _chunks(content)):
        if fault:
            raise Unreadable(f"{fault[0]} at line {number + fault[1]:,}")
        unwanted += others
        if len(table):
            held.append(table.with_columns(pl.col("line") + number))
            size += int(table["text"].str.len_bytes().sum())
        number += count
        if size >= BYTES_PER_BLOCK - CHUNK or sum(map(len, held)) >= ROWS_PER_BLOCK:
            for part in pl.concat(held).iter_slices(ROWS_PER_BLOCK):
                yield Lines(part, unwanted)
                unwanted = 0
            held, size = [], 0
        elif unwanted >= 4 * ROWS_PER_BLOCK:  # for the progress bar
            yield Lines(table.clear(), unwanted)
            unwanted = 0
    if held or unwanted:
        yield Lines(pl.concat(held) if held else table.clear(), unwanted)


def one_by_one(lines: Lines, kind: type[T], as_record: Callable[[T], Record]) -> Block:
    numbers, records, bad = [], [], []
    decode = msgspec.json.Decoder(kind).decode
    for number, text in lines.table.iter_rows():
        try:
            if text == _NOT_UTF8 or too_deep(text):
                raise ValueError("it is not UTF-8 text" if text == _NOT_UTF8 else f"it {TOO_DEEP}")
            try:
                found = decode(text)
            except msgspec.DecodeError:
                found = msgspec.convert(_lenient(text), kind)
            records.append(as_record(found))
            numbers.append(number)
        except (ValueError, msgspec.DecodeError) as error:
            bad.append((number, f"not a JSON record ({error})"))
            if len(bad) > max(MOST_BAD, len(records)):
                raise Unreadable("is mostly bad lines from line {:,}: {}".format(*bad[0])) from error
    return Block.of_records(numbers, records, bad, lines.unwanted)


def _chunks(content: Content) -> Iterator[tuple[list[bytes], str | None]]:
    """Whole lines, and the fault that ends the stream after them. Decompression waits for this, so it copies little."""
    pieces: list[bytes] = []
    size = 0
    try:
        for piece in content.pieces:
            size += len(piece)
            if size >= CHUNK and (end := piece.rfind(b"\n") + 1):
                yield [*pieces, piece[:end]], None
                pieces, size = [piece[end:]], len(piece) - end
            else:
                pieces.append(piece)
            if size > CHUNK + MAX_LINE + 2 * PIECE:  # `_split` finds the long line
                break
    except Broken as error:
        yield pieces, error.fault
    else:
        yield pieces, None


def _split(
    wanted: str | None, given: tuple[list[bytes], str | None]
) -> tuple[pl.DataFrame, int, int, tuple[str, int] | None]:
    """The lines to parse, the number of all and of unwanted ones, and a fatal fault with its line."""
    chunk, broken = b"".join(given[0]), given[1]
    try:
        table = pl.read_lines(chunk or b"\n", name="text")
    except pl.exceptions.ComputeError:
        table = pl.DataFrame({"text": map(_decoded, chunk.removesuffix(b"\n").split(b"\n"))})
    count, fault = len(table), None
    if len(long := (table["text"].str.len_bytes() >= MAX_LINE).arg_true()):
        fault = f"has a line of {MAX_LINE // MIB} MiB or more", long[0] + 1
    elif broken or _is_cut(chunk[chunk.rfind(b"\n") + 1 :]):
        fault = broken or "is cut off", count
    text = table["text"]
    other = text.str.contains(_NAMED + '[^"]') & ~text.str.contains(wanted) if wanted else text.is_null()
    kept = (text.str.contains(r"\S") & ~other).arg_true()
    text = text.gather(kept) + " " if wanted else text.gather(kept)  # a copy lets go of the chunk
    return pl.DataFrame({"line": kept.cast(pl.Int64) + 1, "text": text}), count, int(other.sum()), fault


def _decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return _NOT_UTF8 if len(line) < MAX_LINE else " " * MAX_LINE


def _is_cut(last: bytes) -> bool:
    """Whether a line with no break after it is the start of a record."""
    try:
        if last.lstrip().startswith(b"{"):
            _lenient(last.decode())
    except (ValueError, RecursionError):
        return True
    return False


def _parsed(lines: Lines) -> Block:
    if len(lines.table) and not _needs_care(lines.table["text"]):
        buffer = io.BytesIO()
        lines.table.select("text").write_csv(buffer, include_header=False, quote_style="never")
        with suppress(pl.exceptions.PolarsError):
            table = pl.read_ndjson(buffer.getvalue(), schema=_present(lines.table["text"]))
            if len(table) == len(lines.table):
                table = table.unnest("_meta") if "_meta" in table else table
                return Block.of_table(table.with_columns(lines.table["line"]), [], lines.unwanted)
    return one_by_one(lines, Record, lambda record: record)


def _present(text: pl.Series) -> dict[str, Any]:
    """The fields that any line may have. Searching for the others costs less than parsing nulls for them."""
    missing = {f'"{name}"' for name in _SCHEMA if name != "id" and f'"{name}"' not in text[0]}
    if missing:
        pattern = "|".join(sorted(missing))
        missing -= set(text.filter(text.str.contains(pattern)).str.extract_all(pattern).explode().unique())
    return {name: kind for name, kind in _SCHEMA.items() if f'"{name}"' not in missing}


def _needs_care(text: pl.Series) -> bool:
    """polars follows nesting until its stack overflows, and misreads half a character."""
    halves = text.filter(text.str.contains(_HALF)).str.replace_all(_WHOLE_ESCAPE, "")
    if halves.str.contains(_HALF).any():
        return True
    long = text.filter(text.str.len_bytes() > MAX_DEPTH)
    return any(map(too_deep, long.filter(long.str.count_matches(r"[\[{]") > MAX_DEPTH)))


def _lenient(text: str) -> Any:
    return without_surrogates(LENIENT.decode(text.strip("\0\ufeff \r")))
