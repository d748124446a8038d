"""Putting differences on the scale of a standard normal."""

import numpy as np

STANDS_OUT = 2.0
TAIL = 15  # degrees of freedom of a dimension given the others


def normal_score(t: np.ndarray, freedom: np.ndarray | float) -> np.ndarray:
    """Wallace's (1959) approximation for Student's t.

    >>> round(float(normal_score(np.array(2.228), 10)), 2)
    1.96
    """
    return np.sign(t) * np.sqrt((freedom - 0.5) * np.log1p(t**2 / freedom))


def with_odd_one_out(surprise: np.ndarray, past: np.ndarray) -> np.ndarray:
    """Dimensions usually move together, so one that moves without the others is more surprising than it looks.

    `past` holds earlier surprises, one row each. Their correlation is shrunk: the more so, the fewer they are.
    """
    count, size = past.shape
    product = past.T @ past + 1e-9 * np.eye(size)
    shrink = 0.1 + size / (count + size)
    correlation = (1 - shrink) * product / np.sqrt(np.outer(*[product.diagonal()] * 2)) + shrink * np.eye(size)
    precision = np.linalg.inv(correlation)
    given_others = normal_score(precision @ surprise / np.sqrt(precision.diagonal()), TAIL)
    odd = np.abs(given_others).argmax()
    agrees = np.sign(given_others[odd]) * surprise[odd] > 0.5
    if agrees and abs(given_others[odd]) > max(abs(surprise[odd]), STANDS_OUT):
        return np.where(np.arange(size) == odd, given_others, surprise)
    return surprise
