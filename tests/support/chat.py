"""OpenAI-compatible servers on loopback: a scripted one, and a real one with a small instruction model."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import gguf_file, services
from valuescope.files import replacing

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass
class Raw:
    status: int
    body: str = ""
    headers: dict = field(default_factory=dict)


def completion(text, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return Raw(200, json.dumps({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 2}}))


def comments_in(prompt):
    return re.findall(r"<comment>(.*?)</comment>", prompt, re.DOTALL)


@contextmanager
def scripted(script):
    """Yields a URL and the requests that it has had. `script` turns a prompt into text, a `Raw`, or None to hang up."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(body | {"authorization": self.headers["Authorization"]})
            reply = script(body["messages"][0]["content"]) if self.path == "/v1/chat/completions" else Raw(404)
            if reply is None:
                return
            reply = completion(reply) if isinstance(reply, str) else reply
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body.encode())

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()


@contextmanager
def real(folder):
    """Yields the URL of llama.cpp's server. `SMALL_MODEL` is downloaded and converted the first time."""
    program, port = services.program("llama-server"), services.free_port()
    model = services.ROOT / ".venv" / f"{Path(SMALL_MODEL).name}.gguf"
    if not model.exists():
        with replacing(model) as draft:
            gguf_file.convert(SMALL_MODEL, draft)
    command = [program, "--model", model, "--host", "127.0.0.1", "--port", port, "--ctx-size", 1024, "--threads", 1]
    with services.running(command, folder / "llama.log") as process:
        services.until(lambda: process.poll() is not None or services.get(f"http://127.0.0.1:{port}/health"))
        assert process.poll() is None
        yield f"http://127.0.0.1:{port}/v1"
