"""Dump files read whole, so that a damaged one stops the run before any comment is scored."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from pathlib import Path

import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import COMMENT, LAST_TIME, MAX_TITLE, Clock, community_key
from valuescope.sources import folders, formats, parallel, reddit
from valuescope.sources.archive import Archive, Part
from valuescope.sources.folders import File
from valuescope.sources.records import MOST_BAD, Block
from valuescope.sources.selection import Selection

BAD_LINES_LISTED = 100
NOTHING_CHOSEN = "no comment is left by --subreddit, --since, --until and --sample"


@dataclass
class Skipped:
    """Rows that were counted and not scored."""

    by_day: list[tuple[str, int, str, int]] = field(default_factory=list)  # community, day, reason, comments
    duplicate: int = 0
    malformed: int = 0
    bad_lines: list[dict] = field(default_factory=list)  # file, line and reason of the first malformed ones

    def locate(self, bad_lines: Iterable[dict]) -> None:
        """Which are listed does not depend on the order of the files."""
        self.bad_lines = sorted([*self.bad_lines, *bad_lines], key=itemgetter("file", "line", "reason"))[
            :BAD_LINES_LISTED
        ]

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
        selection: Selection = Selection(),  # noqa: B008
        extras: Sequence[str] = (),
        without: Path | None = None,
    ) -> None:
        """A row dated after `latest` is a bad line. `extras` are names from `reddit.EXTRAS`. No file comes from the
        folder `without`, unless it is named.
        """
        files = folders.files(paths, without)
        self._interpret = partial(reddit.interpret, community=community, latest=latest, extras=extras)
        self._selection, self._columns, self._found = selection, [*COMMENT, *extras], 0
        self.archive = Archive()
        self.skipped = Skipped()
        posts = [table for file in files for table in self._read(file, progress)]
        self.archive.seal()
        if not len(self.archive):
            names = ", ".join(str(File(path)) for path in paths[:3]) + (" and others" if paths[3:] else "")
            if selection and self._found:
                raise ValuescopeError(f"{names}: {NOTHING_CHOSEN}")
            found = "only posts were found; add the comments file" if any(map(len, posts)) else "no comments were found"
            raise ValuescopeError(f"{names}: {found}")
        self._posts = pl.concat(posts).drop_nulls("thread").group_by("thread").min().sort("thread").rechunk()
        self.skipped.duplicate = self.archive.duplicates
        self.skipped.by_day = self.archive.days.drop_nulls("skip").drop("last").rows()

    def in_input_order(self, batch_size: int) -> Iterator[pl.DataFrame]:
        for table in self.archive.in_input_order():
            yield from self._with_posts(table).iter_slices(batch_size)

    def in_time_order(self, batch_size: int) -> Iterator[tuple[pl.DataFrame, list[Clock]]]:
        for batch, clocks in self.archive.in_time_order(batch_size):
            yield self._with_posts(batch), clocks

    def _with_posts(self, comments: pl.DataFrame) -> pl.DataFrame:
        places = self._posts["thread"].search_sorted(comments["thread"].drop_nulls().unique()).unique()
        posts = self._posts[places.filter(places < len(self._posts))]
        joined = comments.drop("post_created_utc").join(posts, on="thread", how="left", maintain_order="left")
        title = pl.coalesce("post_title", pl.col("title").str.slice(0, MAX_TITLE))
        return joined.with_columns(title=title).select(self._columns)

    def _read(self, file: File, progress: Callable[[int], object]) -> list[pl.DataFrame]:
        posts, good, bad, example = [], 0, 0, ""
        blocks = formats.read(file, self._selection.subreddits)
        for parts, block_posts, problems, count in parallel.mapped(self._chosen, blocks):
            self.archive.extend(parts)
            posts += block_posts
            if problems and not bad:
                example = "line {}: {}".format(*problems[0])
            good += count
            bad += len(problems)
            self.skipped.locate(
                {"file": file.path.name, "line": line, "reason": reason} for line, reason in problems[:BAD_LINES_LISTED]
            )
            progress(count)
            if bad > max(good, MOST_BAD):
                break
        if bad > good:
            raise ValuescopeError(f"{file} cannot be read as a dump: {example}")
        self.skipped.malformed += bad
        self._found += good
        return posts

    def _chosen(self, block: Block) -> tuple[list[Part], list[pl.DataFrame], list[tuple[int, str]], int]:
        """Comments, posts, bad lines, and how many records were sound, chosen or not."""
        if not len(block.table):
            return [], [], block.bad, block.unwanted
        comments, posts, problems = self._interpret(block)
        count = len(comments) + len(posts) + block.unwanted
        parts = self.archive.parts(self._selection.comments(comments))
        return parts, [self._selection.posts(posts).drop("community")], problems, count
