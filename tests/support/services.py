"""Real services on loopback."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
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


@contextmanager
def prometheus(folder, ports, **more):
    """Yields a function from a query to its result."""
    job = {"job_name": "valuescope", "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}
    config = {"global": {"scrape_interval": "2s", "evaluation_interval": "2s"}, "scrape_configs": [job], **more}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_port()}"
    flags = f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb"
    with running([program("prometheus"), *flags, f"--web.listen-address={address}"], folder / "prometheus.log"):
        yield lambda query: json.loads(get(f"http://{address}/api/v1/query?{urlencode({'query': query})}"))["data"][
            "result"
        ]
