"""What a device would make of states, told from the exact ones before any shot is bought."""

from collections.abc import Sequence

import numpy as np

from qkhw.kernels.fidelity.products import unit
from qkhw.kernels.fidelity.states.fidelities import States, held
from qkhw.kernels.interface import Forecast, Gram, GramRequest
from qkhw.kernels.mitigation import Estimate, Mitigation
from qkhw.maps import FeatureMap
from qkhw.simulate.amplitudes import amplitudes

# A reconstruction's variance in one direction, times all its shots, without noise. The least possible is 1/2.
_VARIANCE_OF_A_SHOT = 0.6
_POWER_OF_SIGNAL = 3


class StateForecast(Forecast):
    """Each group keeps its own share of the `signals`, and its state errs alike in every direction."""

    def __init__(
        self, request: GramRequest, maps: Sequence[FeatureMap], signals: np.ndarray, bases: int
    ) -> None:
        variances = _VARIANCE_OF_A_SHOT / bases / signals.clip(1e-3) ** _POWER_OF_SIGNAL

        def of_one_shot(X: np.ndarray) -> Estimate:
            states = [amplitudes(each, X) for each in maps]
            return held(list(map(Estimate, states, variances[:, None] / _sharers(states))))

        self._rows = of_one_shot(request.rows)
        self._columns = None if request.columns is None else of_one_shot(request.columns).values

    def drawn(self, shots: float, draw: int) -> Gram:
        exact, variances = self._rows.values, self._rows.variances / shots
        noise = np.random.default_rng(draw).normal(size=exact.shape[::-1]).T
        rows = Estimate(unit(exact + np.sqrt(variances) * noise), variances)
        columns = rows if self._columns is None else Estimate(self._columns, np.zeros_like(self._columns))
        values = States().values(rows.values, columns.values)
        # As if the state were one group, which is far quicker.
        errors = np.sqrt(8 * variances[..., 0].mean() * (values * (1 - values)).clip(0))
        return Gram(values, errors, values, 1.0, shots, rows.values, np.sqrt(variances))

    def mean(self, mitigation: Mitigation) -> Gram:
        return Gram.noiseless(States().values(self._rows.values, self._exact_columns), self._rows.values)

    def squared_error(self, weights: np.ndarray, shots: float) -> np.ndarray:
        rows, columns = self._rows._replace(variances=self._rows.variances / shots), self._exact_columns
        return States().decision_variances(States().values(rows.values, columns), rows, columns, weights)

    def resolves(self, shots: float) -> bool:
        first, others = self._rows.values[:1].swapaxes(0, 1), self._rows.values.swapaxes(0, 1)
        distances = 1 - np.array([each.mean() for each in map(States().entries, first, others)])
        stands_out = distances > 2 * self._rows.variances.mean(axis=0).sum(axis=1) / shots
        return bool(stands_out.any()) and not States().is_concentrated(self._rows.values)

    @property
    def _exact_columns(self) -> np.ndarray:
        return self._rows.values if self._columns is None else self._columns


def _sharers(states: Sequence[np.ndarray]) -> np.ndarray:
    """As (groups, rows): how many different inputs give the group that row's state, and so share shots."""
    # Sorting one number for each state is far quicker than sorting the states.
    marks = np.array(
        [each.view(float) @ np.sqrt(np.arange(2, 2 + 2 * each.shape[1]) + np.pi) for each in states]
    ).round(12)
    of_rows: np.ndarray = np.sqrt(np.arange(len(marks)) + np.exp(1)) @ marks
    _, inputs = np.unique(of_rows, return_index=True)
    distinct = np.sort(marks[:, inputs])
    counts = [
        np.searchsorted(own, each, "right") - np.searchsorted(own, each)
        for own, each in zip(distinct, marks, strict=True)
    ]
    return np.maximum(counts, 1)
