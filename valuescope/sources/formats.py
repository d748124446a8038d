"""A file's bytes to blocks of records. The content decides the form, not the name."""

import codecs
import io
import logging
import re
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from typing import cast

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.sources import convokit, documents, ndjson, opening, tables
from valuescope.sources.folders import STANDARD_INPUT, File
from valuescope.sources.records import Block, NotADump, Unreadable

log = logging.getLogger(__name__)
PARQUET = b"PAR1"
_DOCUMENT = re.compile(rb'\s*(\[\s*[{\[\]]|\{\s*\n|\{\s*"(data|kind|metadata|json)"\s*:\s*([{\[]|"(Listing|t\d)"))')


def read(file: File, subreddits: Collection[str] = ()) -> Iterator[Block]:
    """Every block of the file, or an error that says how far it could be read."""
    reached = 0
    try:
        with nullcontext(sys.stdin.buffer) if file.path == STANDARD_INPUT else file.path.open("rb") as source:
            for block in _blocks(file, cast(io.BufferedReader, source), subreddits):
                reached += len(block.table)
                yield block
    except Unreadable as error:
        if not (isinstance(error, NotADump) and file.optional and not reached):
            raise ValuescopeError(f"{file} {error}") from error
        log.warning("Passed over %s, which is not a dump", ascii(str(file)))
    except UnicodeDecodeError as error:
        raise ValuescopeError(f"{file} is not UTF-8 text; save it as UTF-8") from error
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise ValuescopeError(f"{file}: {error.strerror}") from error
        raise ValuescopeError(f"{file} is damaged or cut off after {reached:,} records: {error}") from error


def _blocks(file: File, source: io.BufferedReader, subreddits: Collection[str]) -> Iterator[Block]:
    if file.path != STANDARD_INPUT and source.seekable() and source.peek(len(PARQUET)).startswith(PARQUET):
        return tables.parquet(file.path)
    content = opening.decompressed(source)
    head = content.head
    if head.startswith(PARQUET):
        return _piped_parquet(content)
    if not head.strip():
        raise Unreadable("is empty")
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Unreadable("is UTF-16 text; save it as UTF-8")
    if head.startswith(b"PK\3\4"):
        raise NotADump("is a zip archive or a workbook; unpack it, or save it as CSV")
    if file.path.name == convokit.CONVERSATIONS:
        return convokit.conversations(content)
    if file.path.name == convokit.UTTERANCES or convokit.has_utterances(head):
        return convokit.utterances(content)
    if _DOCUMENT.match(head):
        return documents.read(content)
    if header := tables.find_header(head):
        return tables.delimited(content, *header)
    if re.search(rb'(?m)^[ \t\0]*\{\s*"', head):
        return ndjson.read(content, subreddits)
    raise NotADump("is not a dump: expected JSON, CSV or Parquet with the fields body and created_utc")


def _piped_parquet(content: opening.Content) -> Iterator[Block]:
    """Parquet is read from its end."""
    with tempfile.TemporaryFile() as copy:
        copy.writelines(content.pieces)
        copy.seek(0)
        yield from tables.parquet(copy)
