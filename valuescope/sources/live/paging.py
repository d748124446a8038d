"""Paging back through a listing until it meets what was read before."""

from collections.abc import Sequence
from statistics import median

from valuescope.sources.live.client import PAGE, Client

LISTING_DEPTH = 1000  # Reddit lists no more than this
NEARLY_FULL = 950  # a listing that ends after this many has been cut; removed comments leave it a little short
CURSORS_TRIED = 3
MOST_PAGES = 2 * LISTING_DEPTH // PAGE


def newer_than(client: Client, subreddits: Sequence[str], since: float) -> tuple[list[dict], bool]:
    """The listing back to `since`, and whether it reached that far.

    It always starts from the newest comment, since a saved cursor is useless once its comment is deleted.
    """
    found: dict[str, dict] = {}
    cursors: list[str | None] = [None]
    for _ in range(MOST_PAGES):
        page, after = client.comments(subreddits, cursors.pop())
        if not page and found:  # the cursor has just been deleted; go on from the comment above it
            if not cursors:
                return list(found.values()), False
            continue
        found |= {comment["id"]: comment for comment in page}
        # The order is only roughly by time: a comment that a moderator approves late is listed among newer ones.
        if not page or median(comment["created_utc"] for comment in page[-9:]) < since:
            return list(found.values()), True
        if after is None:
            return list(found.values()), len(found) < NEARLY_FULL
        cursors = [comment["name"] for comment in page[-CURSORS_TRIED:]]
    return list(found.values()), False
