"""What was known when a comment was posted: earlier comments, and the votes of those that were a day old."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from valuescope.events import DAY, HOUR, LAST_TIME, VOTE_DELAY
from valuescope.norms.exposure import EXTREME, signed_log

EVER = LAST_TIME
SPANS = (120, 600, HOUR, 4 * HOUR)


def outline(comments: pl.DataFrame) -> pl.DataFrame:
    """The little that `describe` needs of every comment, replies included."""
    names = pl.col("thread", "author")
    keys = pl.when(names.is_not_null()).then(names.hash())
    return comments.select("created_utc", "votes", "voted", pl.col("top_level").fill_null(True), keys)


def describe(comments: pl.DataFrame, history: pl.DataFrame) -> pl.DataFrame:
    """Add `context`, on the thread and the community, and `record`, on the author. `history` is an `outline`."""
    asked = outline(comments)
    top, one = history["top_level"].to_numpy(), np.ones(len(history))
    scored, voted = history["votes"].is_not_null().to_numpy(), history["voted"].is_not_nan().to_numpy()
    level = signed_log(history["votes"].fill_null(0).to_numpy())
    preference = np.nan_to_num(history["voted"].to_numpy()).clip(-EXTREME, EXTREME)

    thread = _Past.of(history, asked, "thread", [one, top])
    everyone = _Past.of(history, asked, None, [one, top & scored, top * level])
    time, posted = comments["created_utc"].to_numpy(), comments["post_created_utc"].fill_null(0).to_numpy()
    context = [(time // DAY + 3) % 7, time % DAY / HOUR, posted % DAY / HOUR]
    for span in (*SPANS, EVER):
        count, top_count = thread.sums(span)
        context += [count, top_count, (top_count + 1) / (count + 2)]
    for span in SPANS:
        count = everyone.sums(span)[0]
        context += [count, (thread.sums(span)[0] + 0.5) / (count + 1)]
    context += [(thread.sums(EVER)[0] + 1) / (np.maximum(time - posted, 0) + 60)]
    context += [(thread.sums(HOUR)[0] + 1) / (thread.sums(4 * HOUR)[0] + 4)]
    for span in (2 * HOUR, DAY, 7 * DAY):
        _, count, total = everyone.sums(VOTE_DELAY + span, VOTE_DELAY)
        context.append(total / np.maximum(count, 1))

    values = [one, top, voted, preference, top & voted, top * preference, top & (preference > 1), scored & (level <= 0)]
    author = _Past.of(history, asked, "author", values)
    record = [*author.sums(HOUR)[:2], *author.sums(DAY)[:2]]
    for span in (14 * DAY, EVER):
        count, total, top_count, top_total, hits, flops = author.sums(span, VOTE_DELAY)[2:]
        record += [count, total / (count + 5), top_count, top_total / (top_count + 3)]
        record += [(hits + 0.6) / (top_count + 4), (flops + 0.3) / (count + 5)]
    return comments.with_columns(context=np.column_stack(context), record=np.column_stack(record))


def surprises(comments: pl.DataFrame, errors: np.ndarray) -> np.ndarray:
    """The shrunk mean of a model's `errors` on each author's day-old comments: the recent ones, and all."""
    own = outline(comments)
    author = _Past.of(own, own, "author", [np.ones(len(errors)), errors])
    sums = (author.sums(span, VOTE_DELAY) for span in (15 * DAY, EVER))
    return np.column_stack([total / (count + 8) for count, total in sums])


@dataclass(frozen=True)
class _Past:
    """Running sums along one time line, on which the groups lie end to end."""

    line: np.ndarray
    running: np.ndarray
    asked: np.ndarray  # places on the line; those with no group lie where nothing else does

    @classmethod
    def of(cls, history: pl.DataFrame, asked: pl.DataFrame, by: str | None, values: list[np.ndarray]) -> "_Past":
        both = pl.concat([history, asked])
        group = both[by].rank("dense").fill_null(0).to_numpy().astype(np.int64) if by else np.ones(len(both), np.int64)
        line, places = np.split(group * 4 * EVER + both["created_utc"].to_numpy(), [len(history)])
        order = np.argsort(line, kind="stable")
        known = np.column_stack(values)[order] * (line[order, None] > EVER)
        return cls(line[order], np.vstack([np.zeros(len(values)), known.cumsum(0)]), places)

    def sums(self, since: int, until: int = 0) -> np.ndarray:
        """[value, asked comment], over its group's comments that are more than `until` and at most `since` older."""
        start, end = (np.searchsorted(self.line, self.asked - back) for back in (since, until))
        return (self.running[end] - self.running[start]).T
