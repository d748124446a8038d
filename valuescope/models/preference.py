"""The Community Preference Predictor: linear heads on only what is known when a comment is posted."""

import numpy as np
import polars as pl

from valuescope.events import DAY, SKETCH, SKETCH_UNIT

SCALARS = 10
OWN = "community/"  # with a community's key, names the tensor of its head


class Heads:
    """A bundle's `weight` is the general head. Its `sketch` projects an embedding, with the bias as last column.

    None of them reads a dimension, so adding one to a bundle leaves them valid.
    """

    def __init__(self, tensors: dict[str, np.ndarray], width: int) -> None:
        tensors = blank(width) | tensors
        own = {name.removeprefix(OWN): weight for name, weight in tensors.items() if name.startswith(OWN)}
        self._rows = {key: row for row, key in enumerate(own, 1)}
        self._weights = np.array([tensors["weight"], *own.values()], np.float64)
        self._sketch = tensors["sketch"].astype(np.float64)

    def predict(self, communities: pl.Series, features: np.ndarray) -> np.ndarray:
        """With each community's own head where there is one."""
        rows = communities.str.to_lowercase().replace_strict(self._rows, default=0, return_dtype=pl.Int64).to_numpy()
        one = (rows == rows[0]).all()
        weights = np.broadcast_to(self._weights[rows[0]], features.shape) if one else self._weights[rows]
        return np.einsum("ij,ij->i", features, weights)

    def sketch(self, features: np.ndarray) -> np.ndarray:
        weight, bias = self._sketch[:, :-1], self._sketch[:, -1]
        values = np.einsum("ij,kj->ik", features[:, : weight.shape[1]], weight) + bias
        return np.rint(values * SKETCH_UNIT).clip(-127, 127).astype(np.int8)


def blank(width: int) -> dict[str, np.ndarray]:
    """Heads that predict zero, for an encoder of this width."""
    return {"weight": np.zeros(2 * width + SCALARS), "sketch": np.zeros((SKETCH, width + 1))}


def features(comments: pl.DataFrame, text: np.ndarray, title: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The embeddings of text and title (zeros where there is none), then `SCALARS` more columns."""
    time = comments["created_utc"].to_numpy()
    delay = (comments["created_utc"] - comments["post_created_utc"]).cast(pl.Float64).to_numpy()
    has_post = ~np.isnan(delay)
    delay = np.where(has_post, np.log1p(np.clip(delay, 0, 7 * DAY)) - np.log(DAY / 6), 0)
    top_level = (comments["parent"] == comments["thread"]).fill_null(False).to_numpy()
    norms = np.linalg.norm(text, axis=1) * np.linalg.norm(title, axis=1)
    on_topic = np.einsum("ij,ij->i", text, title) / np.maximum(norms, 1e-9)
    hour = 2 * np.pi * (time % DAY) / DAY
    size = np.log1p(length) - 4.5
    time_of_day = np.nan_to_num([np.sin(hour), np.cos(hour)])  # zeros for a text with no time
    scalars = [on_topic, has_post, delay, top_level, delay * size, *time_of_day, size, size**2]
    return np.column_stack([text, title, *scalars, np.ones(len(text))])
