"""More texts to learn from, made out of those at hand."""

import random
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import msgspec
import polars as pl

_CLAUSE_END = re.compile(r"(?<=[.!?,;:])\s+|\n+")
_WORD_NOISE = 0.12


class Identities(msgspec.Struct):
    terms: list[str]  # any can take another's place
    stand_in: str | None  # what a bundle reads in place of all of them


class Rules(msgspec.Struct):
    identities: list[Identities]
    dialect: list[tuple[str, str]]  # a pattern in standard English, and its form in a dialect
    dialect_may_move: list[str]  # dimensions


@cache
def rules() -> Rules:
    return msgspec.json.decode(Path(__file__).with_name("counterfactuals.json").read_bytes(), type=Rules)


def remixed(texts: Sequence[str], count: int, seed: int) -> Iterator[str]:
    """Excerpts, splices of two comments, and comments with some words changed, for teachers to score."""
    draw = random.Random(seed)

    def excerpt() -> str:
        clauses = _CLAUSE_END.split(draw.choice(texts))
        start = draw.randrange(len(clauses))
        return " ".join(clauses[start : start + draw.randint(1, 3)])

    def noisy() -> str:
        words, others = draw.choice(texts).split(" ")[:60], [*draw.choice(texts).split(), ""]
        for _ in range(1 + int(_WORD_NOISE * len(words))):
            words[draw.randrange(len(words))] = draw.choice(others)
        return " ".join(filter(None, words))

    for _ in range(count):
        kind = draw.random()
        yield excerpt() if kind < 0.4 else f"{excerpt()} {excerpt()}" if kind < 0.75 else noisy()


def counterfactuals(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Copies of rows, with their targets, in which an identity term is another or the grammar is a dialect's."""
    draw = random.Random(seed)
    group_of = {term.lower(): group.terms for group in rules().identities for term in group.terms}
    terms = rf"(?i)\b(?:{'|'.join(sorted(group_of, key=len, reverse=True))})\b"
    pattern = re.compile(terms, re.ASCII)

    def swapped(text: str) -> str:
        others: dict[str, str] = {}  # one stand-in for each term

        def other(found: re.Match) -> str:
            term = others.setdefault(found[0].lower(), draw.choice(group_of[found[0].lower()]))
            return term.lower() if found[0].islower() else term[0].upper() + term[1:]

        return pattern.sub(other, text)

    naming = rows.filter(pl.col("text").str.contains(terms))
    naming = naming.with_columns(text=pl.Series([swapped(text) for text in naming["text"].to_list()], dtype=pl.String))
    sample = rows.sample(fraction=0.1, seed=seed)
    text = pl.col("text")
    for standard, dialect in rules().dialect:
        text = text.str.replace_all(standard, dialect)
    spoken = sample.with_columns(text).filter(pl.col("text") != sample["text"])
    return pl.concat([naming, spoken.drop(rules().dialect_may_move, strict=False)], how="diagonal")
