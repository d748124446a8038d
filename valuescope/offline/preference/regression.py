"""The regressions. None reads the target of a test row."""

from dataclasses import dataclass

import numpy as np

from valuescope.offline.preference.comments import TEST, TRAIN, VALIDATION

PENALTIES = 10.0 ** np.arange(6, 0.9, -0.5)
PRIOR_SHARES = np.array([1, 0.5, 0])
LINE_PENALTY = 200
CHUNK = 10_000


@dataclass(frozen=True)
class Rows:
    """Each row's part in a fit."""

    split: np.ndarray
    weight: np.ndarray


def ridge(
    features: np.ndarray, target: np.ndarray, rows: Rows, scale: np.ndarray, prior: np.ndarray | None = None
) -> np.ndarray:
    """Two rows of weights: fitted on train, and then with validation too.

    The last feature is the constant. A smaller `scale` holds a weight nearer to a share of `prior`, which is also two
    rows. Validation chooses that share and the penalty, and overlooks a shift of all its rows, which changes no order.
    """
    prior = np.zeros((2, len(scale))) if prior is None else prior
    train, held = (_moments(features, target, rows, rows.split == part) for part in (TRAIN, VALIDATION))
    centred = held - np.outer(held[-2], held[-2]) / max(held[-2, -2], 1e-9)
    tried = np.array([_solve(train, penalty, scale, prior[0]) for penalty in PENALTIES])
    errors = np.concatenate([tried, -np.ones((*tried.shape[:2], 1))], 2)
    penalty, share = np.unravel_index(((errors @ centred) * errors).sum(2).argmin(), tried.shape[:2])
    return np.array([tried[penalty, share], _solve(train + held, PENALTIES.item(penalty), scale, prior[1])[share]])


def trees(features: np.ndarray, target: np.ndarray, rows: Rows) -> np.ndarray:
    """Boosted trees' prediction for every row."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    model = HistGradientBoostingRegressor(
        max_iter=150,
        learning_rate=0.05,
        max_leaf_nodes=12,
        min_samples_leaf=100,
        max_features=0.3,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    seen = rows.split != TEST
    return model.fit(features[seen], target[seen], rows.weight[seen]).predict(features)


def blend(features: np.ndarray, target: np.ndarray, rows: Rows) -> np.ndarray:
    """The mean of trees, which find shapes, and a line, which holds up better as a community drifts."""
    seen, tamed = rows.split != TEST, np.arcsinh(features)
    known = tamed[seen]
    tamed = (tamed.clip(known.min(0), known.max(0)) - known.mean(0)) / np.maximum(known.std(0), 1e-6)
    tamed = np.column_stack([tamed, np.ones(len(tamed))])
    scale = np.ones(tamed.shape[1])
    line = _solve(_moments(tamed, target, rows, seen), LINE_PENALTY, scale, 0 * scale)[0]
    return (trees(features, target, rows) + tamed @ line) / 2


def _moments(features: np.ndarray, target: np.ndarray, rows: Rows, chosen: np.ndarray) -> np.ndarray:
    total = np.zeros((features.shape[1] + 1,) * 2)
    for part in np.array_split(np.flatnonzero(chosen), chosen.sum() // CHUNK + 1):
        both = np.column_stack([features[part], target[part]]) * np.sqrt(rows.weight[part, None])
        total += both.T @ both
    return total


def _solve(moments: np.ndarray, penalty: float, scale: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """A row of weights for each of `PRIOR_SHARES`."""
    free = np.flatnonzero(scale)
    pull = np.diag([*(penalty / scale[free[:-1]] ** 2), 1e-9])
    weights = np.outer(PRIOR_SHARES, prior)
    left = moments[free, -1:] - moments[free, :-1] @ weights.T
    weights[:, free] += np.linalg.solve(moments[np.ix_(free, free)] + pull, left).T
    return weights
