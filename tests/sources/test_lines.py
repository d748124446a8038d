import io
import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import START
from valuescope import schema
from valuescope.events import DAY, HOUR, Clock
from valuescope.sources.live.feed import LATENESS
from valuescope.sources.live.lines import Lines

NOW = START + 1000 * DAY


def line(time):
    comment = {"id": f"c{time}", "community": "forum", "created_utc": time, "text": "Hello"}
    return json.dumps({"format": 1, "comments": [comment]}).encode()


def drain(*lines):
    feed = Lines(io.BytesIO(b"\r\n".join(lines)), lambda: NOW)
    batches = list(iter(feed.poll, None))
    return (
        [comment.created_utc for batch in batches for comment in batch.events.comments],
        [clock for batch in batches for clock in batch.events.clocks],
        [reason for batch in batches for _, reason in batch.refused],
    )


def test_history_gets_clocks_that_no_single_comment_can_move():
    times = [START + 60 * i for i in range(600)]
    times[255], times[-1] = NOW - 5, NOW - DAY
    taken, clocks, refused = drain(*map(line, times), line(NOW + 9 * DAY))
    assert (taken, refused) == (times, [schema.FUTURE])
    assert clocks[-1] == Clock("forum", times[-2] + 1, final=True)
    assert all(clock.time < times[-2] and not clock.live for clock in clocks[:-1])


def test_a_current_feed_follows_the_real_time():
    _, clocks, _ = drain(*(line(NOW - 300 + i) for i in range(300)))
    assert clocks[0] == Clock("forum", NOW - LATENESS, live=True, votes_until=NOW - LATENESS - DAY - HOUR)


def test_a_feed_with_clocks_of_its_own_gets_no_others():
    own = json.dumps({"format": 1, "clocks": [{"community": "forum", "time": START}]}).encode()
    assert drain(own, *map(line, range(START, START + 9)))[1] == [Clock("forum", START)]


def test_bad_lines_are_refused_with_their_reason_and_the_rest_go_on():
    future = json.dumps({"format": 1, "clocks": [{"community": "forum", "time": NOW + DAY}]}).encode()
    taken, _, refused = drain(b"{", b"x" * 3_000_000, future, b"[" * 9999, line(START))
    assert taken == [START]
    assert refused[1:3] == ["it is larger than 900,000 bytes", "it has a clock from the future"]
    assert len(refused) == 4


@given(st.integers(0, 600), st.sampled_from([1, 9000]), st.integers(0, 600), st.sampled_from([0, 2, 5000]))
def test_splitting_keeps_everything_in_order_and_within_the_limits(comments, size, readings, clocks):
    events = schema.Events(
        1,
        [schema.Comment(str(i), "forum", START, text="é" * size) for i in range(comments)],
        [schema.Reading(str(i), "forum", START, 3) for i in range(readings)],
        [Clock(f"{i:200}", START) for i in range(clocks)],
    )
    parts = [schema.decode(message, NOW) for message in schema.encode(events)]
    assert schema.Events(1, *([x for p in parts for x in msgspec.structs.astuple(p)[i]] for i in (1, 2, 3))) == events
    clocked = next((i for i, part in enumerate(parts) if part.clocks), len(parts))
    assert not any(part.comments or part.readings for part in parts[clocked + 1 :])
