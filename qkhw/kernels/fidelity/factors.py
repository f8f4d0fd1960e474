"""The overlaps of a narrow group as inner products of a few numbers for each row: its factors.

A group of w qubits has a matrix of 2^-w plus one of rank 4^w − 1 at most. So all of a row's overlaps are
evidence of the same few numbers, and a new row's follow from its overlaps with a few landmarks.
"""

import numpy as np

from qkhw.kernels.fidelity.products import Product, across, unit
from qkhw.kernels.mitigation import Estimate
from qkhw.kernels.repair import eigenpairs, noise_floor

WIDEST_FACTORISED = 2
_ABOVE_THE_FLOOR = 1.2
# One qubit's errors differ most from row to row, which lifts a false third eigenvalue if it turns in a plane.
_THIRD_OF_A_QUBIT = 2.0
_LANDMARKS = 32
_ROUNDING = 1e-10


class Factors(Product):
    def lifted(self, vectors: np.ndarray) -> np.ndarray:
        return vectors

    def slopes(self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # The first factor is the same for all rows, and the others keep their length.
        return across(weights @ columns, unit(rows * (np.arange(rows.shape[1]) > 0)))


def factors_of(matrix: Estimate, qubits: int) -> Estimate:
    """From one group's overlaps of some rows with themselves."""
    size, floor = 2**qubits, noise_floor(np.sqrt(matrix.variances))
    found = eigenpairs(matrix.values - 1 / size, floor)
    eigenvalues, eigenvectors = (each[..., ::-1][..., : size**2 - 1] for each in found)
    kept = is_resolved(eigenvalues, floor, qubits)
    eigenvalues, eigenvectors = eigenvalues[kept], eigenvectors[:, kept]
    variances = matrix.variances @ eigenvectors**2 / eigenvalues
    return of_pure_states(Estimate(eigenvectors * np.sqrt(eigenvalues), variances), qubits)


def is_resolved(eigenvalues: np.ndarray, floor: float, qubits: int) -> np.ndarray:
    """The largest always is."""
    largest, ranks = eigenvalues.max(), np.argsort(np.argsort(-eigenvalues))
    floors = floor * np.where((ranks >= 2) & (qubits == 1), _THIRD_OF_A_QUBIT, _ABOVE_THE_FLOOR)
    return eigenvalues > np.clip(floors, _ROUNDING * largest, largest * (1 - _ROUNDING))


def of_pure_states(varying: Estimate, qubits: int) -> Estimate:
    """Factors from their part that varies, which has the same length for every row."""
    shared = np.full((len(varying.values), 1), 0.5**qubits)
    values = np.hstack([np.sqrt(shared), np.sqrt(1 - shared) * unit(varying.values)])
    return Estimate(values, np.hstack([0 * shared, varying.variances]))


def located(overlaps: Estimate, landmarks: np.ndarray, qubits: int) -> Estimate:
    """One group's factors of new rows, from their overlaps with the rows that have those factors."""
    inverse = np.linalg.pinv(landmarks[:, 1:], rcond=_ROUNDING).T
    varying = Estimate((overlaps.values - 0.5**qubits) @ inverse, overlaps.variances @ inverse**2)
    return of_pure_states(varying, qubits)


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
