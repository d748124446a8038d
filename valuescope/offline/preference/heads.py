"""Fitting and testing a bundle's heads: ridge regression on the frozen encoder."""

from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
from scipy.stats import spearmanr

from valuescope.events import SKETCH, community_key
from valuescope.models import preference
from valuescope.models.bundle import Bundle
from valuescope.models.scorer import Scorer
from valuescope.offline.preference import accuracy, regression
from valuescope.offline.preference.rivals import Votes, by_community

LEAST_FOR_OWN = 1000  # comments to learn from, for a community to get a head of its own
MOST_FOR_GENERAL = 10_000  # from one community
Progress = Callable[[int], object]


def fit(scorer: Scorer, comments: pl.DataFrame, progress: Progress = int) -> Bundle:
    """The scorer's bundle with new heads, learned from a `sample`, and with what `evaluate` finds of them."""
    communities = by_community(comments)
    features = {name: _encode(scorer, votes.comments, progress) for name, votes in communities.items()}
    bundle = scorer.bundle
    scale = preference.scale(bundle.normness["weight"].shape[1], preference.TIME)

    random, parts = np.random.default_rng(0), []
    for name, votes in communities.items():
        rows = random.permutation(votes.taught)[:MOST_FOR_GENERAL]
        parts.append((features[name][rows], votes.target[rows], votes.teaching.split[rows]))
    pooled, target, split = (np.concatenate(each) for each in zip(*parts, strict=True))
    general = regression.ridge(pooled, target, regression.Rows(split, np.ones(len(split))), scale)
    tensors = {"weight": general[1], "sketch": _sketch(pooled, bundle.normness["weight"])}
    for name, votes in communities.items():
        if len(votes.taught) >= LEAST_FOR_OWN:
            own = regression.ridge(features[name], votes.target, votes.teaching, scale, general)
            tensors[preference.OWN + community_key(name)] = own[1]

    bundle = replace(bundle, preference=tensors)
    measured = {
        "trained_on": sum(len(votes.taught) for votes in communities.values()),
        "communities": len(communities),
        "test": _test(bundle, communities, features),
    }
    measurements = bundle.manifest.measurements | {"preference": measured}
    return replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, measurements=measurements))


def evaluate(scorer: Scorer, comments: pl.DataFrame, progress: Progress = int) -> dict[str, dict]:
    """The scorer's heads as they are, on each community's test rows of a `sample`; the rivals learn from the rest.

    A community has `comments`, `head`, `spearman` with voted preference, and `pairs` from `accuracy.measure`.
    """
    communities = by_community(comments)
    features = {name: _encode(scorer, votes.comments, progress) for name, votes in communities.items()}
    return _test(scorer.bundle, communities, features)


def _encode(scorer: Scorer, comments: pl.DataFrame, progress: Progress) -> np.ndarray:
    parts = []
    for batch in comments.iter_slices(scorer.batch_size):
        parts.append(scorer.measure(batch)[1].astype(np.float32))
        progress(len(batch))
    return np.concatenate(parts)


def _test(bundle: Bundle, communities: dict[str, Votes], features: dict[str, np.ndarray]) -> dict[str, dict]:
    heads, found = preference.Heads(bundle.preference, bundle.normness["weight"].shape[1]), {}
    for name, votes in communities.items():
        if votes.tested.sum() >= accuracy.LEAST_COMMENTS:
            head = heads.predict(votes.comments["community"], features[name])
            predictions = {model: each[votes.tested] for model, each in votes.beside(features[name], head).items()}
            tested = votes.comments.with_columns(head=head).filter(votes.tested)
            found[name] = {
                "comments": len(tested),
                "head": "own" if preference.OWN + community_key(name) in bundle.preference else "general",
                "spearman": _spearman(tested.drop_nans("voted")),
                "pairs": accuracy.measure(tested, predictions),
            }
    return found


def _spearman(rows: pl.DataFrame) -> float:
    varied = min(rows["head"].n_unique(), rows["voted"].n_unique()) > 1
    return round(float(spearmanr(rows["head"], rows["voted"])[0]), 3) if varied else 0.0


def _sketch(features: np.ndarray, normness: np.ndarray) -> np.ndarray:
    """The main directions of what the dimensions leave unsaid about an embedding, each with a spread of 1."""
    text = features[:, : normness.shape[1]]
    covariance, mean = np.cov(text.T), text.mean(0, dtype=np.float64)
    said = covariance @ normness.T @ np.linalg.pinv(normness @ covariance @ normness.T) @ normness
    rest = np.eye(len(mean)) - said
    variances, directions = np.linalg.eigh(rest @ covariance @ rest.T)
    weight = np.zeros((SKETCH, len(mean)))
    main = (directions / np.sqrt(np.maximum(variances, 1e-6 * variances[-1] + 1e-12))).T[::-1][:SKETCH] @ rest
    weight[: len(main)] = main
    return np.column_stack([weight, -weight @ mean])
