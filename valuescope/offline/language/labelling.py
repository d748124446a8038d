"""Five-level ratings, then judgements on pairs drawn evenly from the levels (Park et al. 2024, section 4.2.1)."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.files import replacing
from valuescope.offline.language import answers, prompts
from valuescope.offline.language.client import Answer, Client, Question
from valuescope.offline.language.definitions import Definition
from valuescope.offline.language.output import write_json
from valuescope.offline.language.sampling import draws

FORMAT = 1
MAX_SHOWN = 2000  # characters; the encoder reads fewer
_PAIRS = dict.fromkeys(["dimension", "lower", "higher"], pl.String)


@dataclass
class Labelling:
    client: Client
    comments: pl.DataFrame
    dimensions: Sequence[Definition]
    per_level: int
    pairs: int
    seed: int

    def __post_init__(self) -> None:
        texts = self.comments.select("community", text=pl.col("shown").str.slice(0, MAX_SHOWN))
        self.comments = texts.filter(pl.col("text") != "").unique("text", keep="first", maintain_order=True)

    def questions(self) -> Iterator[Question]:
        """For an estimate. Until a dimension's ratings are in, other pairs stand in for those that will be drawn."""
        for dimension in self.dimensions:
            yield from (asked := self._to_rate(dimension))
            known = [self.client.known(question) for question in asked]
            texts = self._strata(self._ratings(dimension, known)[0]) if all(known) else self.comments["text"].to_list()
            yield from (prompts.comparison(dimension, *pair) for pair in paired(texts, self.pairs, self.seed))

    def run(self, out: Path, progress: Callable[[int], object] = int) -> list[dict[str, Any]]:
        """Write the labels, and return a row of counts for each dimension."""
        table, pairs, rows = self.comments.select("text"), [], []
        for dimension in self.dimensions:
            ratings, outcomes = self._ratings(dimension, self.client.ask(self._to_rate(dimension), progress))
            table = table.with_columns(ratings.alias(dimension.name))
            judged, summary = self._compare(dimension, ratings, progress)
            pairs += [(dimension.name, *pair) for pair in judged]
            levels = [int((ratings == level).sum()) for level in range(1, 6)]
            rows.append({"dimension": dimension.name, "ratings": outcomes, "levels": levels, **summary})
        table = table.filter(pl.any_horizontal(pl.exclude("text").is_not_null()))
        if not len(table):
            counts = ", ".join(f"{sum(row['ratings'][name] for row in rows):,} {name}" for name in answers.OUTCOMES[:3])
            raise ValuescopeError(
                f"{self.client.server.model} gave no usable rating ({counts}); "
                """try --constrain, or --request '{"max_tokens": 2000}' if it thinks first"""
            )
        with replacing(out / "ratings.jsonl") as ratings_draft, replacing(out / "pairs.jsonl") as pairs_draft:
            table.write_ndjson(ratings_draft)
            pl.DataFrame(pairs, _PAIRS, orient="row").write_ndjson(pairs_draft)
            write_json(out / "dimensions.json", self.dimensions)
        about = {"format": FORMAT, "labelled_by": self.client.server.model, "seed": self.seed}
        write_json(out / "labelling.json", about | {"dimensions": rows})
        return rows

    def _to_rate(self, dimension: Definition) -> list[Question]:
        return [prompts.rating(dimension, text) for text in self.comments["text"]]

    def _ratings(self, dimension: Definition, given: Sequence[Answer | None]) -> tuple[pl.Series, dict[str, int]]:
        read = [answers.outcome(answer, partial(answers.rating, dimension)) for answer in given]
        return pl.Series("rating", [value for _, value in read], pl.Int8), _counted(read)

    def _strata(self, ratings: pl.Series) -> list[str]:
        rated = self.comments.with_columns(ratings).drop_nulls("rating")
        return rated.filter(pl.int_range(pl.len()).over("community", "rating") < self.per_level)["text"].to_list()

    def _compare(
        self, dimension: Definition, ratings: pl.Series, progress: Callable[[int], object]
    ) -> tuple[list[tuple[str, str]], dict[str, Any]]:
        pairs = paired(self._strata(ratings), self.pairs, self.seed)
        given = self.client.ask((prompts.comparison(dimension, *pair) for pair in pairs), progress)
        read = [answers.outcome(answer, answers.choice) for answer in given]
        chosen = [(pair, at) for pair, (_, at) in zip(pairs, read, strict=True) if at is not None]
        judged = [(pair[1 - at], pair[at]) for pair, at in chosen]
        rating = dict(zip(self.comments["text"], ratings, strict=True))
        agree = [rating[higher] > rating[lower] for lower, higher in judged if rating[higher] != rating[lower]]
        first = [at == 0 for _, at in chosen]
        shares = {"chose_first": pl.Series(first).mean(), "agree_with_ratings": pl.Series(agree).mean()}
        return judged, {"pairs": _counted(read), **shares}


def paired(texts: Sequence[str], count: int, seed: int) -> list[tuple[str, str]]:
    """Up to `count` distinct pairs, either way round at random.

    The texts stand in a shuffled ring, and meet their neighbours, then the next but one, and so on. So all are
    compared about equally often, and one more text changes few pairs.
    """
    ring = [text for _, text in sorted(zip(draws(texts, ("ring", seed)), texts, strict=True))]
    size = len(ring)
    steps = ((at, step) for step in range(1, size // 2 + 1) for at in range(size if 2 * step < size else step))
    pairs = [(ring[at], ring[(at + step) % size]) for at, step in islice(steps, count)]
    flips = draws(map("\0".join, pairs), ("order", seed)) % 2
    return [(b, a) if flip else (a, b) for (a, b), flip in zip(pairs, flips, strict=True)]


def _counted(read: Sequence[tuple[str, object]]) -> dict[str, int]:
    counts = Counter(name for name, _ in read)
    return {name: counts[name] for name in answers.OUTCOMES}
