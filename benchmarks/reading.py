"""Reading at scale, in seconds of the clock and of the CPU.

python benchmarks/reading.py subreddit DUMP.zst NAME
    picks one subreddit out of a monthly dump, beside `zstd -dc`
python benchmarks/reading.py monthly WIDE COMMENTS DUMP.zst [--megabytes N]
    makes such a dump, with the fields of the records in WIDE round the comments in COMMENTS; r/place20 is 1% of it
python benchmarks/reading.py scale SCORED.parquet... [--times N]
    replays the scored comments shuffled, and then N shuffled copies of their communities
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from valuescope.sources import opening, scored
from valuescope.sources.dump import Dump, Skipped
from valuescope.sources.selection import Selection

PLACES = 5000


def timed(*command: object) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes


def subreddit(dump: Path, name: str) -> None:
    peer, peer_cpu, _ = timed("zstd", "-dc", "--long=31", dump)
    started, started_cpu = time.perf_counter(), time.process_time()
    found = len(Dump([dump], selection=Selection.of(name)).archive)
    ours, ours_cpu = time.perf_counter() - started, time.process_time() - started_cpu
    print(f"zstd -dc    {peer:6.2f} s  {peer_cpu:6.2f} CPU s")
    print(f"valuescope  {ours:6.2f} s  {ours_cpu:6.2f} CPU s  {found:,} comments")
    print(f"speed       {peer / ours:6.2f}    {peer_cpu / ours_cpu:6.2f}        of zstd's")


def monthly(wide: Path, comments: Path, dump: Path, megabytes: int) -> None:
    with wide.open("rb") as file:
        templates = [json.loads(line) for line in opening.decompressed(file).text()]
    rows = pl.concat(Dump([comments]).in_input_order(10**6)).select("text", "thread", "parent").drop_nulls("text")
    shares = 1 / np.arange(1, PLACES + 1)
    places = np.random.default_rng(0).choice(PLACES, 100_003, p=shares / shares.sum()) * 2
    command = ["zstd", "-qf", "-9", "--long=31", "-o", dump]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as zstd:
        size = 0
        for number, (template, (text, thread, parent), place) in enumerate(
            zip(cycle(templates), cycle(rows.iter_rows()), cycle(places.tolist()))
        ):
            id_, name = np.base_repr(40_000_000_000 + number, 36).lower(), f"place{place}"
            fields = {"id": id_, "name": f"t1_{id_}", "body": text, "created_utc": 1_700_000_000 + number // 80}
            fields |= {"subreddit": name, "subreddit_name_prefixed": f"r/{name}", "author": f"user{number % 99_991}"}
            fields |= {"link_id": f"t3_{thread}", "parent_id": f"t1_{parent}", "permalink": f"/r/{name}/{thread}/{id_}"}
            size += zstd.stdin.write(json.dumps(template | fields, separators=(",", ":")).encode() + b"\n")
            if size > megabytes * 1e6:
                break
    print(f"{number + 1:,} comments, {size / 1e6:,.0f} MB, compressed to {dump.stat().st_size / 1e6:,.0f} MB")


def shuffle(files: list[Path], times: int, out: Path) -> int:
    header = scored.read_header(files[0])
    header.skipped = Skipped()
    rows = pl.concat(pl.read_parquet(file, columns=scored.columns(header.dimensions, full=True)) for file in files)
    order = np.random.default_rng(0).permutation(len(rows) * times)
    parts = (
        rows[some % len(rows)].with_columns(pl.col("community") + "-" + pl.Series(some // len(rows)).cast(pl.String))
        for some in np.array_split(order, 10 * times)
    )
    pl.concat(parts).write_parquet(out, metadata={scored.KEY: msgspec.json.encode(header).decode()})
    return len(order)


def scale(files: list[Path], times: int) -> None:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, times):
            path = Path(folder, "scores.parquet")
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # or the replay would inherit its peak memory
                count = pool.submit(shuffle, files, copies, path).result()
            seconds, cpu, megabytes = timed(sys.executable, "-m", "valuescope", "replay", path, "-o", f"{folder}/out")
            print(
                f"{count:12,} comments {seconds:7.1f} s {cpu:7.1f} CPU s {count / seconds:8,.0f}/s {megabytes:.0f} MB"
            )
            results.append((seconds, cpu))
    print(
        "{} times the comments: {:.1f} times the time, {:.1f} times the CPU".format(times, *np.divide(*results[::-1]))
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True, dest="command")
    add = commands.add_parser("subreddit").add_argument
    add("dump", type=Path)
    add("name")
    add = commands.add_parser("monthly").add_argument
    for name in ("wide", "comments", "dump"):
        add(name, type=Path)
    add("--megabytes", type=int, default=4000, help="before compression")
    add = commands.add_parser("scale").add_argument
    add("files", type=Path, nargs="+")
    add("--times", type=int, default=10)
    arguments = vars(parser.parse_args())
    {"subreddit": subreddit, "monthly": monthly, "scale": scale}[arguments.pop("command")](**arguments)
