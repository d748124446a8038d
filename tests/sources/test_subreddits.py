"""Real praw against a local server, on a clock that the test moves."""

import json
import sqlite3
from contextlib import closing

import pytest
from prometheus_client import CollectorRegistry

from tests.support.data import SHARED, START, needs_shared
from tests.support.reddit import Reddit
from valuescope import ValuescopeError
from valuescope.config import Config
from valuescope.events import DAY, HOUR
from valuescope.sources.live.client import Client
from valuescope.sources.live.subreddits import Subreddits


class Follower:
    def __init__(self, reddit, settings, database):
        self.reddit, self.settings, self.database, self.now = reddit, settings, database, START
        self.comments, self.readings, self.clocks = [], [], []

    def start(self, *names, **settings):
        self.registry = CollectorRegistry()
        config = Config(**self.settings | settings)
        self.feed = Subreddits(names or ["r/kites"], config, self.database, self.registry, lambda: self.now)
        self.feed._client._spacing = 0
        return self

    def run(self, seconds=20, polls=12):
        self.now += seconds
        for _ in range(polls):
            batch = self.feed.poll()
            batch.remember(self.database)
            for comment in batch.events.comments:  # no clock has run ahead of it
                assert all(c.time <= comment.created_utc for c in self.clocks if c.community == comment.community)
            for reading in batch.events.readings:
                assert all(c.voted <= reading.created_utc for c in self.clocks if c.community == reading.community)
            self.comments += batch.events.comments
            self.readings += batch.events.readings
            self.clocks += batch.events.clocks
        return self

    def post(self, count, subreddit="Kites", over=0):
        return [self.reddit.comment(subreddit, self.now + i * over / count) for i in range(count)]

    def metric(self, name, **labels):
        return self.registry.get_sample_value(f"valuescope_source_{name}", labels)

    def has_exactly(self, comments):
        return sorted(each.id for each in self.comments) == sorted(each["id"] for each in comments)


@pytest.fixture
def follow(monkeypatch):
    monkeypatch.setattr("prawcore.sessions.FiniteRetryStrategy._sleep_seconds", lambda _: None)
    reddit = Reddit(["Kites", "Boats"])
    with reddit.serving() as settings, closing(sqlite3.connect(":memory:")) as database:
        yield Follower(reddit, settings, database)


def test_comments_come_once_with_their_post_and_without_votes(follow):
    posted = follow.post(5)
    follow.start().run()
    posted += follow.post(5)
    follow.run().run()
    assert follow.has_exactly(posted)
    assert {(c.title, c.post_created_utc, c.votes) for c in follow.comments} == {("Wind today", START, None)}
    assert sum(path.startswith("/api/info") for path, _ in follow.reddit.requests) == 1
    assert follow.clocks[-1].live


def test_a_burst_is_paged_back_even_as_its_cursors_are_deleted(follow):
    follow.start().run()
    posted = follow.post(750, over=10)
    follow.reddit.delete_cursors = True
    assert follow.run().has_exactly(posted)
    assert follow.metric("gaps_total", community="kites") == 0


def test_after_a_restart_each_subreddit_is_paged_back_and_what_is_out_of_reach_is_counted(follow):
    follow.start("kites", "boats").run()
    kites, boats = follow.post(900, over=HOUR), follow.post(1300, "Boats", over=HOUR)
    assert follow.start("kites", "boats").run(2 * HOUR).has_exactly(kites + boats[300:])
    assert [follow.metric("gaps_total", community=name) for name in ("kites", "boats")] == [0, 1]


def test_a_burst_too_deep_for_a_shared_listing_is_read_from_each_ones_own(follow):
    follow.start("kites", "boats").run().run()
    assert "/r/boats+kites/comments/" in dict(follow.reddit.requests)
    posted = follow.post(700, over=10) + follow.post(700, "Boats", over=10)
    assert follow.run().has_exactly(posted)


