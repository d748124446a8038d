"""Dump files read whole, so that a damaged one stops the run before any comment is scored."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import LAST_TIME, MAX_TITLE, Clock, community_key
from valuescope.sources import formats, reddit
from valuescope.sources.archive import Archive

BAD_LINES_LISTED = 100
_POSTS = {"thread": pl.String, "post_title": pl.String, "post_created_utc": pl.Int64}


@dataclass
class Skipped:
    """Rows that were counted and not scored."""

    by_day: list[tuple[str, int, str, int]] = field(default_factory=list)  # community, day, reason, comments
    duplicate: int = 0
    malformed: int = 0
    bad_lines: list[dict] = field(default_factory=list)  # file, line and reason of the first malformed ones

    def by_reason(self) -> dict[str, int]:
        totals = Counter(duplicate=self.duplicate, malformed=self.malformed)
        for _, _, reason, count in self.by_day:
            totals[reason] += count
        return dict(sorted((+totals).items()))

    def by_community(self) -> dict[str, Counter[str]]:
        totals: dict[str, Counter[str]] = {}
        for community, _, reason, count in self.by_day:
            totals.setdefault(community_key(community), Counter())[reason] += count
        return totals


class Dump:
    """Comment and submission files, in any order. Comments come out once each, with their post's title and time."""

    def __init__(
        self,
        paths: Sequence[Path],
        community: str | None = None,
        progress: Callable[[int], object] = int,
        latest: int = LAST_TIME,
    ) -> None:
        if not paths:
            raise ValuescopeError("no files were given")
        self._latest = latest  # a row dated after this is a bad line
        self.archive = Archive()
        self.skipped = Skipped()
        posts = [pl.DataFrame(schema=_POSTS)]
        for path in paths:
            posts += self._read(path, community, progress)
        self._posts = pl.concat(posts).sort(pl.all()).unique("thread", keep="first")
        self.archive.seal()
        if not len(self.archive):
            raise ValuescopeError(f"{', '.join(map(str, paths))}: only posts were found; add the comments file")
        self.skipped.duplicate = self.archive.duplicates
        self.skipped.by_day = self.archive.days.drop_nulls("skip").drop("last").rows()

    def in_input_order(self, batch_size: int) -> Iterator[pl.DataFrame]:
        for table in self.archive.in_input_order():
            yield from self._with_posts(table).iter_slices(batch_size)

    def in_time_order(self, batch_size: int) -> Iterator[tuple[pl.DataFrame, list[Clock]]]:
        for batch, clocks in self.archive.in_time_order(batch_size):
            yield self._with_posts(batch), clocks

    def _with_posts(self, comments: pl.DataFrame) -> pl.DataFrame:
        posts = self._posts.filter(pl.col("thread").is_in(comments["thread"].unique().implode()))
        joined = comments.drop("post_created_utc").join(posts, on="thread", how="left", maintain_order="left")
        title = pl.coalesce("post_title", "title").str.slice(0, MAX_TITLE)
        return joined.with_columns(title=title).select(comments.columns)

    def _read(self, path: Path, community: str | None, progress: Callable[[int], object]) -> list[pl.DataFrame]:
        posts, good, bad, example = [], 0, 0, "it holds no comments or posts"
        for block in formats.read(path):
            comments, block_posts, problems = reddit.interpret(block, community, self._latest)
            self.archive.add(comments)
            posts.append(block_posts)
            if problems and not bad:
                example = "line {}: {}".format(*problems[0])
            good += len(comments) + len(block_posts)
            bad += len(problems)
            listed = self.skipped.bad_lines
            for line, reason in problems[: BAD_LINES_LISTED - len(listed)]:
                listed.append({"file": path.name, "line": line, "reason": reason})
            progress(len(comments))
            if bad > max(good, 1000):
                break
        if not good or bad > good:
            raise ValuescopeError(f"{path} cannot be read as a dump: {example}")
        self.skipped.malformed += bad
        return posts
