"""Tokenised texts, and batches of similar length."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from tokenizers import Tokenizer

from valuescope.models.encoder import micro_batches

BATCH_TOKENS = {"cpu": 1024, "cuda": 49_152}  # in inference
TEXTS_PER_CALL = 50_000
POOL = 32  # batches that are sorted by length together


class Tokens:
    def __init__(self, tokenizer: Tokenizer, texts: Sequence[str], pad: int = 0) -> None:
        ids, lengths = [np.array([pad], np.int32)], []
        for start in range(0, len(texts), TEXTS_PER_CALL):
            rows = [each.ids for each in tokenizer.encode_batch_fast(list(texts[start : start + TEXTS_PER_CALL]))]
            ids.append(np.fromiter(chain.from_iterable(rows), np.int32))
            lengths += map(len, rows)
        self.ids, self.lengths = np.concatenate(ids), np.array(lengths, np.int64)
        self._starts = 1 + np.cumsum(self.lengths) - self.lengths

    def padded(self, rows: np.ndarray, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids, padded on the right, and the mask of the real ones."""
        places = np.arange(self.lengths[rows].max())
        mask = places < self.lengths[rows, None]
        ids = self.ids[(self._starts[rows, None] + places) * mask]
        return torch.from_numpy(ids).to(device).long(), torch.from_numpy(mask).to(device)

    def in_length_order(self, device: torch.device) -> list[np.ndarray]:
        return list(micro_batches(self.lengths, BATCH_TOKENS[device.type], padded=True))

    def shuffled(self, rows: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
        """One epoch of `rows`, in batches of `size`."""
        batches: list[np.ndarray] = []
        for pool in _cut(random.permutation(rows), size * POOL):
            batches += _cut(pool[np.argsort(self.lengths[pool], kind="stable")], size)
        return [batches[i] for i in random.permutation(len(batches))]


def _cut(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
