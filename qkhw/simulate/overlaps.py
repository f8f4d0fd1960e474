"""Matrices of squared overlaps."""

import numpy as np


def fill_squared_overlaps(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """A state is a row: its real parts, then its imaginary parts."""
    # Real products, since NumPy halves the work of A @ A.T but not of a complex A @ A†.
    half = left.shape[1] // 2
    np.square(left @ right.T, out=out)
    imaginary = left[:, :half] @ right[:, half:].T
    imaginary -= imaginary.T if left is right else left[:, half:] @ right[:, :half].T
    out += np.square(imaginary, out=imaginary)


def mirrored(lower: np.ndarray) -> np.ndarray:
    """The symmetric matrix with this lower triangle."""
    return np.tril(lower) + np.tril(lower, -1).T
