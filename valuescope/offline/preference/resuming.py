"""Encoding that survives a stop, since it takes nearly all of a training run on a CPU."""

import hashlib
from pathlib import Path

import numpy as np
import polars as pl
import safetensors.numpy

from valuescope.events import COMMENT
from valuescope.files import replacing
from valuescope.models.bundle import Bundle
from valuescope.models.scorer import Scorer

FORMAT = 1


class ResumingScorer(Scorer):
    """It keeps each batch's measures in `folder`, under a digest of the bundle and the batch."""

    def __init__(self, bundle: Bundle, device: str, folder: Path) -> None:
        super().__init__(bundle, device)
        self.folder = folder

    def measure(self, comments: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        key = f"{FORMAT} {self.bundle.id} {comments.select(*COMMENT).write_csv()}"
        path = self.folder / f"{hashlib.sha256(key.encode()).hexdigest()}.safetensors"
        if not path.exists():
            raw, features = (np.ascontiguousarray(each, np.float32) for each in super().measure(comments))
            with replacing(path) as draft:
                draft.write_bytes(safetensors.numpy.save({"raw": raw, "features": features}))
        kept = safetensors.numpy.load_file(path)
        return kept["raw"], kept["features"]
