"""Any OpenAI-compatible chat server: many requests at once, retried, and none paid for twice."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

import aiohttp
import msgspec

from valuescope.errors import ValuescopeError
from valuescope.offline.language.cache import Cache, key_of

log = logging.getLogger(__name__)
KEY = "VALUESCOPE_LLM_KEY"
ATTEMPTS = 6
FIRST_WAIT, LONGEST_WAIT = 1.0, 120.0  # seconds
FAILURES_IN_A_ROW = 16  # at which the server, and not the request, is at fault
MAX_CONCURRENCY = 1000
MAX_BYTES = 1_000_000
CHARACTERS_PER_TOKEN, TEMPLATE_TOKENS = 4, 20
_BUSY = {408, 409, 429}
_BAD_REQUEST = {400, 413, 422}


@dataclass(frozen=True)
class Server:
    url: str
    model: str
    key: str = field(default="", repr=False)
    concurrency: int = 16
    timeout: float = 120
    request: dict[str, Any] = field(default_factory=dict)  # laid over every request; None drops a field
    constrain: bool = False  # hold answers to a question's choices

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s@?#]*)?", self.url):
            raise ValuescopeError(f"--server must be an http or https address with no login or query; use {KEY}")
        if self.concurrency > MAX_CONCURRENCY:
            raise ValuescopeError(f"--concurrency may be at most {MAX_CONCURRENCY:,}")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise ValuescopeError(f"{KEY} may hold only ASCII letters, digits and punctuation")


@dataclass(frozen=True)
class Question:
    prompt: str
    max_tokens: int
    choices: str = ""  # the characters that would be an answer, if only some would


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    declined: bool = False  # the server says so; a refusal in the model's own words is for the reader to find
    cut: bool = False


@dataclass
class Usage:
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Tokens(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Tokens | None = None


class _Failed(Exception):
    """This request got no answer."""


class _Busy(_Failed):
    """It may get one later."""


class Client:
    def __init__(self, server: Server, cache: Cache) -> None:
        self.server, self.cache, self.spent = server, cache, Usage()
        self._resume_at = 0.0  # a Retry-After holds back every request
        self._cause = ""  # of the last failure

    def known(self, question: Question) -> Answer | None:
        stored = self.cache.get(key_of(self._body(question)))
        return None if stored is None else msgspec.json.decode(stored, type=Answer)

    def estimate(self, questions: Iterable[Question]) -> Usage:
        """What the unanswered ones will take, if every answer runs to its limit."""
        usage = Usage()
        for question in questions:
            if self.known(question) is None:
                body = self._body(question)
                limit = body.get("max_completion_tokens", body.get("max_tokens"))
                usage.requests += 1
                usage.input_tokens += len(question.prompt) // CHARACTERS_PER_TOKEN + TEMPLATE_TOKENS
                usage.output_tokens += limit if isinstance(limit, int) else question.max_tokens
        return usage

    def ask(self, questions: Iterable[Question], progress: Callable[[int], object] = int) -> list[Answer | None]:
        """In order, with None where a request failed. A later run asks those again."""
        answers: dict[int, Answer | None] = {}
        try:
            asyncio.run(self._ask_all(enumerate(questions), answers, progress))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        if failed := sum(answer is None for answer in answers.values()):
            if failed == len(answers):
                raise self._gave_up()
            log.warning("%s requests failed, and will be sent again by another run. The last: %s", failed, self._cause)
        return [answers[number] for number in range(len(answers))]

    async def _ask_all(
        self, questions: Iterator[tuple[int, Question]], answers: dict, progress: Callable[[int], object]
    ) -> None:
        async def work(session: aiohttp.ClientSession) -> None:
            for number, question in questions:
                if (answer := self.known(question)) is None:
                    await self._fetch(session, self._body(question))
                    answer = self.known(question)
                    progress(1)
                answers[number] = answer
                if all(answers.get(number - back, True) is None for back in range(FAILURES_IN_A_ROW)):
                    raise self._gave_up()

        async with (
            aiohttp.ClientSession(
                headers={"Authorization": f"Bearer {self.server.key}"} if self.server.key else None,
                timeout=aiohttp.ClientTimeout(total=self.server.timeout),
                connector=aiohttp.TCPConnector(limit=0),
            ) as session,
            asyncio.TaskGroup() as tasks,
        ):
            for _ in range(self.server.concurrency):
                tasks.create_task(work(session))

    async def _fetch(self, session: aiohttp.ClientSession, body: dict[str, Any]) -> None:
        for attempt in range(ATTEMPTS):
            backoff = attempt and FIRST_WAIT * 2 ** (attempt - 1) * random.uniform(0.5, 1.5)
            await asyncio.sleep(max(backoff, self._resume_at - time.monotonic()))
            try:
                self.cache.put(key_of(body), await self._post(session, body))
                return
            except _Failed as failure:
                self._cause = str(failure)
                if not isinstance(failure, _Busy):
                    return

    async def _post(self, session: aiohttp.ClientSession, body: dict[str, Any]) -> Answer:
        url = self.server.url.rstrip("/") + "/chat/completions"
        try:
            async with session.post(url, json=body, allow_redirects=False) as response:
                content = bytearray()
                async for part in response.content.iter_any():
                    content += part
                    if len(content) > MAX_BYTES:
                        raise _Failed(f"its answer is larger than {MAX_BYTES:,} bytes")
        except TimeoutError:
            raise _Busy(f"no answer in {self.server.timeout:g} s; raise --timeout or lower --concurrency") from None
        except aiohttp.InvalidURL:
            raise ValuescopeError(f"--server {self.server.url} is not a valid address") from None
        except aiohttp.ClientConnectorError as error:
            raise (_Busy if self.spent.requests else ValuescopeError)(self._quoted(str(error))) from None
        except aiohttp.ClientError as error:
            raise _Busy(f"the connection broke ({type(error).__name__})") from None
        if response.status != 200:
            raise self._refusal(response, content.decode(errors="replace"))
        return self._read(content)

    def _refusal(self, response: aiohttp.ClientResponse, text: str) -> Exception:
        status = response.status
        if status in (401, 403):  # whose text often quotes part of the key
            return ValuescopeError(f"{self.server.url} answers {status}: check the key in {KEY}")
        cause = f"status {status}, {self._quoted(text)}"
        if status in _BUSY or status >= 500:
            if (wait := response.headers.get("Retry-After", "")).isdecimal():
                self._resume_at = max(self._resume_at, time.monotonic() + min(float(wait), LONGEST_WAIT))
            return _Busy(cause)
        if status in _BAD_REQUEST:
            return _Failed(cause)
        return ValuescopeError(f"check --server, which usually ends in /v1, and --model: {cause}")

    def _read(self, content: bytearray) -> Answer:
        try:
            completion = msgspec.json.decode(content, type=_Completion)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise _Failed(f"its answer is not a chat completion: {self._quoted(str(error))}") from None
        tokens, choice = completion.usage or _Tokens(), completion.choices[0]
        self.spent.requests += 1
        self.spent.input_tokens += tokens.prompt_tokens or 0
        self.spent.output_tokens += tokens.completion_tokens or 0
        declined = bool(choice.message.refusal) or choice.finish_reason == "content_filter"
        return Answer(choice.message.content or "", declined, choice.finish_reason == "length")

    def _body(self, question: Question) -> dict[str, Any]:
        body: dict[str, Any] = {"max_tokens": question.max_tokens, "temperature": 0}
        if self.server.constrain and question.choices:
            fields = {"answer": {"type": "string", "enum": list(question.choices)}}
            schema = {"type": "object", "properties": fields, "required": ["answer"], "additionalProperties": False}
            form = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        body |= self.server.request
        body |= {"model": self.server.model, "messages": [{"role": "user", "content": question.prompt}]}
        return {name: value for name, value in body.items() if value is not None}

    def _quoted(self, text: str) -> str:
        hidden = text.replace(self.server.key, "[key]") if self.server.key else text
        return repr(" ".join(hidden.split())[:300])[1:-1]

    def _gave_up(self) -> ValuescopeError:
        return ValuescopeError(f"{self.server.url} is failing: {self._cause}. Run again to resume; no answer is lost")
