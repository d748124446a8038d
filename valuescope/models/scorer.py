"""The Scorer: comments in, normness and predicted preference out. A score depends on its comment alone."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from valuescope.events import SKETCH
from valuescope.models import preference
from valuescope.models.bundle import ENCODER, TOKENIZER, Bundle
from valuescope.models.encoder import Encoder, open_session
from valuescope.models.english import is_english
from valuescope.models.text import clean

TITLES_KEPT = 10_000
SLICE = 2048  # comments
SLICES_AT_ONCE = 8  # on a GPU, where tokenising and the heads take longer than the encoder


class Scorer:
    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self.bundle = bundle
        session, self.device = open_session(bundle.folder / ENCODER, device)
        self.encoder = Encoder(session, bundle.folder / TOKENIZER, bundle.manifest.max_tokens)
        self.columns = [*(dimension.name for dimension in bundle.dimensions), "preference"]
        self._scales = [_rank_scale(quantiles) for quantiles in bundle.normness["quantiles"]]
        self._heads = preference.Heads(bundle.preference, bundle.normness["weight"].shape[1])
        self._titles: dict[str, np.ndarray] = {}
        self.batch_size = SLICE * (2 * SLICES_AT_ONCE if self.encoder.padded else 1)  # keeps the device busy
        self._pool = ThreadPoolExecutor(SLICES_AT_ONCE if self.encoder.padded else 1, "scorer")

    def score(self, comments: pl.DataFrame) -> pl.DataFrame:
        """Swap the text for a column per dimension and `events.SCORES`. Skipped rows get nulls and a zero sketch."""
        if len(comments) <= SLICE:
            return self._score(comments)
        return pl.concat(self._pool.map(self._score, comments.iter_slices(SLICE)))

    def _score(self, comments: pl.DataFrame) -> pl.DataFrame:
        wanted = comments["skip"].is_null()
        scores = np.full((len(comments), len(self.columns)), np.nan, np.float32)
        sketch = np.zeros((len(comments), SKETCH), np.int8)
        if wanted.any():
            kept, rows = comments.filter(wanted), wanted.to_numpy()
            raw, features = self.measure(kept)
            ranks = [np.interp(values, *scale) for values, scale in zip(raw.T, self._scales, strict=True)]
            scores[rows] = np.column_stack([*ranks, self._heads.predict(kept["community"], features)])
            sketch[rows] = self._heads.sketch(features)
        columns = (pl.Series(name, scores[:, i], nan_to_null=True) for i, name in enumerate(self.columns))
        english = pl.when(wanted).then(is_english(comments["text"]))
        return comments.drop("text").with_columns(*columns, english=english, sketch=sketch)

    def measure(self, comments: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Unranked normness with length as its last column, and the preference head's inputs."""
        texts = [clean(text) for text in comments["text"].to_list()]
        titles = comments["title"].to_list()
        # Replaced and never cleared, since another thread may be using it.
        known = self._titles = self._titles if len(self._titles) <= TITLES_KEPT else {}
        unseen = list({title for title in titles if title and title not in known})
        embedded = self.encoder.embed(texts + [clean(title) for title in unseen])
        # Float64 from here on, so that the order of summation, which varies with batch size, rounds away.
        text = embedded[: len(texts)].astype(np.float64)
        known.update(zip(unseen, embedded[len(texts) :].copy(), strict=True))
        nothing = np.zeros(text.shape[1])
        title = np.array([known.get(title, nothing) for title in titles], np.float64)
        length = np.array([len(text) for text in texts])
        head = self.bundle.normness
        raw = np.column_stack([_product(text, head["weight"]) + head["bias"], length])
        return raw, preference.features(comments, text, title, length)


def _product(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`rows @ weights.T` without BLAS, whose threads go on spinning on the encoder's cores."""
    return np.einsum("ij,...j->i...", rows, weights.astype(np.float64))


def _rank_scale(quantiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct values and their win rates in the reference sample, with a tie counted as half a win."""
    values, first, count = np.unique(quantiles, return_index=True, return_counts=True)
    return values, (first + (count - 1) / 2) / (len(quantiles) - 1)
