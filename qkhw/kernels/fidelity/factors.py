"""The overlaps of a narrow group as inner products of a few numbers for each row: its factors.

A group of w qubits has a matrix of rank 4^w at most. So all of a row's overlaps are evidence of the same few
numbers, and a new row's follow from its overlaps with a few landmarks. Only measured overlaps are used.
"""

import numpy as np

from qkhw.kernels.fidelity.products import Product, unit
from qkhw.kernels.mitigation import Estimate
from qkhw.kernels.repair import eigenpairs, noise_floor

WIDEST_FACTORISED = 2
_ABOVE_THE_FLOOR = 1.1
_LANDMARKS = 32
_ROUNDING = 1e-10


class Factors(Product):
    def entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return rows @ columns.T

    def slopes(self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights @ columns


def factors_of(matrix: Estimate, qubits: int) -> Estimate:
    """From one group's overlaps of some rows with themselves."""
    floor = noise_floor(np.sqrt(matrix.variances))
    eigenvalues, eigenvectors = (
        each[..., ::-1][..., : 4**qubits] for each in eigenpairs(matrix.values, floor)
    )
    kept = is_resolved(eigenvalues, floor)
    eigenvalues, eigenvectors = eigenvalues[kept], eigenvectors[:, kept]
    return Estimate(
        unit(eigenvectors * np.sqrt(eigenvalues)), matrix.variances @ eigenvectors**2 / eigenvalues
    )


def is_resolved(eigenvalues: np.ndarray, floor: float) -> np.ndarray:
    """The largest always is."""
    largest = eigenvalues.max()
    return eigenvalues > np.clip(_ABOVE_THE_FLOOR * floor, _ROUNDING * largest, largest * (1 - _ROUNDING))


def located(overlaps: Estimate, landmarks: np.ndarray) -> Estimate:
    """One group's factors of new rows, from their overlaps with the rows that have those factors."""
    inverse = np.linalg.pinv(landmarks, rcond=_ROUNDING).T
    return Estimate(unit(overlaps.values @ inverse), overlaps.variances @ inverse**2)


def landmarks_among(factors: np.ndarray) -> np.ndarray:
    """Distinct rows that span every group's factors well: each is where those before it leave most doubt."""
    _, distinct = np.unique(factors.round(9), axis=0, return_index=True)
    vectors = factors[np.sort(distinct)].swapaxes(0, 1)
    size, chosen = vectors.shape[2], list[int]()
    # With the information of one average row to begin with.
    information = vectors.swapaxes(1, 2) @ vectors / len(distinct) + _ROUNDING * np.eye(size)
    for _ in range(min(max(_LANDMARKS, 3 * size), len(distinct))):
        gains = np.log1p(((vectors @ np.linalg.inv(information)) * vectors).sum(axis=2)).sum(axis=0)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        information += vectors[:, chosen[-1], :, None] * vectors[:, chosen[-1], None, :]
    return np.sort(np.sort(distinct)[chosen])
