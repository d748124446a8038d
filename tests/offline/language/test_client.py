import threading
import time

import pytest

from tests.support.chat import Raw, completion, scripted
from valuescope.errors import ValuescopeError
from valuescope.offline.language.client import ATTEMPTS, FAILURES_IN_A_ROW, MAX_BYTES, Answer, Client, Question, Server


def questions(*prompts):
    return [Question(str(prompt), 8) for prompt in prompts]


def test_requests_run_together_and_answers_keep_their_order(cache):
    together = threading.Barrier(4, timeout=30)
    with scripted(lambda prompt: (together.wait(), prompt)[1]) as (url, requests):
        client = Client(Server(url, "m", concurrency=4), cache)
        assert [answer.text for answer in client.ask(questions(*range(8)))] == list("01234567")
    assert len(requests) == 8
    assert (client.spent.requests, client.spent.input_tokens, client.spent.output_tokens) == (8, 800, 16)


def test_only_the_same_request_to_the_same_model_comes_from_the_cache(cache):
    with scripted(str.upper) as (url, requests):
        for model, fields, sent in [("m", {}, 1), ("m", {}, 1), ("other", {}, 2), ("m", {"temperature": None}, 3)]:
            client = Client(Server(url, model, request=fields), cache)
            assert client.estimate(questions("a")).requests == sent - len(requests)
            assert client.ask(questions("a")) == [Answer("A")]
            assert len(requests) == sent
    assert requests[0]["temperature"] == 0
    assert "temperature" not in requests[2]


def test_a_429_holds_back_the_retry_for_as_long_as_it_asks(cache):
    times = []

    def script(_):
        times.append(time.monotonic())
        return Raw(429, "slow down", {"Retry-After": "1"}) if len(times) == 1 else "fine"

    with scripted(script) as (url, _):
        assert Client(Server(url, "m"), cache).ask(questions("a")) == [Answer("fine")]
    assert times[1] - times[0] >= 0.99


def test_errors_hang_ups_and_time_outs_are_retried(cache):
    steps = iter([lambda: Raw(503), lambda: None, lambda: time.sleep(3)])
    with scripted(lambda _: next(steps, lambda: "fine")()) as (url, requests):
        assert Client(Server(url, "m", timeout=1), cache).ask(questions("a")) == [Answer("fine")]
    assert len(requests) >= 4


@pytest.mark.parametrize(
    ("reply", "tries", "cause"),
    [
        (Raw(500, "broken"), ATTEMPTS, "status 500, broken"),
        (Raw(400, "too many tokens"), 1, "status 400, too many tokens"),
        (Raw(200, "<html>"), 1, "not a chat completion"),
        (Raw(200, '{"choices": []}'), 1, "not a chat completion"),
        (Raw(200, '{"x": ' + "[" * 200_000), 1, "not a chat completion"),
        (Raw(200, " " * (MAX_BYTES + 1)), 1, "larger than"),
    ],
)
def test_one_failing_request_stops_no_other_and_is_asked_again_later(reply, tries, cause, cache, caplog):
    with scripted(lambda prompt: reply if prompt == "bad" else "fine") as (url, requests):
        client = Client(Server(url, "m"), cache)
        assert client.ask(questions("bad", "good")) == [None, Answer("fine")]
    assert len(requests) == tries + 1
    assert cause in caplog.text
    assert client.estimate(questions("bad", "good")).requests == 1


def test_many_requests_that_always_fail_do_not_stop_a_second_run(cache):
    with scripted(lambda prompt: Raw(400) if int(prompt) % 2 else "fine") as (url, _):
        first, second = (Client(Server(url, "m"), cache).ask(questions(*range(60))) for _ in range(2))
    assert first == second == [Answer("fine"), None] * 30


def test_a_server_that_keeps_failing_ends_the_run(cache):
    with scripted(lambda _: Raw(400, "no")) as (url, requests), pytest.raises(ValuescopeError, match="is failing"):
        Client(Server(url, "m", concurrency=1), cache).ask(questions(*range(1000)))
    assert len(requests) == FAILURES_IN_A_ROW


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "check the key"), (404, "check --server"), (307, "check --server"), (400, "failing")]
)
def test_the_key_goes_to_the_server_and_into_no_message(status, cause, cache):
    reply = Raw(status, "bad key sk-s3cret \x1b[2J", {"Location": "/v1/chat/completions"})
    with scripted(lambda _: reply) as (url, requests), pytest.raises(ValuescopeError, match=cause) as raised:
        server = Server(url, "m", "sk-s3cret")
        Client(server, cache).ask(questions("a"))
    assert [request["authorization"] for request in requests] == ["Bearer sk-s3cret"]
    assert "s3cret" not in f"{raised.value}{server!r}"
    assert str(raised.value).isprintable()


def test_a_server_that_has_stopped_is_named_at_once(cache):
    with scripted(str) as (url, _):
        pass
    with pytest.raises(ValuescopeError, match=r"Cannot connect to host 127\.0\.0\.1"):
        Client(Server(url, "m"), cache).ask(questions("a"))


@pytest.mark.parametrize(
    ("url", "key"), [("http://me:s3cret@x/v1", ""), ("http://x/v1?key=s3cret", ""), ("x", ""), ("http://x", "s3cret\n")]
)
def test_a_wrong_address_or_key_is_refused_unquoted(url, key):
    with pytest.raises(ValuescopeError) as raised:
        Server(url, "m", key)
    assert "s3cret" not in str(raised.value)


def test_what_the_server_says_of_an_answer_is_kept(cache):
    replies = [completion(None, refusal="no"), completion("", "content_filter"), completion("half", "length")]
    with scripted(lambda prompt: replies[int(prompt)]) as (url, _):
        given = Client(Server(url, "m"), cache).ask(questions(0, 1, 2))
    assert given == [Answer("", declined=True), Answer("", declined=True), Answer("half", cut=True)]
