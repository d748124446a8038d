"""The live page's addresses, the same for `demo`, `watch` and workers."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import msgspec
import polars as pl

from valuescope.events import COMMENT, community_key
from valuescope.report import page
from valuescope.report.view import Plain
from valuescope.stream.server import HTML, JSON, Guarded, Refusal, Request

if TYPE_CHECKING:
    from valuescope.models.scorer import Scorer

FEW = 5  # so many communities come with the page; of more, each is fetched when it is chosen
LONGEST_DRAFT = 10_000
DRAFTS_A_MINUTE = 30  # from everybody together: they share the scorer with the feed


class Draft(msgspec.Struct):
    text: Annotated[str, msgspec.Meta(max_length=LONGEST_DRAFT, pattern=r"\S")]


class Drafts:
    """Scores a text and keeps nothing of it."""

    def __init__(self, scorer: "Scorer") -> None:
        self._scorer, self._lock = scorer, threading.Lock()
        self._times: deque[float] = deque(maxlen=DRAFTS_A_MINUTE)

    def answer(self, request: Request) -> bytes:
        try:
            draft = msgspec.json.decode(request.body, type=Draft)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise Refusal(400, f"A draft needs a text of 1 to {LONGEST_DRAFT:,} characters.") from None
        with self._lock:
            if len(self._times) == DRAFTS_A_MINUTE and time.monotonic() - self._times[0] < 60:
                raise Refusal(429, f"At most {DRAFTS_A_MINUTE} drafts are read a minute. Try again shortly.")
            self._times.append(time.monotonic())
        scored = self._scorer.score(pl.DataFrame([{"community": "", "text": draft.text}], COMMENT)).row(0, named=True)
        normness = [scored[each.name] for each in self._scorer.bundle.dimensions]
        return msgspec.json.encode({"normness": normness, "english": scored["english"]})


def routes(
    scorer: "Scorer", overview: Callable[[], Plain], detail: Callable[[str], Plain | None]
) -> dict[str, Guarded]:
    """`overview` gives `headlines` and any flags for `page.data`. `detail` takes a community's key."""

    def data(found: Plain) -> bytes:
        return page.data(scorer.bundle.dimensions, bundle=scorer.bundle.id, live=True, **found)

    def whole(_: Request) -> bytes:
        found = overview()
        if len(headlines := found["headlines"]) <= FEW:
            found = found | {
                "headlines": [each | {"detail": detail(community_key(each["name"]))} for each in headlines]
            }
        return page.render(data(found))

    def community(request: Request) -> bytes:
        if (found := detail(community_key(request.query.get("name", "")))) is None:
            raise Refusal(404, "This process does not hold that community.")
        return msgspec.json.encode(found)

    return {
        "/": Guarded(HTML, whole),
        "/data.json": Guarded(JSON, lambda _: data(overview())),
        "/community.json": Guarded(JSON, community),
        "/draft": Guarded(JSON, Drafts(scorer).answer, "POST"),
    }
