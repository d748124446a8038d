"""An interrupted time series: one line before a date and another after it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import null_space
from scipy.stats import t as student
from statsmodels.regression.linear_model import GLS

from valuescope.offline.studies.result import RISK

JUMP, BEND = 2, 3  # the terms for the change in level and in slope
_PERSISTENCE = np.linspace(0, 0.95, 20)
_SHARES = np.array([1, 0.6, 0.3])  # of the variance, that persists at all


@dataclass(frozen=True)
class Fit:
    """Level, slope, `JUMP` and `BEND`, and the line at each point."""

    terms: np.ndarray
    margins: np.ndarray
    p_values: np.ndarray
    line: np.ndarray


def fit(steps: np.ndarray, values: np.ndarray) -> Fit:
    """`steps` are whole numbers, from 0 after the date, and may have gaps.

    Newey-West errors alone are far too small in series this short. So the fit models the autocorrelation, an error
    is the larger of the model's and Newey-West's, and the degrees of freedom shrink as neighbours grow alike.
    """
    persistence, share = _autocorrelation(steps, values)
    sigma = share * persistence ** np.abs(steps[:, None] - steps) + (1 - share) * np.eye(len(steps))
    model = GLS(values, _design(steps), sigma).fit()
    robust = model.get_robustcov_results("HAC", maxlags=int(1.3 * np.sqrt(len(steps))), use_correction=True)
    errors = np.maximum(model.bse, robust.bse) + 1e-9
    alike = persistence * share
    freedom = max(model.df_resid * (1 - alike) / (1 + alike), 3)
    p_values = 2 * student.sf(np.abs(model.params) / errors, freedom)
    return Fit(model.params, student.isf(RISK / 2, freedom) * errors, p_values, model.fittedvalues)


def _design(steps: np.ndarray) -> np.ndarray:
    time = steps + 0.5
    return np.column_stack([np.ones(len(time)), time, time > 0, time * (time > 0)])


def _autocorrelation(steps: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """A first-order autoregression under white noise, by restricted maximum likelihood on a grid."""
    sizes, directions = _spectra(tuple(steps))
    variances = _SHARES[:, None, None] * sizes + 1 - _SHARES[:, None, None]
    scale = (np.square(values @ directions) / variances).mean(-1) + 1e-18
    deviance = np.log(variances).mean(-1) + np.log(scale)
    share, persistence = np.unravel_index(deviance.argmin(), deviance.shape)
    return float(_PERSISTENCE[persistence]), float(_SHARES[share])


@lru_cache(4)
def _spectra(at: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each persistence, the variances and directions of independent combinations of the residuals."""
    steps = np.array(at)
    residual = null_space(_design(steps).T)
    sizes, turned = np.linalg.eigh(
        residual.T @ _PERSISTENCE[:, None, None] ** np.abs(steps[:, None] - steps) @ residual
    )
    return sizes, residual @ turned
