"""The Community Preference Predictor: linear heads on only what is known when a comment is posted."""

import numpy as np
import polars as pl

from valuescope.errors import ValuescopeError
from valuescope.events import DAY, SKETCH, SKETCH_UNIT

# The paper's input variants, each of which includes those before it. A bundle's heads read all but the author.
INPUTS = COMMENT, POST, TIME, AUTHOR = "comment", "post", "time", "author"
# Counted in the raw text, since the encoder sees no link's target and little of a long comment.
MARKS = ("://", r"//(?:twitter|x)\.com/", r"\?", "!", "\n", "[0-9]+")
_SCALAR_INPUTS = (POST, *[TIME] * 5, *[COMMENT] * (len(MARKS) + 3))
SCALARS = len(_SCALAR_INPUTS)
TITLE_SCALE = 0.3  # titles are few, so their weights are held nearer to zero
OWN = "community/"  # with a community's key, names the tensor of its head


class Heads:
    """A bundle's `weight` is the general head. Its `sketch` projects an embedding, with the bias as last column.

    None of them reads a dimension, so adding one to a bundle leaves them valid.
    """

    def __init__(self, tensors: dict[str, np.ndarray], width: int) -> None:
        tensors = blank(width) | tensors
        own = {name.removeprefix(OWN): weight for name, weight in tensors.items() if name.startswith(OWN)}
        shapes = {weight.shape for weight in (tensors["weight"], *own.values())}
        if shapes != {(2 * width + SCALARS,)} or tensors["sketch"].shape != (SKETCH, width + 1):
            raise ValuescopeError("the bundle's preference heads do not fit its encoder; export it again")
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


def width_of(features: np.ndarray) -> int:
    return (features.shape[1] - SCALARS) // 2


def scale(width: int, inputs: str) -> np.ndarray:
    """How freely each feature's weight may move in a fit: not at all where the variant does not read it."""
    read = INPUTS[: INPUTS.index(inputs) + 1]
    title = np.full(width, TITLE_SCALE * (POST in read))
    return np.concatenate([np.ones(width), title, np.isin(_SCALAR_INPUTS, read)])


def features(comments: pl.DataFrame, text: np.ndarray, title: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The embeddings of text and title (zeros where there is none), then `SCALARS` more columns."""
    time = comments["created_utc"].to_numpy()
    delay = (comments["created_utc"] - comments["post_created_utc"]).cast(pl.Float64).to_numpy()
    has_post = ~np.isnan(delay)
    delay = np.where(has_post, np.log1p(np.clip(delay, 0, 7 * DAY)) - np.log(DAY / 6), 0)
    norms = np.sqrt(np.einsum("ij,ij->i", text, text) * np.einsum("ij,ij->i", title, title))
    on_topic = np.einsum("ij,ij->i", text, title) / np.maximum(norms, 1e-9)
    hour = 2 * np.pi * (time % DAY) / DAY
    size = np.log1p(length) - 4.5
    time_of_day = np.nan_to_num([np.sin(hour), np.cos(hour)])  # zeros for a text with no time
    marks = comments.select(pl.col("text").str.count_matches(mark).log1p().alias(mark) for mark in MARKS).to_numpy()
    scalars = [on_topic, has_post, delay, delay * size, *time_of_day, marks, size, size**2]
    return np.column_stack([text, title, *scalars, np.ones(len(text))])
