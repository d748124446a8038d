"""The fields that we read from a dump, whatever its form, as a table of text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import polars as pl

Scalar = str | int | float | bool | None
MIB = 2**20
MAX_LINE = 4 * MIB
ROWS_PER_BLOCK = 50_000
BYTES_PER_BLOCK = 8 * MIB
MOST_BAD = 1000  # with more unreadable records than this, and than readable ones, reading stops


class Unreadable(Exception):
    """Finishes a sentence that starts with the file's name."""


class NotADump(Unreadable):
    """The file is something else, not a dump that has come to harm."""


class Meta(msgspec.Struct, gc=False):
    """What Arctic Shift found at its second look."""

    retrieved_2nd_on: Scalar = None
    is_edited: Scalar = None


class Record(msgspec.Struct, gc=False):
    """A comment or a post, under Pushshift's names."""

    id: Scalar = None
    name: Scalar = None
    subreddit: Scalar = None
    author: Scalar = None
    created_utc: Scalar = None
    body: Scalar = None
    edited: Scalar = None
    link_id: Scalar = None
    link_title: Scalar = None
    parent_id: Scalar = None
    nest_level: Scalar = None
    tree_path: Scalar = None
    score: Scalar = None
    score_hidden: Scalar = None
    retrieved_on: Scalar = None
    retrieved_utc: Scalar = None
    title: Scalar = None
    selftext: Scalar = None
    url: Scalar = None
    domain: Scalar = None
    post_hint: Scalar = None
    meta: Meta | None = msgspec.field(default=None, name="_meta")


OWN_FIELDS, META_FIELDS = Record.__struct_fields__[:-1], Meta.__struct_fields__
FIELDS = (*OWN_FIELDS, *META_FIELDS)


@dataclass
class Block:
    """Consecutive records: `line` and the `FIELDS`, and the lines that could not be read with the reason."""

    table: pl.DataFrame
    bad: list[tuple[int, str]] = field(default_factory=list)
    unwanted: int = 0  # records of other communities, which were not parsed

    @classmethod
    def of_records(
        cls, lines: Sequence[int], records: list[Record], bad: list[tuple[int, str]], unwanted: int = 0
    ) -> "Block":
        *own, metas = list(zip(*map(msgspec.structs.astuple, records), strict=True)) or [()] * (len(OWN_FIELDS) + 1)
        columns = *own, *([meta and getattr(meta, name) for meta in metas] for name in META_FIELDS)
        series = [
            pl.Series(name, values, pl.String, strict=False) for name, values in zip(FIELDS, columns, strict=True)
        ]
        return cls(pl.DataFrame([pl.Series("line", lines, pl.Int64), *series]), bad, unwanted)

    @classmethod
    def of_table(cls, table: pl.DataFrame, bad: list[tuple[int, str]], unwanted: int = 0) -> "Block":
        """From a table that has `line` and some of the fields."""
        fields = ((pl.col(name) if name in table else pl.lit(None)).cast(pl.String).alias(name) for name in FIELDS)
        return cls(table.select(pl.col("line").cast(pl.Int64), *fields), bad, unwanted)


def without_surrogates(value: Any) -> Any:
    """Parsed JSON with a "?" for each half of a character, which nothing downstream can store."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
