"""JSON arrays and API responses, a value at a time. Records are numbered in place of lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from valuescope.sources.opening import Content
from valuescope.sources.records import (
    BYTES_PER_BLOCK,
    MIB,
    MOST_BAD,
    ROWS_PER_BLOCK,
    Block,
    NotADump,
    Record,
    Unreadable,
    without_surrogates,
)

MAX_VALUE = 16 * MIB
MAX_DEPTH = 200
TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"
# Real dumps hold raw control characters and NaN, which strict JSON forbids.
LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_LIST = re.compile(r'\[|\{(?=\s*"data"\s*:\s*\[)')
_BETWEEN = re.compile(r"[\s,:\0]*")
_NOT_A_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^][{}"]+', re.DOTALL)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read(content: Content) -> Iterator[Block]:
    numbers: list[int] = []
    records: list[Record] = []
    bad: list[tuple[int, str]] = []
    count = size = others = 0
    listing = False
    for value, length in values(content):
        found = list(_unwrap(value))
        listing |= value == "data" or (isinstance(value, dict) and value.get("kind") == "Listing")
        others += not found
        if others > max(MOST_BAD, count):
            raise NotADump("is not a dump: few of its values are comments or posts")
        for each in found:
            count += 1
            try:
                records.append(msgspec.convert(each, Record))
                numbers.append(count)
            except msgspec.ValidationError as error:
                bad.append((count, f"not a record ({error})"))
        size += length
        if size > BYTES_PER_BLOCK or len(records) + len(bad) >= ROWS_PER_BLOCK:
            yield Block.of_records(numbers, records, bad)
            numbers, records, bad, size = [], [], [], 0
    if not count and not listing:
        raise NotADump("is not a dump: it is JSON with no comments or posts where Reddit or Pushshift put them")
    yield Block.of_records(numbers, records, bad)


def values(content: Content, members: bool = False) -> Iterator[tuple[Any, int]]:
    """The items of arrays of any length, with their size. With `members`, an object's keys and values in turn."""
    source = content.text()
    text, at, passed, ended, starved = "", 0, 0, False, False
    closers: list[str] = []
    while True:
        if not ended and (starved or len(text) - at < 1000):
            held = len(text) - at
            more = source.read(min(max(MIB, held), MAX_VALUE - held))
            text, at, passed, ended, starved = text[at:] + more, 0, passed + at, not more, False
        elif (gap := _BETWEEN.match(text, at)) and gap.end() > at:
            at = gap.end()
        elif at == len(text):
            break
        elif _LIST.match(text, at) or (members and not closers and text[at] == "{"):
            closers.append("]" if text[at] == "[" else "}")
            at += 1
            if len(closers) > MAX_DEPTH:
                raise Unreadable(f"{TOO_DEEP} at character {passed + at:,}")
        elif closers and text[at] == closers[-1]:
            closers.pop()
            at += 1
        else:
            try:
                value, end = LENIENT.raw_decode(text, at)
                if too_deep(text[at:end]):
                    raise RecursionError
            except RecursionError:
                raise Unreadable(f"{TOO_DEEP} after character {passed + at:,}") from None
            except ValueError as error:
                if ended:
                    raise Unreadable(f"is cut off or is not valid JSON after character {passed + at:,}") from error
                if len(text) - at >= MAX_VALUE:
                    fault = f"is damaged, or has a JSON value of over {MAX_VALUE // MIB} MiB"
                    raise Unreadable(f"{fault}, after character {passed + at:,}") from error
                starved = True
                continue
            yield without_surrogates(value) if _SURROGATE.search(text, at, end) else value, end - at
            at = end
    if closers:
        raise Unreadable(f"is cut off after character {passed + at:,}; fetch it again")


def too_deep(text: str) -> bool:
    """
    >>> too_deep("[" * 201), too_deep("[]" * 201), too_deep('"' + "[" * 201 + '"')
    (True, False, False)
    """
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    brackets = np.frombuffer(_NOT_A_BRACKET.sub("", text).encode(), np.uint8)
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    return bool(steps.cumsum(dtype=np.int32).max(initial=0) > MAX_DEPTH)


def _unwrap(value: Any) -> Iterator[dict]:
    if isinstance(value, list):
        for item in value:
            yield from _unwrap(item)
    elif isinstance(value, dict):
        if "body" in value or "title" in value or "link_id" in value:
            yield value
        for key in ("json", "data", "children", "things", "replies"):
            yield from _unwrap(value.get(key))
