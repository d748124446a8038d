"""Detoxify's classifier as a baseline."""

import numpy as np
import torch
import transformers

from valuescope.errors import ValuescopeError
from valuescope.models.tokens import prepare
from valuescope.offline.training.labels import MAX_TOKENS
from valuescope.offline.training.loop import choose_device
from valuescope.offline.training.rater import load_tokenizer
from valuescope.offline.training.tokens import Tokens
from valuescope.stream import progress

OPPOSITES = ("politeness", "supportiveness")  # the dimensions whose low end is toxic


class Toxicity:
    def __init__(self, name: str, device: str) -> None:
        try:
            model = transformers.AutoModelForSequenceClassification.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise ValuescopeError(f"cannot load {name} (--no-toxicity goes without it): {error}") from error
        self._model = model.to(choose_device(device)).eval()
        self._tokenizer = prepare(load_tokenizer(name), MAX_TOKENS)
        self._known: dict[str, float] = {}

    @torch.inference_mode()
    def __call__(self, texts: list[str], dimension: str) -> np.ndarray | None:
        if dimension not in OPPOSITES:
            return None
        new = list(dict.fromkeys(text for text in texts if text not in self._known))
        tokens = Tokens(self._tokenizer, new, self._model.config.pad_token_id or 0)
        with progress.bar("Scoring toxicity", len(new), shown=True) as bar:
            for rows in tokens.in_length_order(self._model.device):
                logits = self._model(*tokens.padded(rows, self._model.device)).logits[:, 0]
                self._known.update(zip((new[row] for row in rows), logits.tolist(), strict=True))
                bar.update(len(rows))
        return -np.array([self._known[text] for text in texts])
