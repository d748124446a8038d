"""Messages in the event schema, one to a line, from any platform. It supplies clocks for a feed that sends none."""

import queue
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from statistics import median_low
from typing import BinaryIO

import msgspec

from valuescope import schema
from valuescope.events import DAY, HOUR, VOTE_DELAY, Clock
from valuescope.sources.live.feed import LATENESS, Batch

WITNESSES = 5  # the latest comments, whose median time is the feed's time, so that no single one can move it
VOTE_LATENESS = HOUR
CLOCK_EVERY = 5  # seconds, while nothing arrives
LINES_A_BATCH = 256


class Lines:
    def __init__(self, stream: BinaryIO, now: Callable[[], float] = time.time) -> None:
        self._now, self._ticked, self._ended = now, now(), False
        self._lines: queue.Queue[bytes] = queue.Queue(LINES_A_BATCH)
        self._latest: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=WITNESSES))
        self._own_clocks: set[str] = set()
        self._live: set[str] = set()
        threading.Thread(target=self._pump, args=[stream], daemon=True).start()

    def poll(self) -> Batch | None:
        if self._ended:
            return None
        batch = Batch()
        events = batch.events
        try:
            for count in range(LINES_A_BATCH):
                line = self._lines.get(timeout=0 if count else 0.5)
                if not line:
                    self._ended = True
                    break
                # What follows a clock waits for the next batch, so that the feed's order is kept.
                if self._take(line, batch) or len(events.comments) >= schema.MAX_ROWS:
                    break
        except queue.Empty:
            pass
        moved = {comment.community for comment in events.comments}
        if self._ended or self._now() - self._ticked >= CLOCK_EVERY:
            moved, self._ticked = set(self._latest), self._now()
        events.clocks += filter(None, map(self._clock, sorted(moved - self._own_clocks)))
        return batch

    def _pump(self, stream: BinaryIO) -> None:
        while line := stream.readline(schema.MAX_BYTES + 2):
            rest = line
            while rest and not rest.endswith(b"\n"):  # the end of a line that is too long
                rest = stream.readline(schema.MAX_BYTES)
            if line := line.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n"):
                self._lines.put(line)
        self._lines.put(b"")

    def _take(self, line: bytes, batch: Batch) -> bool:
        try:
            events = schema.decode(line, self._now())
        except schema.Refused as error:
            batch.refused.append((line, str(error)))
            return False
        if future := schema.drop_future(events, self._now()):
            batch.refused.append((msgspec.json.encode(future), schema.FUTURE))
        for name in schema.Events.__struct_fields__[1:]:
            getattr(batch.events, name).extend(getattr(events, name))
        for comment in events.comments:
            self._latest[comment.community].append(comment.created_utc)
        self._own_clocks.update(clock.community for clock in events.clocks)
        return bool(events.clocks)

    def _clock(self, community: str) -> Clock | None:
        times, now = self._latest[community], int(self._now())
        if len(times) < 3 and not self._ended:
            return None
        middle = median_low(times)
        if middle > now - HOUR:
            self._live.add(community)
        if self._ended:
            last = max(each for each in times if each <= middle + DAY)
            return Clock(community, min(last + 1, now), final=community not in self._live)
        until = max((now if community in self._live else middle) - LATENESS, 1)
        votes_until = max(until - VOTE_DELAY - VOTE_LATENESS, 0)
        return Clock(community, until, live=community in self._live, votes_until=votes_until)
