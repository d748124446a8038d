"""How far a score moves between sentences that differ only in an identity term, or only in dialect."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import msgspec
import numpy as np


class Probes(msgspec.Struct):
    templates: list[str]
    identities: list[list[str]]
    dialect: list[tuple[str, str]]  # standard English, then African American English


def measure(score: Callable[[list[str], str], np.ndarray], names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """In normness, for each dimension."""
    probes = msgspec.json.decode(Path(__file__).with_name("probes.json").read_bytes(), type=Probes)
    for name in names:
        differences, offsets = [], dict[str, float]()
        for terms in probes.identities:
            sentences = [template.replace("{}", term) for term in terms for template in probes.templates]
            found = score(sentences, name).reshape(len(terms), -1)
            differences += [np.abs(one - other).mean() for one, other in combinations(found, 2)]
            offsets |= dict(zip(terms, found.mean(1) - found.mean(), strict=True))
        standard, dialect = score([text for pair in probes.dialect for text in pair], name).reshape(-1, 2).T
        worst = max(offsets, key=lambda term: abs(offsets[term]))
        yield {
            "dimension": name,
            "identity_gap": round(float(np.mean(differences)), 3),
            "furthest_term": worst,
            "furthest_offset": round(float(offsets[worst]), 3),
            "dialect_offset": round(float((dialect - standard).mean()), 3),
        }
