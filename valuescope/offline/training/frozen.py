"""Fitting dimensions on a bundle's frozen encoder: a linear head each, with no torch."""

from dataclasses import replace
from functools import lru_cache

import msgspec
import numpy as np
from scipy.special import expit

from valuescope.errors import ValuescopeError
from valuescope.models.bundle import Bundle
from valuescope.models.scorer import Scorer
from valuescope.offline.training.labels import Labels, keys

REFERENCE = "reference.npy"  # embeddings of reference comments, against which a new head is ranked
LEAST_LABELS = 30
PENALTIES = 10.0 ** np.arange(-1, 5)
FOLDS = 4
NEWTON_STEPS = 8


def fit(scorer: Scorer, labels: Labels, refine: bool) -> tuple[Bundle, dict[str, dict[str, float]]]:
    """The bundle with the labels' new dimensions before verbosity, and their agreement with the held-out labels.

    To `refine` is also to move the heads of those that it has.
    """
    bundle = scorer.bundle
    known = [dimension.name for dimension in bundle.dimensions]
    new = [dimension for dimension in labels.dimensions if dimension.name not in known]
    rows = {name: row for row, name in enumerate([*known[:-1], *(dimension.name for dimension in new)])}
    if not (wanted := [name for name in labels.names if name in rows and (refine or name not in known)]):
        raise ValuescopeError(f"the bundle has {', '.join(labels.names)} already; give --refine or --encoder")
    if not (bundle.folder / REFERENCE).is_file():
        raise ValuescopeError(f"{bundle.folder} has no {REFERENCE} to rank a new head against")
    reference = np.load(bundle.folder / REFERENCE, allow_pickle=False).astype(np.float64)
    head = {part: np.insert(values, [len(known) - 1] * len(new), 0, axis=0) for part, values in bundle.normness.items()}
    embed = lru_cache(2)(lambda *texts: scorer.encoder.embed(texts).astype(np.float64))
    agreement: dict[str, dict[str, float]] = {}
    for name in wanted:
        training, validation = labels.only(name).split()
        if (count := len(training.ratings) + len(training.pairs)) < LEAST_LABELS:
            raise ValuescopeError(f"{name} has {count} ratings and pairs to train on; it needs {LEAST_LABELS}")
        if not len(training.pairs) and training.ratings[name].n_unique() < 2:
            raise ValuescopeError(f"every rating of {name} is the same")
        own, held_out = np.split(embed(*training.texts, *validation.texts), [len(training.texts)])
        weight, quantiles = head["weight"][rows[name]], head["quantiles"][rows[name]]
        moved = _moved(weight, own, training)
        agreement |= validation.agreement(held_out @ moved[:, None])
        # Only the change comes from these few reference comments, so that a refined scale keeps its precision.
        before, after = (np.quantile(reference @ each, np.linspace(0, 1, len(quantiles))) for each in (weight, moved))
        weight[:], quantiles[:] = moved, np.sort(quantiles + after - before)
    measured = bundle.manifest.measurements
    manifest = msgspec.structs.replace(
        bundle.manifest,
        dimensions=[*bundle.dimensions[:-1], *new, bundle.dimensions[-1]],
        measurements=measured | {"frozen": measured.get("frozen", {}) | agreement},
    )
    return replace(bundle, manifest=manifest, normness=head), agreement


def _moved(start: np.ndarray, embedded: np.ndarray, labels: Labels) -> np.ndarray:
    """Squared error on ratings and a logistic loss on pairs, held near `start` by the penalty that validates best."""
    rated, lower, higher = np.split(embedded, [len(labels.ratings), len(labels.ratings) + len(labels.pairs)])
    rows = np.vstack([rated - rated.mean(0) if len(rated) else rated, higher - lower])
    wanted = np.concatenate([np.nan_to_num(labels.standardised()[:, 0]), np.full(len(lower), np.nan)])
    fold = np.array(keys(labels.texts[: len(rows)])) // 100 % FOLDS
    pair = np.isnan(wanted)

    def solve(used: np.ndarray, penalty: float) -> np.ndarray:
        """Newton's method. With ratings alone, its first step is exact."""
        weight, x = start.astype(np.float64), rows[used]
        for _ in range(NEWTON_STEPS if pair.any() else 1):
            wrong = expit(-2 * (found := x @ weight))
            slopes = np.where(pair[used], -wrong, found - wanted[used])
            scaled = x * np.sqrt(np.where(pair[used], 2 * wrong * (1 - wrong), 1))[:, None]
            curvature = scaled.T @ scaled + penalty * np.eye(len(weight))
            weight = weight - np.linalg.solve(curvature, slopes @ x + penalty * (weight - start))
        return weight

    def held_out_error(penalty: float) -> float:
        found = np.choose(fold, [rows @ solve(fold != k, penalty) for k in range(FOLDS)])
        return np.where(pair, np.logaddexp(0, -2 * found), (found - wanted) ** 2).sum()

    return solve(fold >= 0, min(PENALTIES, key=held_out_error))
