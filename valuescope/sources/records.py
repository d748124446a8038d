"""The fields that we read from a dump, whatever its form, as a table of text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import polars as pl

Scalar = str | int | float | bool | None


class Meta(msgspec.Struct, gc=False):
    retrieved_2nd_on: Scalar = None


class Record(msgspec.Struct, gc=False):
    """A comment or a post, under Pushshift's names."""

    id: Scalar = None
    subreddit: Scalar = None
    author: Scalar = None
    body: Scalar = None
    title: Scalar = None
    score: Scalar = None
    created_utc: Scalar = None
    link_id: Scalar = None
    link_title: Scalar = None
    parent_id: Scalar = None
    retrieved_on: Scalar = None
    retrieved_utc: Scalar = None
    meta: Meta | None = msgspec.field(default=None, name="_meta")


FIELDS = (*Record.__struct_fields__[:-1], "retrieved_2nd_on")


@dataclass
class Block:
    """Consecutive records: `line` and the `FIELDS`, and the lines that could not be read with the reason."""

    table: pl.DataFrame
    bad: list[tuple[int, str]] = field(default_factory=list)

    @classmethod
    def of_records(cls, lines: Sequence[int], records: list[Record], bad: list[tuple[int, str]]) -> "Block":
        columns = list(zip(*map(msgspec.structs.astuple, records), strict=True)) or [()] * len(FIELDS)
        columns[-1] = tuple(meta and meta.retrieved_2nd_on for meta in columns[-1])
        series = [
            pl.Series(name, values, pl.String, strict=False) for name, values in zip(FIELDS, columns, strict=True)
        ]
        return cls(pl.DataFrame([pl.Series("line", lines, pl.Int64), *series]), bad)

    @classmethod
    def of_table(cls, table: pl.DataFrame, bad: list[tuple[int, str]]) -> "Block":
        """From a table that has `line` and some of the fields."""
        fields = ((pl.col(name) if name in table else pl.lit(None)).cast(pl.String).alias(name) for name in FIELDS)
        return cls(table.select(pl.col("line").cast(pl.Int64), *fields), bad)


def without_surrogates(value: Any) -> Any:
    """Parsed JSON with a "?" for each half of a character, which nothing downstream can store."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
