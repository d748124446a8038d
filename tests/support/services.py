"""Real services on loopback."""

import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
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
def running(command, log, **options):
    with log.open("a") as out, subprocess.Popen(list(map(str, command)), stdout=out, stderr=out, **options) as process:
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


def grafana_packages():
    """A folder in which Node finds Grafana's published types and its data library."""
    manifest = ROOT / "tests/dashboards/grafana/package.json"
    folder = ROOT / ".venv" / f"grafana-{hashlib.sha256(manifest.read_bytes()).hexdigest()[:8]}"
    if not (folder / "fetched").exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(manifest, folder)
        subprocess.run(
            [program("npm"), "install", "--ignore-scripts", "--no-audit", "--silent"], cwd=folder, check=True
        )
        (folder / "fetched").touch()
    return folder / "node_modules"


class Kafka:
    """A broker with a plain listener at `address`, and one with TLS and SASL at `secure`."""

    def __init__(self, folder):
        self.folder, self.certificate, self._process = folder, folder / "certificate.pem", ExitStack()
        self._java = [program("java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java += ["-cp", f"{kafka_jars()}/*"]
        self.address, self.secure, controller = (f"127.0.0.1:{free_port()}" for _ in range(3))
        key = folder / "key.pem"
        subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", self.certificate]
        subprocess.run([program("openssl"), *request, *subject], check=True, capture_output=True)
        key.write_text(key.read_text() + self.certificate.read_text())
        login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_monitor="s3cret";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"PLAINTEXT://{self.address},SASL_SSL://{self.secure},CONTROLLER://{controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": key,
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
        }
        self._config = folder / "server.properties"
        self._config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        storage = ["kafka.tools.StorageTool", "format", "-t", "dmFsdWVzY29wZS10ZXN0cw", "-c", self._config]
        subprocess.run([*self._java, *storage], check=True, capture_output=True)

    def __enter__(self):
        log = self.folder / "kafka.log"
        log.write_text("")
        self._process.enter_context(running([*self._java, "kafka.Kafka", self._config], log))
        until(lambda: "Kafka Server started" in log.read_text())
        return self

    def __exit__(self, *_):
        self._process.close()

    def restart(self):
        """After kill -9."""
        self._process.close()
        self.__enter__()


def settings_file(path, **settings):
    path.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))
    return path


@contextmanager
def service(folder, *arguments, **options):
    """Yields a long-running command's process and its port, once it is ready."""
    port = free_port()
    command = [*VALUESCOPE, *arguments, "--port", port]
    with running(command, folder / f"{arguments[0]}-{port}.log", **options) as process:
        until(lambda: process.poll() is not None or get(f"http://127.0.0.1:{port}/readyz"))
        assert process.poll() is None
        yield process, port


def worker(folder, broker, prefix, *more):
    return service(folder, "worker", "--broker", broker, "--prefix", prefix, *more)


def deployed(name, folder, replacements):
    """A file of deploy/ with its addresses pointed at this test's."""
    text = (ROOT / "deploy" / name).read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    (folder / name).write_text(text)
    return folder / name


@contextmanager
def prometheus(folder, ports, alertmanager=None, retention=True):
    """Yields a function from a query to its result. Its data is in `folder`/tsdb, and kept as compose.yml says."""
    static = f"static_configs: [{{targets: {[f'127.0.0.1:{port}' for port in ports]}}}]"
    changes = {
        "dns_sd_configs: [{names: [worker], type: A, port: 9464}]": static,
        "dns_sd_configs: [{names: [ingest], type: A, port: 9465}]": "static_configs: []",
        "[alertmanager:9093]": str([alertmanager] if alertmanager else []),
        "30s": "2s\n  evaluation_interval: 2s",
    }
    config = deployed("prometheus.yml", folder, changes)
    deployed("rules.yml", folder, {"for: 5m": "for: 25s"})
    address = f"127.0.0.1:{free_port()}"
    flags = f"--config.file={config}", f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={address}"
    kept = re.findall(r"--storage.tsdb.retention\S+", (ROOT / "deploy/compose.yml").read_text()) if retention else []

    def query(text, endpoint="query", **more):
        asked = urlencode({"query" if endpoint.startswith("query") else "match[]": text, **more})
        data = json.loads(get(f"http://{address}/api/v1/{endpoint}?{asked}"))["data"]
        return data["result"] if endpoint.startswith("query") else data

    with running([program("prometheus"), *flags, *kept], folder / "prometheus.log"):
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
