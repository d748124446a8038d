"""Every interface beside its peers, in one run.

    python -m benchmarks.speed FILE... [--device cuda] [--scored PARQUET...] [--only GROUP...]

Our commands are timed as whole processes, start-up included. The peers get an even sample of the same comments.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

import valuescope
from benchmarks import peers
from valuescope.sources.dump import Dump

COMMAND = [sys.executable, "-m", "valuescope"]
GROUPS = ("replay", "scored", "start", "kafka", "api", "peers")  # those that load torch come last
Rows = Iterator[tuple[str, str]]


def timed(*arguments: object) -> tuple[float, float, float]:
    """Seconds of the clock and of the CPU, and peak megabytes."""
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen([*map(str, arguments)], stdout=log, stderr=log).pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


class Benchmark:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder, self.on = args, folder, ("--device", args.device)
        self.count = self.rate = self.cpu = 0.0  # of `replay`

    @cached_property
    def texts(self) -> list[str]:
        texts = [text for batch in Dump(self.args.files).in_input_order(10_000) for text in batch["text"].drop_nulls()]
        return texts[:: max(1, len(texts) // (100_000 if self.args.device == "cuda" else 4000))]

    def _replay(self, files: list[Path], *more: str) -> tuple[int, float, float, float]:
        times = timed(*COMMAND, "replay", *files, "--out", self.folder / "report", *more)
        return json.loads((self.folder / "report/summary.json").read_text())["comments_scored"], *times

    def replay(self) -> Rows:
        self.count, seconds, self.cpu, megabytes = self._replay(self.args.files, *self.on)
        self.rate = self.count / seconds
        yield f"replay of {self.count:,} comments", f"{self.rate:,.0f}/s in {seconds:.1f} s, {megabytes:.0f} MB"

    def scored(self) -> Rows:
        if not (files := self.args.scored):
            files = [self.folder / "scores.parquet"]
            yield "score", f"{timed(*COMMAND, 'score', *self.args.files, '-o', *files, *self.on)[0]:.1f} s"
        count, seconds, _, megabytes = self._replay(files)
        yield f"replay of {count:,} scored comments", f"{count / seconds:,.0f}/s in {seconds:.1f} s, {megabytes:.0f} MB"
        commands = {
            "backfill": ["backfill", self.folder / "report"],
            "backtest, one shuffle": ["backtest", *files, "--shuffles", 1, "--plantings", 1],
            **{f"study {name}": ["study", name, *files, "-o", self.folder] for name in ("curves", "change")},
        }
        for name, arguments in commands.items():
            yield name, f"{timed(*COMMAND, *arguments)[0]:.1f} s"

    def start(self) -> Rows:
        from tests.support import services

        first = [sys.executable, "-c", f"import valuescope; valuescope.score('Hello', device='{self.args.device}')"]
        for name, command in (("--help", [*COMMAND, "--help"]), ("the first score", first)):
            yield name, f"{np.median([timed(*command)[0] for _ in range(5)]):.2f} s"
        port, started = services.free_port(), time.perf_counter()
        with subprocess.Popen([*COMMAND, "demo", "--port", str(port), *self.on], stdout=subprocess.PIPE) as demo:
            assert demo.stdout and any(b"All played" in line for line in demo.stdout)
            demo.terminate()
        yield "demo, played to its end", f"{time.perf_counter() - started:.1f} s"

    def kafka(self) -> Rows:
        """In CPU time, which sets the broker's share of the cores aside."""
        from tests.support import services
        from tests.support.services import scrape, total

        with services.Kafka(self.folder) as kafka:
            sending = timed(*COMMAND, "ingest", *self.args.files, "--broker", kafka.address, "--prefix", "bench")[1]
            with services.worker(self.folder, kafka.address, "bench", *self.on) as (_, port):
                while total(found := scrape(port), "valuescope_comments_total", outcome="scored") < self.count:
                    time.sleep(3)
        cpu = sending + total(found, "process_cpu_seconds_total")
        yield "ingest and one worker", f"{self.cpu / cpu:.0%} of replay's comments for each second of CPU"

    def api(self) -> Rows:
        def score(texts: list[str]) -> object:
            return valuescope.score(texts, device=self.args.device)

        yield f"valuescope.score, {len(self.texts):,} texts", f"{peers.rate(score, self.texts):,.0f}/s"
        for size in (1, 32):
            times = []
            for start in range(0, min(1000 * size, len(self.texts) - size), size):
                started = time.perf_counter()
                score(self.texts[start : start + size])
                times.append(1000 * (time.perf_counter() - started))
            median, high = np.quantile(times, [0.5, 0.99])
            yield f"valuescope.score, {size} at a time", f"median {median:.1f} ms, p99 {high:.1f} ms"

    def peers(self) -> Rows:
        rates = {"sentence-transformers": peers.sentence_transformers(self.texts, self.args.device, self.args.peer)}
        if self.args.device == "cpu":
            rates["plain int8 ONNX Runtime"] = peers.plain_int8(self.texts)
            rates["Detoxify's model"] = peers.detoxify(self.texts[::16], "cpu")
        for name, rate in rates.items():
            yield name, f"{rate:,.0f}/s; replay is {self.rate / rate:.2f} times that"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--scored", type=Path, nargs="+", help="for the `scored` group, in place of scoring the files")
    parser.add_argument("--peer", default="sentence-transformers/all-MiniLM-L6-v2", help="its name or folder")
    parser.add_argument("--only", choices=GROUPS, nargs="+", default=GROUPS)
    args = parser.parse_args()
    wanted = {*args.only, *["replay"] * bool({"kafka", "peers"} & {*args.only})}
    with tempfile.TemporaryDirectory() as name:
        benchmark = Benchmark(args, Path(name))
        for group in sorted(wanted, key=GROUPS.index):
            for what, figure in getattr(benchmark, group)():
                print(f"{what:40}{figure}", flush=True)
