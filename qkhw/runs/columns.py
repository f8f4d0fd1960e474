"""Which training rows a new row is compared with, for the least error at an equal total of shots."""

from typing import NamedTuple

import numpy as np

from qkhw.kernels import Gram, Kernel
from qkhw.kernels.allocation import thinned


class Columns(NamedTuple):
    kept: np.ndarray
    weights: np.ndarray  # of those
    shots: float  # for each circuit of a new row
    expectations: np.ndarray | None = None
    landmarks: np.ndarray | None = None


def choose_columns(
    kernel: Kernel, gram: Gram, weights: np.ndarray, shots: float, variance: float, keep_all: bool
) -> Columns:
    """`gram` is the one trained on. `shots` and `variance` are an entry's, if all columns were measured."""
    every = np.arange(len(weights))
    if gram.expectations is not None and (landmarks := kernel.landmarks(gram.expectations)) is not None:
        landmarks = every if keep_all else landmarks
        return Columns(every, weights, shots * len(every) / len(landmarks), gram.expectations, landmarks)
    if variance and kernel.measures_pairs:
        kept, weights = thinned(gram.values, weights, variance, keep_all)
        return Columns(kept, weights, shots * len(every) / len(kept))
    kept = np.flatnonzero(weights.any(axis=1)) if weights.any() else every[:1]  # a column costs nothing
    return Columns(kept, weights[kept], shots, None if gram.expectations is None else gram.expectations[kept])
