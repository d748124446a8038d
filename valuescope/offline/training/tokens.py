"""Tokenised texts as tensors, in batches for training and for inference."""

import numpy as np
import torch

from valuescope.models import tokens

BATCH_TOKENS = {"cpu": 1024, "cuda": 49_152}  # in inference
POOL = 32  # batches that are sorted by length together


class Tokens(tokens.Tokens):
    def padded(self, rows: np.ndarray, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        ids, mask = self.rectangle(rows)
        return torch.from_numpy(ids).to(device).long(), torch.from_numpy(mask).to(device)

    def in_length_order(self, device: torch.device) -> list[np.ndarray]:
        return list(self.micro_batches(BATCH_TOKENS[device.type], padded=True))

    def shuffled(self, rows: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
        """One epoch of `rows`, in batches of `size`."""
        batches: list[np.ndarray] = []
        for pool in _cut(random.permutation(rows), size * POOL):
            batches += _cut(pool[np.argsort(self.lengths[pool], kind="stable")], size)
        return [batches[i] for i in random.permutation(len(batches))]


def _cut(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
