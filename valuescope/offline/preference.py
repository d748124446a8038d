"""Fitting the Community Preference Predictor: ridge regression on the frozen encoder."""

from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
from scipy.stats import spearmanr

from valuescope.errors import ValuescopeError
from valuescope.models.bundle import Bundle
from valuescope.models.scorer import Scorer
from valuescope.norms.day import days_of
from valuescope.norms.exposure import Exposure
from valuescope.sources.dump import Dump

LEAST_COMMENTS = 500
PENALTIES = 10.0 ** np.arange(1, 6.1, 0.5)
TRAIN, VALIDATION, TEST = range(3)
SPLIT = 0.7, 0.8  # each community in time order: train, then validation, then test
EXTREME = 4  # a target is cut to this many spreads, so that a few viral comments do not steer the fit


def sample(dump: Dump, per_community: int) -> pl.DataFrame:
    """Up to `per_community` comments of each, drawn evenly, with their voted preference as `target` and a `split`."""
    random = np.random.default_rng(0)
    chosen = []
    for _, days in days_of((batch for batch, _ in dump.in_time_order(50_000)), []):
        exposure, yesterday, kept = Exposure(), None, []
        for day in days:
            votes = exposure.adjust(day, yesterday if yesterday and yesterday.end == day.start else None)
            exposure.learn(day, votes)
            yesterday = day
            rows = day.comments.with_columns(target=votes.preference, draw=random.random(len(day)))
            kept.append(rows.drop_nans("target"))
            if sum(map(len, kept)) > 2 * per_community:
                kept = [pl.concat(kept).bottom_k(per_community, by="draw")]
        rows = pl.concat(kept).bottom_k(per_community, by="draw").sort("created_utc", "id")
        chosen.append(rows.with_columns(split=np.searchsorted(np.multiply(SPLIT, len(rows)), np.arange(len(rows)))))
    if (count := sum(map(len, chosen))) < LEAST_COMMENTS:
        raise ValuescopeError(f"only {count:,} comments have mature votes; training needs {LEAST_COMMENTS}")
    return pl.concat(chosen)


def fit(scorer: Scorer, comments: pl.DataFrame, progress: Callable[[int], object] = int) -> Bundle:
    """The scorer's bundle with a new preference head. The penalty is chosen on validation; test is only reported."""
    parts = []
    for batch in comments.iter_slices(scorer.batch_size):
        parts.append(scorer.measure(batch)[1].astype(np.float32))
        progress(len(batch))
    features, split = np.concatenate(parts), comments["split"].to_numpy()
    del parts
    target = comments["target"].to_numpy().clip(-EXTREME, EXTREME)

    held_out = split == VALIDATION
    if not held_out.any():
        raise ValuescopeError("no community has enough comments with mature votes to hold some out")
    candidates = _ridge(features[split == TRAIN], target[split == TRAIN])
    best = np.square(features[held_out] @ candidates.T - target[held_out, None]).mean(0).argmin()
    weight = _ridge(features[split != TEST], target[split != TEST])[best]

    tested = comments.with_columns(predicted=features @ weight.astype(np.float32)).filter(split=TEST)
    measured = {
        "trained_on": int((split != TEST).sum()),
        "communities": comments["community"].n_unique(),
        "penalty": round(float(PENALTIES[best])),
        "test": {
            str(name): {"comments": len(rows), "spearman": _spearman(rows)}
            for (name,), rows in [(("all",), tested), *tested.partition_by("community", as_dict=True).items()]
            if len(rows) >= 100
        },
    }
    bundle = scorer.bundle
    manifest = msgspec.structs.replace(
        bundle.manifest, measurements=bundle.manifest.measurements | {"preference": measured}
    )
    return replace(bundle, manifest=manifest, preference={"weight": weight})


def _spearman(rows: pl.DataFrame) -> float:
    return round(float(np.nan_to_num(spearmanr(rows["predicted"], rows["target"])[0])), 3)


def _ridge(features: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One row of weights per penalty. The last feature is the constant, which goes unpenalised."""
    gram = np.zeros((features.shape[1],) * 2)
    for part in np.array_split(features, len(features) // 10_000 + 1):
        gram += part.T.astype(np.float64) @ part
    moments = features.T @ target.astype(np.float32)
    penalised = np.diag([*np.ones(len(gram) - 1), 0])
    return np.array([np.linalg.solve(gram + penalty * penalised, moments) for penalty in PENALTIES])
