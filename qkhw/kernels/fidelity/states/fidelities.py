"""From states and their variances to a Gram matrix. An amplitude is held as its real and imaginary part."""

from collections.abc import Sequence

import numpy as np

from qkhw.kernels.fidelity.products import Product, across, densities, stacked, times
from qkhw.kernels.mitigation import Estimate

_ROUNDING, _LEAST_KEPT = 1e-12, 0.5


class States(Product):
    def lifted(self, vectors: np.ndarray) -> np.ndarray:
        return densities(np.ascontiguousarray(vectors).view(complex))

    def slopes(self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        real, imaginary = ((weights * (rows @ each.T)) @ each for each in (columns, _times_i(columns)))
        return across(2 * (real + imaginary), rows)

    def estimate(self, rows: Estimate, columns: Estimate) -> Estimate:
        """The entries without the bias of noise, and their variances. Those that share a row err together."""
        whole = None
        for group in range(rows.values.shape[1]):
            values = self.entries(rows.values[:, group], columns.values[:, group])
            variances = np.add.outer(rows.variances[:, group, 0], columns.variances[:, group, 0])
            # Noise leads away from a state whichever way it goes, which draws an entry towards 1 / size.
            size = max(np.count_nonzero(rows.variances[0, group]) / 2, 2)
            variances *= values < 1 - _ROUNDING  # one state, measured once
            kept = (1 - 2 * size * variances).clip(_LEAST_KEPT)
            spread = (
                4 * variances * (values * (1 - values)).clip(0)
                + 8 * (variances * (1 - size * values)) ** 2 / size
            )
            part = Estimate((values - (1 - kept) / size) / kept, spread / kept**2)
            whole = part if whole is None else times(whole, part)
        assert whole is not None
        return whole


def held(groups: Sequence[Estimate]) -> Estimate:
    """As a `Product` takes them, from each group's complex states and its rows' variances."""
    values = [np.ascontiguousarray(each.values).view(float) for each in groups]
    variances = [
        np.broadcast_to(each.variances[:, None], own.shape) for each, own in zip(groups, values, strict=True)
    ]
    return Estimate(stacked(values), stacked(variances))


def _times_i(states: np.ndarray) -> np.ndarray:
    return (1j * np.ascontiguousarray(states).view(complex)).view(float)
