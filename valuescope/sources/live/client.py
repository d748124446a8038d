"""Reddit's API through praw, which signs in and follows the rate-limit headers. Answers stay plain JSON, because
praw's objects make hidden requests."""

import time
from collections.abc import Sequence
from typing import Any

import praw
import prawcore
from prawcore import exceptions

from valuescope.config import Config
from valuescope.errors import ValuescopeError

PAGE = 100
_CLOSED: dict[type, str] = {
    exceptions.Forbidden: "is private or quarantined",
    exceptions.NotFound: "is banned or does not exist",
    exceptions.Redirect: "does not exist; check its spelling",
    exceptions.UnavailableForLegalReasons: "is withheld for legal reasons",
}


class Closed(Exception):
    """Finishes a sentence that starts with a subreddit's name."""


class Busy(Exception):
    """Reddit did not answer this time."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Client:
    def __init__(self, config: Config) -> None:
        for name in ("reddit_client_id", "reddit_client_secret", "reddit_user_agent"):
            if not getattr(config, name):
                raise ValuescopeError(f"reading Reddit needs {name} in the config file, or VALUESCOPE_{name.upper()}")
        urls: dict[str, Any] = (
            dict.fromkeys(["oauth_url", "reddit_url"], config.reddit_url) if config.reddit_url else {}
        )
        self._reddit = praw.Reddit(
            client_id=config.reddit_client_id,
            client_secret=config.reddit_client_secret,
            user_agent=config.reddit_user_agent,
            check_for_updates=False,
            check_for_async=False,
            **urls,
        )
        self._spacing, self._next = 60 / config.reddit_requests_per_minute, 0.0

    def comments(self, subreddits: Sequence[str], after: str | None) -> tuple[list[dict], str | None]:
        """A page of the newest comments, and the cursor to the next."""
        return self._listing(f"/r/{'+'.join(subreddits)}/comments/", limit=PAGE, **({"after": after} if after else {}))

    def things(self, names: Sequence[str]) -> list[dict]:
        """Posts or comments by full name. Reddit leaves out those that it does not know."""
        pages = (",".join(names[at : at + PAGE]) for at in range(0, len(names), PAGE))
        try:
            return [thing for page in pages for thing in self._listing("/api/info/", id=page)[0]]
        except Closed as error:
            raise Busy("/api/info was refused") from error

    def _listing(self, path: str, **parameters: str | int) -> tuple[list[dict], str | None]:
        time.sleep(max(self._next - time.monotonic(), 0))
        self._next = time.monotonic() + self._spacing
        try:
            listing = self._reddit.request(method="GET", path=path, params=parameters)["data"]
            return [child["data"] for child in listing["children"]], listing["after"]
        except exceptions.TooManyRequests as error:
            wait = error.retry_after or ""
            raise Busy("429, too many requests", float(wait) if wait.isdecimal() else 0) from None
        except (exceptions.OAuthException, exceptions.ResponseException) as error:
            if type(error) in _CLOSED:
                raise Closed(_CLOSED[type(error)]) from None
            if isinstance(error, exceptions.OAuthException) or error.response.status_code == 401:
                raise ValuescopeError("Reddit refused reddit_client_id and reddit_client_secret") from None
            raise Busy(f"status {error.response.status_code}") from None
        except (prawcore.PrawcoreException, KeyError, TypeError, ValueError) as error:
            raise Busy(type(getattr(error, "original_exception", error)).__name__) from None
