"""Sums of products, from which the regressions follow."""

import numpy as np

SINGLE_THREADED = 2**18  # multiplications; for more, OpenBLAS wakes threads that go on spinning on the encoder's cores


def gram(columns: np.ndarray) -> np.ndarray:
    """`columns @ columns.T`, in pieces that are small enough for one thread.

    >>> gram(np.ones((2, 100_000))).tolist()
    [[100000.0, 100000.0], [100000.0, 100000.0]]
    """
    size, rows = columns.shape
    total, step = np.zeros((size, size)), max(SINGLE_THREADED // size**2, 1)
    for first in range(0, rows, step):
        piece = columns[:, first : first + step]
        total += piece @ piece.copy().T  # one array on both sides would go to a routine with a lower threshold
    return total
