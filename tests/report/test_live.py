import json
import time
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

from tests.support import services
from tests.support.data import START
from valuescope.config import Config
from valuescope.events import DAY, Clock
from valuescope.schema import Comment, Events, Reading
from valuescope.stream import board, site
from valuescope.stream.kafka.topics import home
from valuescope.stream.service import Service

RUDE = "Only an idiot would say that. <img src=x onerror=alert(1)>"


class Live:
    """A Service on a free port, fed as `watch` feeds it."""

    def __init__(self, scorer, lanes=1):
        self.port, self.offset = services.free_port(), 0
        self.service = Service(scorer, Config(port=self.port, public_url="https://norms.example/"), lanes)
        self.board, self.origin = self.service.board, f"http://127.0.0.1:{self.port}"
        self.board.restore(0, None)

    def send(self, sent_at=None, **fields):
        self.offset += 1
        scored = self.service.score(Events(1, **fields), 0, self.offset, sent_at or time.time())
        self.board.apply(0, scored)

    def ask(self, method, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    def draft(self, text, **headers):
        return self.ask("POST", "/draft", json.dumps({"text": text}), **{"Origin": self.origin} | headers)

    def quotes(self):
        return "idiot" in str(self.board.detail("kites"))


@pytest.fixture
def live(scorer):
    live = Live(scorer)
    with live.service.serving(lambda: None, lambda: None):
        yield live


def rude(community="Kites"):
    return [Comment("rude", community, START, text=RUDE)]


def test_the_live_page_has_trends_that_survive_a_restart_and_drops_a_deleted_comment(page, live):
    page.clock.install()
    page.goto(live.origin)
    expect(page.locator("#banner")).to_have_text("No comment has arrived yet.")
    live.send(comments=rude())
    page.clock.run_for(10_000)
    expect(page.locator("#examples")).to_contain_text(RUDE)
    comments = [Comment(f"c{i}", "Kites", START + i * 2400, votes=i % 9, text="It flew.") for i in range(108)]
    page.fill("#draft-text", "half a thought")
    live.send(comments=comments, readings=[Reading("rude", "Kites", START, gone="deleted")])
    live.send(clocks=[Clock("Kites", START + 3 * DAY)])
    state = live.board.state(0)
    assert not live.quotes() and b"It flew" not in state
    assert "It flew" in services.get(live.origin)
    page.clock.run_for(10_000)
    expect(page.locator("#trends canvas")).to_have_count(6)
    expect(page.locator("#examples")).not_to_contain_text("idiot")
    expect(page.locator("#draft-text")).to_be_focused()
    expect(page.locator("#draft-text")).to_have_value("half a thought")
    timeline = live.board.detail("kites")["timeline"]
    live.board.release(0)
    live.board.restore(0, state)
    assert live.board.detail("kites")["timeline"] == timeline
    assert live.board.detail("kites")["examples"] == []


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    "gone",
    [
        {"readings": [Reading("rude", "kites", START, gone="removed")]},
        {"comments": [Comment("rude", "kites", START, skip="deleted")]},
    ],
)
def test_a_deletion_erases_the_text_in_whichever_order_it_comes(scorer, gone, first):
    live = Live(scorer)
    for fields in [gone, {"comments": rude()}][:: 1 if first else -1]:
        live.send(**fields)
    assert not live.quotes()


def test_text_goes_a_day_after_it_was_sent(live, monkeypatch):
    live.send(time.time() - DAY, comments=rude())
    assert not live.quotes()
    monkeypatch.setattr(board, "TEXT_KEPT", 1)
    live.send(comments=rude())
    assert live.quotes()
    monkeypatch.setattr(board, "SWEEP_EVERY", 0)
    services.until(lambda: not live.quotes())


def test_a_worker_keeps_no_text_of_a_community_whose_deletions_go_elsewhere(scorer):
    live = Live(scorer, lanes=2)
    name = next(name for name in "abcdefgh" if home(name, 2) == 1)
    live.service.score(Events(1, rude(name)), 0, 0, time.time())
    live.board.restore(1, None)
    live.board.apply(1, live.service.score(Events(1, [Comment("c", name, START, skip="empty")]), 0, 1, time.time()))
    assert live.board.detail(name)["examples"] == []


def test_a_draft_is_scored_and_leaves_no_trace(live, caplog, capfd):
    caplog.set_level("DEBUG")
    status, body = live.draft(RUDE)
    assert status == 200 and json.loads(body)["normness"][0] < 0.2
    assert live.draft(RUDE, Origin="https://norms.example", Host="norms.example")[0] == 200
    assert "idiot" not in caplog.text + str(capfd.readouterr()) + live.ask("GET", "/metrics")[1]
    assert json.loads(live.ask("GET", "/data.json")[1])["communities"] == []


def test_requests_past_a_limit_or_from_another_site_are_refused(live):
    own = {"Origin": live.origin}
    assert [live.draft("hello", Origin=origin)[0] for origin in ("http://other.example", "null", "")] == [403] * 3
    assert [live.draft(text)[0] for text in (" ", "x" * (site.LONGEST_DRAFT + 1), 3, "\ud800")] == [400] * 4
    assert live.ask("POST", "/draft", "[" * 60_000, **own)[0] == 400
    assert [live.ask("POST", "/draft", Content_Length=size, **own)[0] for size in ("70000", "-1")] == [413, 411]
    assert [live.ask("GET", path)[0] for path in ("/draft?text=x", "/community.json?name=x", "/x")] == [405, 404, 404]
    assert [live.ask("GET", path, Host="other.example")[0] for path in ("/", "/metrics")] == [403, 200]
    assert [live.draft("hello")[0] for _ in range(site.DRAFTS_A_MINUTE + 1)] == [200] * site.DRAFTS_A_MINUTE + [429]
