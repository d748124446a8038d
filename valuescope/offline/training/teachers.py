"""Teachers' scores for unlabelled texts, which a student then learns."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import torch

from valuescope.files import replacing
from valuescope.offline.training.labels import HEAD
from valuescope.offline.training.rater import Rater
from valuescope.stream import progress

FEATURE = "feature_"  # starts the columns that hold a teacher's embedding
FEATURES = 32  # of each teacher
TEXTS_PER_PART = 50_000


def score(folders: Sequence[Path], texts: list[str], device: torch.device, cache: Path) -> pl.DataFrame:
    """`text`, each dimension as the mean of the teachers that have it, and the teachers' features.

    Finished parts wait in `cache`, so that an interrupted run goes on.
    """
    tables = [_score(folder, texts, device, cache) for folder in folders]
    names = dict.fromkeys(name for table in tables for name in table.columns if not name.startswith(FEATURE))
    means = {name: np.mean([table[name].to_numpy() for table in tables if name in table], 0) for name in names}
    features = [table.select(pl.exclude(names).name.suffix(f"_{i}")) for i, table in enumerate(tables)]
    return pl.concat([pl.DataFrame({"text": texts, **means}), *features], how="horizontal")


def _score(folder: Path, texts: list[str], device: torch.device, cache: Path) -> pl.DataFrame:
    teacher = Rater.load(str(folder)).to(device)
    if device.type == "cuda":
        teacher.encoder.bfloat16()
    names = [dimension.name for dimension in teacher.dimensions]
    # The main directions of its embedding tell a student more of each text than the scores alone do.
    sample = teacher.predict(teacher.tokens(texts[:5000]))[1]
    mean, (variances, directions) = sample.mean(0), torch.linalg.eigh(sample.T.cov(correction=0))
    variances = variances[-FEATURES:].clamp(min=1e-9)
    projection = directions[:, -FEATURES:] / (variances.sqrt() * variances.sqrt().mean()).sqrt()
    names += [f"{FEATURE}{i}" for i in range(len(variances))]

    parts = [texts[start : start + TEXTS_PER_PART] for start in range(0, len(texts), TEXTS_PER_PART)]
    head = (folder / HEAD).read_bytes() + "\0".join(texts[:5000]).encode()
    paths = [cache / f"{hashlib.sha256(head + chr(0).join(part).encode()).hexdigest()}.arrow" for part in parts]
    due = [(part, path) for part, path in zip(parts, paths, strict=True) if not path.exists()]
    pool = ThreadPoolExecutor(1)  # tokenises while the device works
    try:
        with progress.bar(f"Scoring with {folder.name}", sum(len(part) for part, _ in due), shown=True) as bar:
            for (part, path), tokens in zip(due, pool.map(teacher.tokens, [part for part, _ in due]), strict=True):
                scores, pooled = teacher.predict(tokens)
                values = torch.cat([scores, (pooled - mean) @ projection], 1).cpu().numpy()
                with replacing(path) as draft:
                    pl.DataFrame(values, names, orient="row").write_ipc(draft)
                bar.update(len(part))
    finally:
        pool.shutdown(cancel_futures=True)
    return pl.concat(pl.read_ipc(path.read_bytes()) for path in paths)
