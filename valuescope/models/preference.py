"""The Community Preference Predictor's inputs: only what is known when a comment is posted."""

import numpy as np
import polars as pl

from valuescope.events import DAY

SCALARS = 10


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
