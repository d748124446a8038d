"""Seeded runs of crashes on real Kafka, and of `watch`, each held against an undisturbed run.

python -m benchmarks.soak [FIRST_SEED [RUNS]]
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.support import chaos, services

if __name__ == "__main__":
    first, runs = [*map(int, sys.argv[1:]), *[1, 20][len(sys.argv) - 1 :]]
    for seed in range(first, first + runs):
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as name:
            with services.Kafka(Path(name)) as kafka:
                chaos.kafka_run(kafka, Path(name), seed)
            chaos.watch_run(Path(name), seed)
        print(f"seed {seed}: same results, each alert once ({time.monotonic() - started:.0f} s)", flush=True)
