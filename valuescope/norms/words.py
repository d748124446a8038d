"""Curves in plain words."""

import re
from collections.abc import Mapping, Sequence

from valuescope.events import Dimension
from valuescope.norms.alerts.signals import LEAST_COMMENTS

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
        return top - bottom, f"{dimension.poles[best > 2]} rather than {dimension.poles[worst > 2]}"
    return top - bottom, f"{dimension.levels[best]} rather than {dimension.levels[worst]}"


def rewards(community: str, preferences: Sequence[tuple[float, str]], measurable: bool) -> str:
    """One sentence from what `favoured` gave for each sloped, voted curve."""
    if preferences:
        strongest = [words for _, words in sorted(preferences, reverse=True)[:MOST_NAMED]]
        return f"{label(community)} rewards comments that are {listed(strongest)}."
    if measurable:
        return f"Votes in {label(community)} show no clear preference for any way of writing."
    return f"{label(community)} has too few comments with mature votes to tell what it prefers."


def learning(days_left: Mapping[str, int]) -> str | None:
    """Which kinds of alert still have too little history, and for how long."""
    waiting = [f"{days} more for {kind}" for kind, days in days_left.items() if days]
    if not waiting:
        return None
    return f"Too little history for some alerts. Days with {LEAST_COMMENTS} or more comments needed: {listed(waiting)}."
