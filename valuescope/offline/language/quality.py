"""What the fluency and content filters measure. This needs the `simulate` extra."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bert_score
import msgspec
import numpy as np
import torch
import transformers

from valuescope.errors import ValuescopeError
from valuescope.offline import deberta  # noqa: F401
from valuescope.offline.language.cache import Cache, key_of

MAX_TOKENS = 512
BATCH_CHARACTERS = 6000  # the logits of a batch take about 50 kB a character


class Quality:
    """Loads both models at once, so that a missing one stops the run before anything is paid for."""

    def __init__(self, fluency: str, content: str, layer: int | None, device: str, cache: Cache) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise ValuescopeError("torch finds no CUDA device")
        self._device = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
        self._cache, self._fluency, self._content = cache, fluency, (content, layer or _listed_layer(content))
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with _loading("--fluency-model", fluency):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(fluency, trust_remote_code=False)
            model: Any = transformers.AutoModelForCausalLM.from_pretrained(
                fluency, dtype=torch.float32, trust_remote_code=False
            )
            self._model = model.to(self._device).eval()
            if self._tokenizer.eos_token_id is None:
                raise ValueError("it is not a causal language model")
        with _loading("--content-model", content):
            self._scorer = bert_score.BERTScorer(*self._content, device=self._device, use_fast_tokenizer=True)
        tokenizer = self._scorer._tokenizer  # DeBERTa's states no limit, which overflows in bert-score
        tokenizer.model_max_length = min(tokenizer.model_max_length, MAX_TOKENS)

    def perplexity(self, texts: Sequence[str], progress: Callable[[int], object] = int) -> np.ndarray:
        return self._measured(self._fluency, [(text,) for text in texts], self._perplexity, progress)

    def similarity(self, pairs: Sequence[tuple[str, str]], progress: Callable[[int], object] = int) -> np.ndarray:
        """bert-score's F1, without rescaling, for each original and its rewrite."""
        return self._measured(self._content, pairs, self._similarity, progress)

    def _measured(
        self, model: object, rows: Sequence[tuple[str, ...]], measure: Callable, progress: Callable[[int], object]
    ) -> np.ndarray:
        wanted = [row for row in dict.fromkeys(rows) if self._cache.get(key_of(model, row)) is None]
        progress(len(rows) - len(wanted))
        for batch in _batches(wanted):
            for row, value in zip(batch, measure(*map(list, zip(*batch, strict=True))).tolist(), strict=True):
                self._cache.put(key_of(model, row), value)
            progress(len(batch))
        return np.array([msgspec.json.decode(self._cache.get(key_of(model, row)) or b"null") for row in rows], float)

    def _perplexity(self, texts: list[str]) -> torch.Tensor:
        """Each text follows the token that ends a turn, so that its first word counts too."""
        encoded = self._tokenizer(texts, add_special_tokens=False, truncation=True, max_length=MAX_TOKENS - 1)
        rows = [torch.tensor([self._tokenizer.eos_token_id, *ids]) for ids in encoded["input_ids"]]
        targets = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100).to(self._device)
        with torch.inference_mode():
            logits = self._model(targets.clamp(min=0), attention_mask=(targets >= 0).long()).logits
            losses = [torch.nn.functional.cross_entropy(x[:-1], y[1:]) for x, y in zip(logits, targets, strict=True)]
        return torch.stack(losses).double().exp()

    def _similarity(self, originals: list[str], rewrites: list[str]) -> torch.Tensor:
        return self._scorer.score(rewrites, originals)[2]


def _batches(rows: list[tuple[str, ...]]) -> Iterator[list[tuple[str, ...]]]:
    """Longest first, and of like lengths."""
    rows = sorted(rows, key=lambda row: -max(map(len, row)))
    at = 0
    while at < len(rows):
        size = max(1, BATCH_CHARACTERS // max(50, *map(len, rows[at])))
        yield rows[at : at + size]
        at += size


def _listed_layer(model: str) -> int:
    """bert-score lists the older models without their publisher."""
    listed = bert_score.utils.model2layers
    if not (layer := listed.get(model) or listed.get(model.rpartition("/")[2])):
        raise ValuescopeError(f"bert-score lists no layer for {model}; give one with --content-layer")
    return layer


@contextmanager
def _loading(flag: str, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, AssertionError) as error:  # bert-score asserts that the layer exists
        cause = str(error).strip().partition("\n")[0]
        raise ValuescopeError(f"{flag} {name} cannot be loaded: {cause}") from error
