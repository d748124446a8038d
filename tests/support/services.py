"""Real services on loopback."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
VALUESCOPE = [sys.executable, "-m", "valuescope"]


def program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    (pytest.fail if os.environ.get("VALUESCOPE_REQUIRE_SERVICES") else pytest.skip)(f"{names[0]} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(probe, seconds=90):
    """The first true value of `probe`, which may fail to connect meanwhile."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := probe():
                return value
        time.sleep(0.25)
    pytest.fail(f"still waiting after {seconds} s")


def get(url):
    with urlopen(url, timeout=30) as response:
        return response.read().decode()


def scrape(port):
    families = text_string_to_metric_families(get(f"http://127.0.0.1:{port}/metrics"))
    return {(s.name, frozenset(s.labels.items())): s.value for family in families for s in family.samples}


def total(samples, name, **labels):
    return sum(value for (found, held), value in samples.items() if found == name and held >= labels.items())


@contextmanager
def running(command, log):
    with log.open("a") as out, subprocess.Popen(list(map(str, command)), stdout=out, stderr=out) as process:
        try:
            yield process
        except BaseException:
            print(f"--- {log.name}\n{log.read_text()[-4000:]}")
            raise
        finally:
            process.kill()


def kafka_jars():
    pom = Path(__file__).with_name("pom.xml")
    folder = ROOT / ".venv" / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not (folder / "fetched").exists():
        fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        subprocess.run([program("mvn"), "-q", "-B", "-f", pom, *fetch], check=True)
        (folder / "fetched").touch()
    return folder


@contextmanager
def kafka(folder):
    java = [program("java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{kafka_jars()}/*"]
    port, controller = free_port(), free_port()
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@127.0.0.1:{controller}",
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
        "controller.listener.names": "CONTROLLER",
        "log.dirs": folder / "data",
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
    }
    config = folder / "server.properties"
    config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    storage = ["kafka.tools.StorageTool", "format", "-t", "dmFsdWVzY29wZS10ZXN0cw", "-c", config]
    subprocess.run([*java, *storage], check=True, capture_output=True)
    with running([*java, "kafka.Kafka", config], folder / "kafka.log"):
        until(lambda: "Kafka Server started" in (folder / "kafka.log").read_text())
        yield f"127.0.0.1:{port}"


@contextmanager
def worker(folder, broker, prefix, *more):
    """Yields the process and the port of its metrics."""
    port = free_port()
    command = [*VALUESCOPE, "worker", "--broker", broker, "--prefix", prefix, "--port", port, *more]
    with running(command, folder / f"worker-{port}.log") as process:
        until(lambda: "Scoring partitions" in (folder / f"worker-{port}.log").read_text())
        yield process, port


def deployed(name, folder, replacements):
    """A file of deploy/ with its addresses pointed at this test's."""
    text = (ROOT / "deploy" / name).read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    (folder / name).write_text(text)
    return folder / name


@contextmanager
def prometheus(folder, ports, alertmanager=None):
    """Yields a function from a query to its result."""
    targets = {"[127.0.0.1:9464]": str([f"127.0.0.1:{port}" for port in ports])}
    targets["[127.0.0.1:9093]"] = str([alertmanager] if alertmanager else [])
    config = deployed("prometheus.yml", folder, targets | {"30s": "2s\n  evaluation_interval: 2s"})
    deployed("rules.yml", folder, {"for: 5m": "for: 4s"})
    address = f"127.0.0.1:{free_port()}"
    flags = f"--config.file={config}", f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={address}"

    def query(text):
        return json.loads(get(f"http://{address}/api/v1/query?{urlencode({'query': text})}"))["data"]["result"]

    with running([program("prometheus"), *flags], folder / "prometheus.log"):
        yield query


@contextmanager
def alertmanager(folder, inbox):
    """Yields its address. Every receiver posts to `inbox`."""
    quick = {"group_wait: 10s": "group_wait: 1s", "group_interval: 1m": "group_interval: 1s"}
    config = deployed("alertmanager.yml", folder, {"https://example.invalid": f"http://{inbox}"} | quick)
    address = f"127.0.0.1:{free_port()}"
    flags = f"--config.file={config}", f"--storage.path={folder}/alerts", f"--web.listen-address={address}"
    command = [program("prometheus-alertmanager", "alertmanager"), *flags, "--cluster.listen-address="]
    with running(command, folder / "alertmanager.log"):
        until(lambda: get(f"http://{address}/-/ready"))
        yield address


@contextmanager
def inbox(refuse_first=0):
    """Yields an address, and by path the JSON that has been posted to it."""
    posts, refusals = defaultdict(list), iter(range(refuse_first))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if accepted := next(refusals, None) is None:
                posts[self.path.strip("/")].append(body)
            self.send_response(200 if accepted else 503)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"ok")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", posts
        finally:
            server.shutdown()


def valuescope(*arguments):
    subprocess.run([*VALUESCOPE, *map(str, arguments)], check=True, capture_output=True)
