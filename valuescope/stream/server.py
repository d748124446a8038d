"""A small HTTP server for `/metrics` and the page, on a thread of its own."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from valuescope.errors import ValuescopeError

TEXT, METRICS = "text/plain; charset=utf-8", "text/plain; version=0.0.4; charset=utf-8"
HTML = "text/html; charset=utf-8"
Route = tuple[str, Callable[[], bytes]]  # content type, and what makes the body


class Unavailable(Exception):
    """Makes a route answer 503 with its message."""


@contextmanager
def serving(host: str, port: int, routes: Mapping[str, Route]) -> Iterator[str]:
    """Serve `routes` for the length of the block, and yield the address. Port 0 takes a free one."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            route = routes.get(self.path.partition("?")[0])
            if route is None:
                return self.send_error(404)
            try:
                status, body = 200, route[1]()
            except Unavailable as error:
                status, body = 503, f"{error}\n".encode()
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", route[0])
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except (OSError, OverflowError) as error:
        raise ValuescopeError(f"cannot listen on {host}:{port} ({error}); choose another with --port") from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{host}:{server.server_port}"
        finally:
            server.shutdown()
