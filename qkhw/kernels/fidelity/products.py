"""A fidelity kernel as the product over a map's unconnected groups, from a vector for each row and group.

Vectors are held as (rows, groups, numbers), with zeros after those of a narrower group.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from qkhw.kernels.mitigation import Estimate

_TINY = 1e-12
_ENTRIES_IN_CACHE = 1 << 16
_LEAST_ENTRY, _ROWS_COMPARED = 0.005, 50


def stacked(vectors: Sequence[np.ndarray]) -> np.ndarray:
    """From each group's (rows, numbers)."""
    whole = np.zeros((len(vectors[0]), len(vectors), max(each.shape[1] for each in vectors)))
    for group, own in enumerate(vectors):
        whole[:, group, : own.shape[1]] = own
    return whole


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _TINY)


def across(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Each without its part along a unit vector."""
    return vectors - directions * (vectors * directions).sum(axis=1, keepdims=True)


def densities(states: np.ndarray) -> np.ndarray:
    """From complex states to real vectors whose inner products are the fidelities."""
    matrices = (states[:, :, None] * states[:, None, :].conj()).reshape(len(states), -1)
    return matrices.real + matrices.imag


def times(first: Estimate, second: Estimate) -> Estimate:
    """The product of independent estimates."""
    variances = first.values**2 * second.variances + second.values**2 * first.variances
    return Estimate(first.values * second.values, variances + first.variances * second.variances)


class Product(ABC):
    """How two rows' vectors give a group's entry."""

    def values(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        product, step = np.ones((len(rows), len(columns))), max(_ENTRIES_IN_CACHE // len(columns), 1)
        for own, others in _by_group(rows, columns):
            own, others = self.lifted(own), self.lifted(others).T.copy()
            for first in range(0, len(rows), step):
                product[first : first + step] *= own[first : first + step] @ others
        return product

    def entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Of one group."""
        return self.lifted(rows) @ self.lifted(columns).T

    def is_concentrated(self, rows: np.ndarray) -> bool:
        """Whether different rows have next to nothing in common, however well each group is measured."""
        values = self.values(rows[:_ROWS_COMPARED], rows)
        between = values[values < 1 - _LEAST_ENTRY]
        return bool(len(between)) and bool(between.max() < _LEAST_ENTRY)

    def decision_variances(
        self, values: np.ndarray, rows: Estimate, columns: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """What the errors of the rows' vectors add to `values @ weights`, to first order."""
        found = np.zeros((len(values), weights.shape[1]))
        for own, variances, others in _by_group(*rows, columns):
            entries = self.entries(own, others)
            of_other_groups = values / np.where(np.abs(entries) < _TINY, _TINY, entries)
            for head, own_weights in enumerate(weights.T):
                slopes = self.slopes(own, others, of_other_groups * own_weights)
                found[:, head] += (slopes**2 * variances).sum(axis=1)
        return found

    @abstractmethod
    def lifted(self, vectors: np.ndarray) -> np.ndarray:
        """One group's, as real vectors whose inner products are its entries."""

    @abstractmethod
    def slopes(self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient of each row's weighted sum of `entries`, in the ways that its vector can move."""


def _by_group(*arrays: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Without the zeros after a narrow group's numbers. Amplitudes stay in whole pairs."""
    for group in zip(*(each.swapaxes(0, 1) for each in arrays), strict=True):
        last = np.flatnonzero(np.any([each.any(axis=0) for each in group], axis=0))[-1]
        yield tuple(np.ascontiguousarray(each[:, : last // 2 * 2 + 2]) for each in group)
