"""Matrix product states for many rows at once, cut down after every gate. They hold noisy operators too."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from qkhw.maps.layering import graph_of, walk


class TooEntangled(Exception):
    """A chain had to discard more than it was allowed to."""


def chain_order(
    width: int, pairs: Sequence[Sequence[int]], hint: Sequence[int] = ()
) -> tuple[list[int], np.ndarray]:
    """An order of the qubits in which few of these pairs straddle any one cut, and how many straddle each.

    The cuts include both ends. `hint` is a number for each qubit to sort by, such as its place on a chip,
    which is numbered row by row.
    """
    ends = np.array(pairs, int).reshape(-1, 2)

    def straddling(order: list[int]) -> np.ndarray:
        low, high = np.sort(np.argsort(order)[ends], axis=1).T + 1
        return np.cumsum(np.bincount(low, minlength=width + 1) - np.bincount(high, minlength=width + 1))

    def most(order: list[int]) -> int:
        return int(straddling(order).max())

    orders = [np.argsort(hint or range(width)).tolist(), walk(graph_of(width, pairs))]
    # No order does better than the gates of one pair, and SciPy takes a while to load.
    if min(map(most, orders)) > max(Counter(map(frozenset, pairs)).values(), default=0):
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        links = coo_array((np.ones(len(ends)), tuple(ends.T)), (width, width))
        orders.append(reverse_cuthill_mckee(links.tocsr()).tolist())
    best = min(orders, key=most)
    return best, straddling(best)


class Chain:
    """Each site's tensor is (rows, left bond, values, variants, right bond). Gates act on the values only.

    Args:
        start: A product to start from: (values, variants) for each site, each of length 1.
        tolerance: The share of the squared length that one cut may discard to save work.
        most_bond: A cut discards whatever it takes to keep to this.
        most_discarded: In all, for any row. Beyond it, `apply` raises TooEntangled.
    """

    def __init__(
        self, start: Iterable[np.ndarray], rows: int, tolerance: float, most_bond: int, most_discarded: float
    ) -> None:
        self.sites = [np.broadcast_to(each[None, :, :, None], (rows, 1, *each.shape, 1)) for each in start]
        self.discarded = np.zeros(rows)
        self._tolerance, self._most_bond, self._most_discarded = tolerance, most_bond, most_discarded
        # The Schmidt values left of each site. They only guide the cuts, so noise may skew them.
        self._schmidt = [np.ones((rows, 1), self.sites[0].real.dtype)] * len(self.sites)

    def apply(self, at: Sequence[int], matrix: np.ndarray) -> None:
        """`matrix` may have a first axis of rows. For two sites, the first is its slower index."""
        site = self.sites[at[0]]
        matrix = matrix.astype(site.dtype).reshape(-1, 1, *matrix.shape[-2:])
        if len(at) == 1:
            self.sites[at[0]] = (matrix @ site.reshape(*site.shape[:3], -1)).reshape(site.shape)
            return
        if at[0] > at[1]:
            matrix = matrix.reshape(-1, *[site.shape[2]] * 4).transpose(0, 2, 1, 4, 3).reshape(matrix.shape)
        between = range(min(at), max(at) - 1)
        for first in between:
            self._on_neighbours(first, None)
        self._on_neighbours(max(at) - 1, matrix)
        for first in reversed(between):
            self._on_neighbours(first, None)

    def _on_neighbours(self, first: int, matrix: np.ndarray | None) -> None:
        """None swaps them."""
        a, b = self.sites[first : first + 2]
        (rows, left, values, variants, bond), right = a.shape, b.shape[-1]
        both = a.swapaxes(2, 3).reshape(rows, -1, bond) @ b.reshape(rows, bond, -1)
        if matrix is None:
            both = both.reshape(rows, left, variants, values, values, variants, right).transpose(
                0, 1, 5, 4, 3, 2, 6
            )
        else:
            both = matrix @ both.reshape(rows, left * variants, values**2, -1)
        both = both.reshape(rows, left * variants * values, -1)
        weighed = both * np.repeat(self._schmidt[first], variants * values, axis=1)[..., None]
        basis, self._schmidt[first + 1] = self._leading(weighed)
        self.sites[first] = (both @ basis).reshape(rows, left, variants, values, -1).swapaxes(2, 3)
        self.sites[first + 1] = _adjoint(basis).reshape(rows, -1, values, variants, right)

    def _leading(self, matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The right singular vectors to keep, and their values. Eigenvectors are quicker than an SVD."""
        is_wide, adjoints = matrices.shape[1] < matrices.shape[2], _adjoint(matrices)
        squares, vectors = np.linalg.eigh(matrices @ adjoints if is_wide else adjoints @ matrices)
        squares = squares.clip(0) / squares.sum(axis=1, keepdims=True)
        lost = np.cumsum(squares, axis=1)
        cut = max(int((lost.max(axis=0) <= self._tolerance).sum()), squares.shape[1] - self._most_bond)
        self.discarded += lost[:, cut - 1] if cut else 0
        if self.discarded.max() > self._most_discarded:
            raise TooEntangled
        kept = np.ascontiguousarray(vectors[:, :, cut:][:, :, ::-1])
        return np.linalg.qr(adjoints @ kept).Q if is_wide else kept, np.sqrt(squares[:, cut:][:, ::-1])


def _adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)
