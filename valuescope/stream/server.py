"""A small HTTP server for `/metrics` and the page, on a thread of its own."""

import ipaddress
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from valuescope.errors import ValuescopeError

TEXT, METRICS = "text/plain; charset=utf-8", "text/plain; version=0.0.4; charset=utf-8"
HTML, JSON = "text/html; charset=utf-8", "application/json"
MOST_BODY = 64 * 1024
Route = tuple[str, Callable[[], bytes]]  # content type, and what makes the body


@dataclass(frozen=True)
class Request:
    query: dict[str, str]
    body: bytes


@dataclass(frozen=True)
class Guarded:
    """A route that no other site's page may use."""

    type: str
    answer: Callable[[Request], bytes]
    method: str = "GET"


class Refusal(Exception):
    """Makes a route answer with a status and a line of text."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@contextmanager
def serving(
    host: str, port: int, routes: Mapping[str, Route | Guarded], public_url: str | None = None
) -> Iterator[str]:
    """Serve `routes` for the length of the block, and yield the address. Port 0 takes a free one."""
    public = urlsplit((public_url or "").lower())

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            try:
                status, (kind, body) = 200, self._answer()
            except Refusal as error:
                status, kind, body = error.status, TEXT, f"{error}\n".encode()
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Cache-Control", "no-store")
                self.send_header("X-Content-Type-Options", "nosniff")
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

        def _answer(self) -> tuple[str, bytes]:
            path, _, query = self.path.partition("?")
            if (route := routes.get(path)) is None:
                raise Refusal(404, "There is no such page.")
            if self.command != (method := route.method if isinstance(route, Guarded) else "GET"):
                raise Refusal(405, f"This address takes only {method}.")
            if not isinstance(route, Guarded):
                return route[0], route[1]()
            body = self._body() if method == "POST" else b""
            self._check_site()
            return route.type, route.answer(Request(dict(parse_qsl(query)), body))

        def _check_site(self) -> None:
            """Another site can point its own name at loopback, so there only our names are answered."""
            asked = self.headers.get("Host", "").lower()
            name = asked[1:].partition("]")[0] if asked.startswith("[") else asked.partition(":")[0]
            if local and name not in ("localhost", host.lower(), public.hostname) and not _is_address(name):
                raise Refusal(403, "To reach the page under this name, set public_url.")
            origin = self.headers.get("Origin", "").lower().partition("://")[2]
            if self.command == "POST" and not (origin and origin in (asked, public.netloc)):
                raise Refusal(403, "Only this server's own page may post here.")

        def _body(self) -> bytes:
            length = self.headers.get("Content-Length", "")
            if not (length.isascii() and length.isdigit() and len(length) < 20):
                raise Refusal(411, "The request needs a Content-Length.")
            if int(length) > MOST_BODY:
                raise Refusal(413, f"The request is larger than {MOST_BODY:,} bytes.")
            return self.rfile.read(int(length))

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except (OSError, OverflowError) as error:
        raise ValuescopeError(f"cannot listen on {host}:{port} ({error}); choose another with --port") from error
    local = ipaddress.ip_address(str(server.server_address[0])).is_loopback
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://{host}:{server.server_port}"
        finally:
            server.shutdown()


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return False
