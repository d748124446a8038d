"""Drawing comments so that a larger sample, or the same files in another order, asks nothing twice."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.models.english import is_english
from valuescope.models.text import clean
from valuescope.sources.dump import Dump

EXTRAS = ("top_level",)  # to ask of the reader
TOP_LEVEL = pl.col("top_level").fill_null(False)


@dataclass(frozen=True)
class Plan:
    per_community: int
    top_level: bool = False
    seed: int = 0


def draws(names: Iterable[str], seed: object) -> pl.Series:
    """A random number for each name, the same on any machine."""
    digests = (hashlib.blake2b(f"{seed}\0{name}".encode(), digest_size=8).digest() for name in names)
    return pl.Series("draw", [int.from_bytes(digest) for digest in digests], pl.UInt64)


def sample(dump: Dump, plan: Plan, unfit: dict[str, pl.Expr] | None = None) -> tuple[pl.DataFrame, Counter[str]]:
    """Comments in random order, each with its text as a model is `shown` it, and how many were left out by reason."""
    tests = {"without text": pl.col("skip").is_not_null(), **({"not top-level": ~TOP_LEVEL} if plan.top_level else {})}
    tests |= {"not English": ~pl.col("text").map_batches(is_english, pl.Boolean), **(unfit or {})}
    reason = pl.coalesce(pl.when(test).then(pl.lit(name)) for name, test in tests.items())
    kept: list[pl.DataFrame] = []
    left_out = Counter(dict.fromkeys(tests, 0))
    for batch in dump.in_input_order(100_000):
        reasons = batch.select(reason).to_series()
        left_out.update(reasons.drop_nulls())
        batch = batch.filter(reasons.is_null())
        pool = pl.concat([*kept, batch.with_columns(draws(batch["id"], plan.seed))]).sort("draw", "community")
        kept = [pool.filter(pl.int_range(pl.len()).over("community") < plan.per_community)]
    if not len(comments := kept[0]):
        causes = ", ".join(f"{name}: {count:,}" for name, count in left_out.items() if count)
        raise ValuescopeError(f"no comment is left to draw ({causes})")
    return comments.with_columns(shown=pl.Series(map(clean, comments["text"]), dtype=pl.String)), left_out
