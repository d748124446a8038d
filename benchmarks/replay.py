"""`valuescope replay`, file to report, beside sentence-transformers encoding the same comments.

    python benchmarks/replay.py FILE...

Ours is timed as a whole process, start-up included. The peer is timed from loaded model and texts to embeddings.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def time_replay(files: list[str]) -> tuple[int, float, float]:
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        command = [sys.executable, "-m", "valuescope", "replay", *files, "--out", out, "--device", "cpu"]
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        seconds = time.perf_counter() - started
        if status:
            sys.exit("the replay failed")
        scored = json.loads(Path(out, "summary.json").read_text())["comments_scored"]
    return scored, seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def time_peer(files: list[str]) -> tuple[int, float]:
    from sentence_transformers import SentenceTransformer

    from valuescope.sources.dump import Dump

    batches = Dump([Path(file) for file in files]).in_input_order(10_000)
    texts = [text for batch in batches for text in batch["text"].drop_nulls()]
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    model.max_seq_length = 128
    model.encode(texts[:64])
    started = time.perf_counter()
    model.encode(texts)
    return len(texts), time.perf_counter() - started


if __name__ == "__main__":
    scored, ours, megabytes = time_replay(sys.argv[1:])  # first, so that the child inherits none of torch's memory
    encoded, peer = time_peer(sys.argv[1:])
    print(f"valuescope replay      {scored:,} comments  {scored / ours:6.0f}/s  peak {megabytes:.0f} MB")
    print(f"sentence-transformers  {encoded:,} comments  {encoded / peer:6.0f}/s")
    print(f"ratio                  {scored / ours / (encoded / peer):.2f}")
