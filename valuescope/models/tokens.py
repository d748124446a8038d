"""Tokenised texts in one array, and batches of similar length."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

CHARACTERS_PER_TOKEN = 16  # text past this many is cut before tokenising; comments average about four
TEXTS_PER_CALL = 50_000


def prepare(tokenizer: Tokenizer, max_tokens: int) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    tokenizer.encode_special_tokens = True  # a "</s>" in a comment is text
    return tokenizer


class Tokens:
    def __init__(self, tokenizer: Tokenizer, texts: Sequence[str], pad: int = 0) -> None:
        cut = tokenizer.truncation["max_length"] * CHARACTERS_PER_TOKEN if tokenizer.truncation else None
        ids, lengths = [np.array([pad], np.int32)], list[int]()
        for start in range(0, len(texts), TEXTS_PER_CALL):
            heads = [text[:cut] for text in texts[start : start + TEXTS_PER_CALL]]
            rows = [each.ids for each in tokenizer.encode_batch_fast(heads)]
            ids.append(np.fromiter(chain.from_iterable(rows), np.int32))
            lengths += map(len, rows)
        self.ids, self.lengths = np.concatenate(ids), np.array(lengths, np.int32)
        self._starts = 1 + np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def rectangle(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ids, padded on the right, and the mask of the real ones."""
        places = np.arange(self.lengths[rows].max())
        mask = places < self.lengths[rows, None]
        return self.ids[(self._starts[rows, None] + places) * mask], mask

    def micro_batches(self, budget: int, padded: bool) -> Iterator[np.ndarray]:
        """Rows, longest text first, `budget` tokens at a time. Unless `padded`, a batch's texts are equally long."""
        order = np.argsort(-self.lengths, kind="stable")
        while len(order):
            longest = int(self.lengths[order[0]])
            batch = order[: max(1, budget // longest)]
            if not padded:
                batch = batch[self.lengths[batch] == longest]
            yield batch
            order = order[len(batch) :]
