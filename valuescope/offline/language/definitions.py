"""Dimensions as users write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from valuescope.errors import ValuescopeError
from valuescope.events import COMMENT, SCORES, Dimension
from valuescope.sources.reddit import EXTRAS

MAX_BYTES = 100_000
MAX_DEFINITION = 2000
TAKEN = {*COMMENT, *SCORES, *EXTRAS, "split"}  # the columns beside a dimension
Phrase = Annotated[str, Meta(max_length=100, pattern=r"\A\S(.*\S)?\Z")]


@dataclass(frozen=True)
class Definition(Dimension):
    definition: str = ""

    @classmethod
    def of(cls, dimension: Dimension) -> "Definition":
        return cls(dimension.name, dimension.poles, dimension.comparatives, dimension.levels)


class Written(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    poles: tuple[Phrase, Phrase] | None = None
    comparatives: tuple[Phrase, Phrase] | None = None
    levels: tuple[Phrase, Phrase, Phrase, Phrase, Phrase] | None = None
    definition: Annotated[str, Meta(max_length=MAX_DEFINITION)] = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.name):
            raise ValueError("a name is a lower-case letter and up to 39 more letters, digits or underscores")
        if self.name in TAKEN or self.name.startswith("feature_"):
            raise ValueError(f"the name `{self.name}` is taken by another column")
        if not self.poles and not self.levels:
            raise ValueError(
                f'`{self.name}` needs two `poles`, such as ["pessimistic", "optimistic"], or five `levels`'
            )
        if any(words and len(set(words)) < len(words) for words in (self.poles, self.comparatives, self.levels)):
            raise ValueError(f"`{self.name}` repeats a pole, a comparative or a level")

    def complete(self) -> Definition:
        low, *_, high = list(self.poles or self.levels or ())
        levels = self.levels or (f"very {low}", f"somewhat {low}", "in between", f"somewhat {high}", f"very {high}")
        comparatives = self.comparatives or (f"more {low}", f"more {high}")
        return Definition(self.name, (low, high), comparatives, levels, self.definition.strip())


def read(path: Path) -> list[Definition]:
    with path.open("rb") as file:
        if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise ValuescopeError(f"{path} is larger than {MAX_BYTES:,} bytes; it should only define dimensions")
    try:
        written = msgspec.json.decode(content.decode("utf-8-sig"), type=Written | list[Written])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValuescopeError(f"{path} does not define dimensions in UTF-8 JSON: {error}") from error
    found = [each.complete() for each in (written if isinstance(written, list) else [written])]
    if not found or len({each.name for each in found}) < len(found):
        raise ValuescopeError(f"{path} must define one dimension or more, each once")
    return found


def named(dimensions: Sequence[Definition], names: Sequence[str]) -> list[Definition]:
    known = {each.name: each for each in dimensions}
    if missing := [name for name in names if name not in known]:
        raise ValuescopeError(f"there is no dimension `{missing[0]}` among {', '.join(known)}")
    return [known[name] for name in dict.fromkeys(names)]
