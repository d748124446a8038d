"""Comment text for the page: examples from each end of a scale, and the comments behind alerts. In memory only."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from valuescope.events import DAY, Dimension, community_key
from valuescope.models.text import clean
from valuescope.norms.alerts import message
from valuescope.norms.community import Community
from valuescope.norms.sums import BINS, bin_of

EXAMPLES = 3  # for each end of each scale
TYPICAL = (0.04, 0.96)  # clearly at an end, without being the freaks at the very edge
LONGEST = 280
RECENT_DAYS, RECENT_ROWS = 4, 200_000
_NAME = re.compile(r"(?i)(?<![\w/])/?u(?:ser)?\\?/[\w\\-]+|[\w.+-]{0,64}@[\w.-]*\w")


def excerpt(text: str) -> str:
    """One short line without links or anybody's handle.

    >>> excerpt("Ask  U/some_name,\\n@them or a.b@example.org.")
    'Ask [name], [name] or [name].'
    """
    text = " ".join(_NAME.sub("[name]", clean(text[: 4 * LONGEST])).replace("https://link", "[link]").split())
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"


class Example(NamedTuple):
    distance: float
    id: str
    text: str
    thread: str | None
    time: int
    expires: float


class Examples:
    """For each community and end of a scale, the different texts that lie nearest to `TYPICAL`.

    A text with a link or a quotation, or too long to show whole, counts as further off.
    """

    def __init__(self, dimensions: Sequence[Dimension]) -> None:
        self._names = [dimension.name for dimension in dimensions]
        self._ends: dict[str, list[list[Example]]] = defaultdict(lambda: [[] for _ in 2 * self._names])

    def offer(self, comments: pl.DataFrame, expires: float = math.inf) -> set[str]:
        """Takes scored comments that still have their `text`. Returns the communities that have a new example."""
        comments = comments.filter(
            "english", pl.col("text").is_not_null(), pl.struct("community", "text").is_first_distinct()
        )
        normness = comments.select(self._names).to_numpy()[:, :, None]
        text = comments["text"].str
        awkward = 0.05 * text.contains(r"(?m)://|^(>|&gt;)").to_numpy() + 0.01 * (text.len_chars() > LONGEST).to_numpy()
        distances = np.abs(normness - TYPICAL).reshape(-1, 2 * len(self._names)) + awkward[:, None]
        rows, ends = np.nonzero((bin_of(normness) == (0, BINS - 1)).reshape(distances.shape))
        keys, changed = list(map(community_key, comments["community"])), set()
        for row, end, distance in zip(rows.tolist(), ends.tolist(), distances[rows, ends].tolist(), strict=True):
            held = self._ends[keys[row]][end]
            if len(held) < EXAMPLES or distance < held[-1].distance:
                comment = comments.row(row, named=True)
                shown = excerpt(comment["text"])
                if all(each.text != shown for each in held):
                    new = Example(distance, comment["id"], shown, comment["thread"], comment["created_utc"], expires)
                    held[:] = sorted([*held, new], key=lambda each: each[:2])[:EXAMPLES]
                    changed.add(keys[row])
        return changed

    def delete(self, name: str, ids: Collection[str]) -> None:
        for held in self._ends.get(community_key(name), ()):
            held[:] = [each for each in held if each.id not in ids]

    def expire(self, now: float) -> None:
        for ends in self._ends.values():
            for held in ends:
                held[:] = [each for each in held if each.expires > now]

    def forget(self, name: str) -> None:
        self._ends.pop(community_key(name), None)

    def of(self, name: str) -> list[list[dict[str, Any]]]:
        """The first dimension's low end, its high end, and so on."""
        return [
            [{"text": e.text, "time": e.time, "url": message.permalink(name, e.thread, e.id)} for e in held]
            for held in self._ends.get(community_key(name), ())
        ]


class Cited:
    """The text of the comments in one community's evidence. Call `follow` each time that its clock has moved."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._recent: list[pl.DataFrame] = []

    def follow(self, community: Community, added: pl.DataFrame) -> None:
        own = added.filter(pl.col("community").str.to_lowercase() == community_key(community.name))
        self._recent.append(own.select("id", "created_utc", pl.col("text").str.slice(0, 4 * LONGEST)).drop_nulls())
        wanted = {each.id for incident in community.watch.incidents for each in incident.evidence.comments}
        recent = pl.concat(self._recent)
        if wanted := wanted - self.texts.keys():
            found = recent.filter(pl.col("id").is_in(wanted))
            self.texts.update(zip(found["id"], map(excerpt, found["text"]), strict=True))
        self._recent = [recent.filter(pl.col("created_utc") > community.now - RECENT_DAYS * DAY).tail(RECENT_ROWS)]