def test_votes_and_removals_are_read_after_a_day_across_a_restart(follow):
    kept, removed, deleted, lost = follow.post(4)
    follow.start().run().run(DAY - HOUR)
    assert follow.readings == []
    kept["score"], removed["body"], deleted["body"] = 41, "[removed]", "[deleted]"
    del follow.reddit.things[lost["name"]]
    follow.start().run(2 * HOUR).run()
    expected = {(kept["id"], 41, None), (removed["id"], None, "removed"), (deleted["id"], None, "deleted")}
    assert {(each.id, each.votes, each.gone) for each in follow.readings} == expected
    assert follow.metric("votes_total", outcome="missing") == 1
    assert follow.clocks[-1].voted > START
    assert "flew" not in "".join(follow.database.iterdump())
    assert follow.database.execute("SELECT count(*) FROM waiting").fetchone() == (0,)


def test_a_short_budget_samples_evenly_and_shows_the_share(follow):
    follow.post(800, over=59)
    follow.start(reddit_requests_per_minute=6).run(60).run(DAY + 60)
    assert follow.metric("vote_share") == 0.25
    assert follow.metric("votes_total", outcome="sampled_out") == 600
    assert sum(each.created_utc < START + 30 for each in follow.readings) == pytest.approx(100, abs=20)


@pytest.mark.parametrize("faults", [[429], [500, 503, 502], [None] * 3, [200]])
def test_failures_are_waited_out(follow, faults):
    follow.start().run()
    posted = follow.post(3)
    follow.reddit.faults = list(faults)
    assert follow.run().has_exactly([])
    assert follow.run(30).has_exactly([] if faults == [429] else posted)  # it asked for 90 seconds
    assert follow.run(61).has_exactly(posted)
    assert follow.metric("errors_total") == 1


def test_requests_keep_to_our_limit_and_to_reddits(follow):
    client = Client(Config(**follow.settings | {"reddit_requests_per_minute": 300}))
    for remaining in (99, 0, 99):
        follow.reddit.limit_headers = {
            "x-ratelimit-remaining": remaining,
            "x-ratelimit-used": 1,
            "x-ratelimit-reset": 1,
        }
        client.comments(["kites"], None)
    client.comments(["kites"], None)
    times = [time for _, time in follow.reddit.requests]
    assert times[2] - times[1] >= 1
    assert times[3] - times[0] >= 1.1


def test_bad_subreddits_are_named_and_do_not_stop_the_rest(follow, caplog):
    follow.reddit.status |= {"secret": 403, "gone": 404}
    posted = follow.post(3)
    assert follow.start("kites", "secret", "gone", "kitez").run().has_exactly(posted)
    for words in ("r/secret is private", "r/gone is banned", "r/kitez does not exist"):
        assert caplog.text.count(words) == 1
    with pytest.raises(ValuescopeError, match="none of the subreddits"):
        follow.start("secret").run()
    with pytest.raises(ValuescopeError, match="not the name of a subreddit"):
        follow.start("kites/../x")


def test_wrong_or_missing_credentials_are_named(follow):
    with pytest.raises(ValuescopeError, match=r"^Reddit refused reddit_client_id and reddit_client_secret$"):
        follow.start(reddit_client_secret="wrong").run()
    with pytest.raises(ValuescopeError, match="VALUESCOPE_REDDIT_USER_AGENT"):
        follow.start(reddit_user_agent=None)


@needs_shared
@pytest.mark.parametrize(
    "recording", ["kakapo_comment_stream_with_empty_polls_2017", "askreddit_comments_listing_2016"]
)
def test_recorded_answers(follow, recording):
    recorded = json.loads((SHARED / "reddit/formats/reddit_api_responses" / recording / "00.json").read_bytes())
    comments = [child["data"] for child in recorded["data"]["children"]]
    follow.reddit.listed, name = comments[::-1], comments[0]["subreddit"]
    follow.reddit.status[name.lower()] = 200
    follow.now = max(comment["created_utc"] for comment in comments)
    assert follow.start(name).run().has_exactly(comments)
    assert all(comment.title and comment.thread for comment in follow.comments)
