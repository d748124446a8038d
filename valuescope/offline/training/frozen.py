"""New dimensions on a bundle's frozen encoder: a linear head each, with no torch."""

from dataclasses import replace

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from valuescope.errors import ValuescopeError
from valuescope.models.bundle import Bundle
from valuescope.models.scorer import Scorer
from valuescope.offline.training.labels import Labels, keys

REFERENCE = "reference.npy"  # embeddings of reference comments, against which a new head is ranked
LEAST_LABELS = 30
PENALTIES = 10.0 ** np.arange(-1, 4.1, 0.5)
FOLDS = 4


def add(scorer: Scorer, labels: Labels) -> tuple[Bundle, dict[str, dict[str, float]]]:
    """The bundle with the labels' new dimensions before verbosity, and their agreement with the held-out labels."""
    bundle = scorer.bundle
    known = [dimension.name for dimension in bundle.dimensions]
    new = [dimension for dimension in labels.dimensions if dimension.name not in known]
    if not new:
        raise ValuescopeError(f"the bundle has {', '.join(labels.names)} already; to retrain them, give --encoder")
    if not (bundle.folder / REFERENCE).is_file():
        raise ValuescopeError(f"{bundle.folder} has no {REFERENCE} to rank a new dimension against")
    reference = np.load(bundle.folder / REFERENCE, allow_pickle=False).astype(np.float64)
    head, agreement = dict(bundle.normness), dict[str, dict[str, float]]()
    for dimension in new:
        training, validation = labels.only(name := dimension.name).split()
        if (count := len(training.ratings) + len(training.pairs)) < LEAST_LABELS:
            raise ValuescopeError(f"{name} has {count} ratings and pairs to train on; it needs {LEAST_LABELS}")
        if not len(training.pairs) and training.ratings[name].n_unique() < 2:
            raise ValuescopeError(f"every rating of {name} is the same")
        embedded = scorer.encoder.embed(training.texts + validation.texts).astype(np.float64)
        own, held_out = np.split(embedded, [len(training.texts)])
        weight = _fit(own, training)
        agreement |= validation.agreement(held_out @ weight[:, None])
        ranked = np.quantile(reference @ weight, np.linspace(0, 1, head["quantiles"].shape[1]))
        head["weight"], head["bias"] = np.vstack([head["weight"], weight]), np.append(head["bias"], 0)
        head["quantiles"] = np.insert(head["quantiles"], -1, ranked, axis=0)
    measured = bundle.manifest.measurements
    manifest = msgspec.structs.replace(
        bundle.manifest,
        dimensions=[*bundle.dimensions[:-1], *new, bundle.dimensions[-1]],
        measurements=measured | {"added": measured.get("added", {}) | agreement},
    )
    return replace(bundle, manifest=manifest, normness=head), agreement


def _fit(embedded: np.ndarray, labels: Labels) -> np.ndarray:
    """Squared error on ratings and a logistic loss on pairs, with the ridge penalty that cross-validates best."""
    rated, lower, higher = np.split(embedded, [len(labels.ratings), len(labels.ratings) + len(labels.pairs)])
    rows = np.vstack([rated - rated.mean(0) if len(rated) else rated, higher - lower])
    wanted = np.concatenate([np.nan_to_num(labels.standardised()[:, 0]), np.full(len(lower), np.nan)])
    fold = np.array(keys(labels.texts[: len(rows)])) // 100 % FOLDS

    def error(weight: np.ndarray, rows: np.ndarray, wanted: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        found, pair = rows @ weight, np.isnan(wanted)
        losses = np.where(pair, np.logaddexp(0, -2 * found), (found - wanted) ** 2)
        slopes = np.where(pair, -2 * expit(-2 * found), 2 * (found - wanted))
        return losses.sum() + penalty * weight @ weight, slopes @ rows + 2 * penalty * weight

    def solve(used: np.ndarray, penalty: float) -> np.ndarray:
        start, given = np.zeros(rows.shape[1]), (rows[used], wanted[used], penalty)
        return minimize(error, start, given, "L-BFGS-B", jac=True, options={"maxiter": 200, "ftol": 1e-6}).x

    def held_out_error(penalty: float) -> float:
        return sum(error(solve(fold != k, penalty), rows[fold == k], wanted[fold == k], 0)[0] for k in range(FOLDS))

    return solve(fold >= 0, min(PENALTIES, key=held_out_error))
