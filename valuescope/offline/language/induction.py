"""Norm induction: a model names the scales on which batches of comments differ, and those that recur are kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.offline.language import answers, prompts
from valuescope.offline.language.client import Client, Question
from valuescope.offline.language.definitions import Definition, Written

BATCH = 20  # comments
MAX_SHOWN = 400  # characters of each
LEAST_BATCHES = 2  # of one community, that must name a dimension
ROWS = pl.Schema(
    {**dict.fromkeys(["community", "dimension", "low", "high"], pl.String), "batches": pl.Int64, "share": pl.Float64}
)
_LINE = re.compile(r"[\W\d]*([^|]+)\|([^|]+)\|([^|]+)\|([^|]+)\|?")
_WORDS = re.compile(r"[a-z]+(?:[ _-][a-z]+){0,2}")


@dataclass
class Induction:
    client: Client
    comments: pl.DataFrame

    def __post_init__(self) -> None:
        communities = sorted(self.comments.partition_by("community", as_dict=True).items())
        self._batches = [
            (str(name), batch["shown"].str.slice(0, MAX_SHOWN).to_list())
            for (name,), rows in communities
            for batch in rows.iter_slices(BATCH)
            if len(batch) == BATCH
        ]
        if max(Counter(name for name, _ in self._batches).values(), default=0) < LEAST_BATCHES:
            raise ValuescopeError(f"proposing dimensions needs {LEAST_BATCHES * BATCH} comments of one community")

    def questions(self) -> list[Question]:
        return [prompts.proposal(texts) for _, texts in self._batches]

    def run(
        self, most: int, progress: Callable[[int], object] = int
    ) -> tuple[list[Definition], pl.DataFrame, Counter[str]]:
        """The dimensions, a row for each of them in each community that shows it, and how the answers went."""
        read = [answers.outcome(answer, proposals) for answer in self.client.ask(self.questions(), progress)]
        outcomes = Counter(name for name, _ in read)
        understood = Counter(name for (name, _), (_, found) in zip(self._batches, read, strict=True) if found)
        if not understood:  # which is not a finding that the comments show nothing
            counts = f"{outcomes[answers.REFUSED]:,} refused, {outcomes[answers.UNREADABLE]:,} unreadable"
            raise ValuescopeError(f"{self.client.server.model} gave no usable answer ({counts}); try a larger model")
        named: dict[str, Counter[str]] = defaultdict(Counter)
        wordings: dict[str, list[Definition]] = defaultdict(list)
        for (community, _), (_, found) in zip(self._batches, read, strict=True):
            for each in found or ():
                named[each.name][community] += 1
                wordings[each.name].append(each)
        recurring = [name for name, counts in named.items() if max(counts.values()) >= LEAST_BATCHES]
        chosen = [_usual(wordings[name]) for name in sorted(recurring, key=lambda name: -named[name].total())[:most]]
        rows = [
            (community, each.name, *each.poles, count, count / understood[community])
            for each in chosen
            for community, count in named[each.name].most_common()
        ]
        return chosen, pl.DataFrame(rows, ROWS, orient="row"), outcomes


def proposals(text: str) -> list[Definition] | None:
    """The lines that define a dimension as `label` would accept it, one to a name."""
    found: dict[str, Definition] = {}
    for line in text.splitlines():
        if len(line) > 1000 or not (parts := _LINE.fullmatch(line.strip())):
            continue
        name, low, high = words = [part.strip(' *"`').lower() for part in parts.groups()[:3]]
        if all(map(_WORDS.fullmatch, words)) and not {name, low} & {"name", "noun", "scale", "low end", "low"}:
            fields = {"name": re.sub(r"[ -]", "_", name), "poles": (low, high), "definition": parts[4]}
            try:
                written = msgspec.convert(fields, Written)
            except msgspec.ValidationError:
                continue
            found.setdefault(written.name, written.complete())
    return list(found.values()) or None


def _usual(wordings: Sequence[Definition]) -> Definition:
    poles = Counter(each.poles for each in wordings)
    return max(wordings, key=lambda each: poles[each.poles])
