"""Curves in plain words."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from valuescope.events import Dimension
from valuescope.norms.alerts.signals import LEAST_COMMENTS

MOST_NAMED = 3
MOST_NOT_ENGLISH = 0.25  # of a community's comments, past which its curves are not put into words
RATHER = " rather than "
NEAR = 0.4  # of a curve's height, within which an end counts as at its top or bottom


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
    """How far a sloped curve's top is above its bottom, and the two by name: the poles where they are at the ends.

    >>> scale = Dimension("", ("rude", "polite"), ("", ""), ("rude", "blunt", "plain", "friendly", "gracious"))
    >>> [favoured(scale, ni)[1] for ni in ([0, 1, 2, 4, 3], [0, 3, 2, 3, -1], [3, 1, 0, 1, 4])]
    ['polite rather than rude', 'friendly rather than gracious', 'rude or gracious rather than plain']
    """
    values = [(value, place) for place, value in enumerate(ni) if value is not None]
    (bottom, worst), (top, best) = min(values), max(values)
    levels, near = dimension.levels, NEAR * (top - bottom)
    (low, first), (high, last) = values[0], values[-1]
    names = levels[best], levels[worst]
    if first < worst < last and min(low, high) >= top - near:
        names = f"{levels[first]} or {levels[last]}", levels[worst]
    elif min(best, worst) < 2 < max(best, worst) and max(low, high) >= top - near and min(low, high) <= bottom + near:
        names = dimension.poles[best > 2], dimension.poles[worst > 2]
    return top - bottom, RATHER.join(names)


def rewards(community: str, preferences: Sequence[tuple[float, str]], measurable: bool) -> str:
    """One sentence from what `favoured` gave for each sloped, voted curve."""
    if preferences:
        strongest = [words for _, words in sorted(preferences, reverse=True)[:MOST_NAMED]]
        phrases = [f"{words}," for words in strongest[:-1]] + ["and"] * (len(strongest) > 1) + strongest[-1:]
        return f"{label(community)} rewards comments that are {' '.join(phrases)}."
    if measurable:
        return f"Votes in {label(community)} show no clear preference for any way of writing."
    return f"{label(community)} has too few comments with mature votes to tell what it prefers."


def share_not_english(counts: Mapping[str, int]) -> float:
    return counts.get("not_english", 0) / max(counts.get("scored", 0), 1)


def readable(counts: Mapping[str, int]) -> bool:
    """Where this is false, `unreadable` takes the place of `rewards`."""
    return share_not_english(counts) <= MOST_NOT_ENGLISH


def unreadable(community: str) -> str:
    return f"Too much of {label(community)} is not in English to tell what it prefers."


def not_english(counts: Mapping[str, int]) -> str | None:
    """
    >>> not_english({"scored": 4000, "not_english": 12})
    'Not in English: 12 comments (0.3%). The models read English only, so their scores mean little.'
    """
    count, share = counts.get("not_english", 0), share_not_english(counts)
    if not count:
        return None
    amount = f"{_comments(count)} ({share:.1%})" if share >= 0.001 else f"{_comments(count)} (under 0.1%)"
    return f"Not in English: {amount}. The models read English only, so their scores mean little."


def unvoted(periods: Sequence[tuple[int, int, int]]) -> str | None:
    """From each period's start, end and comments without votes. The largest are named.

    >>> unvoted([(0, 2 * 86400, 1500)])  # doctest: +NORMALIZE_WHITESPACE
    'Votes never matured for most comments of 1 Jan 1970 to 2 Jan 1970. Those (1,500) count for normness only: for
    how members write, and not for what is rewarded.'
    """
    if not periods:
        return None
    largest = sorted(sorted(periods, key=lambda period: -period[2])[:MOST_NAMED])
    spans = [" to ".join(dict.fromkeys([_date(start), _date(end - 1)])) for start, end, _ in largest]
    spans += ["other days"] * (len(periods) > MOST_NAMED)
    return (
        f"Votes never matured for most comments of {listed(spans)}. Those ({sum(each[2] for each in periods):,}) "
        "count for normness only: for how members write, and not for what is rewarded."
    )


def learning(days_left: Mapping[str, int]) -> str | None:
    """Which kinds of alert still have too little history, and for how long."""
    waiting = [f"{days} more for {kind}" for kind, days in days_left.items() if days]
    if not waiting:
        return None
    return f"Too little history for some alerts. Days with {LEAST_COMMENTS} or more comments needed: {listed(waiting)}."


def _comments(count: int) -> str:
    return f"{count:,} comment{'s' * (count != 1)}"


def _date(seconds: int) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return f"{moment.day} {moment:%b %Y}"
