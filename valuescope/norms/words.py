"""Curves in plain words."""

import re
from collections.abc import Sequence

from valuescope.events import Dimension

MOST_NAMED = 3


def label(community: str) -> str:
    """
    >>> label("coys"), label("simulated-trains")
    ('r/coys', 'simulated-trains')
    """
    return f"r/{community}" if re.fullmatch(r"\w+", community, re.ASCII) else community


def listed(items: Sequence[str]) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def favoured(dimension: Dimension, ni: Sequence[float | None]) -> tuple[float, str]:
    """How far a sloped curve's top is above its bottom, and the two by name: the poles where they are at the ends."""
    values = [(value, place) for place, value in enumerate(ni) if value is not None]
    (bottom, worst), (top, best) = min(values), max(values)
    if min(best, worst) < 2 < max(best, worst):
        return top - bottom, f"{dimension.poles[best > 2]} over {dimension.poles[worst > 2]}"
    return top - bottom, f"{dimension.levels[best]} over {dimension.levels[worst]}"


def rewards(community: str, preferences: Sequence[tuple[float, str]], measurable: bool) -> str:
    """One sentence from what `favoured` gave for each sloped, voted curve."""
    if preferences:
        strongest = [words for _, words in sorted(preferences, reverse=True)[:MOST_NAMED]]
        return f"{label(community)} rewards {listed(strongest)} comments."
    if measurable:
        return f"Votes in {label(community)} show no clear preference for any way of writing."
    return f"{label(community)} has too few comments with mature votes to tell what it prefers."
