"""Qiskit circuits among the candidates of scikit-learn's parameter searches.

To lay out `cv_results_`, a search makes a NumPy array of each parameter's values. NumPy takes a circuit for
a list of gates and asks for their matrices, which fails for unbound ones once all the fits are paid for. No
estimator is consulted on the way, so the function that does it is wrapped. Other values pass untouched.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import wraps
from typing import Any

from qiskit import QuantumCircuit
from sklearn.model_selection import _search

_LAYING_OUT = "_yield_masked_array_for_each_param"


class _Boxed:
    """NumPy leaves it alone."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self.circuit = circuit


def admit_circuits() -> None:
    if (original := getattr(_search, _LAYING_OUT, None)) is None:
        return

    @wraps(original)
    def columns(candidates: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, Any]]:
        boxed = [
            {
                name: _Boxed(value) if isinstance(value, QuantumCircuit) else value
                for name, value in each.items()
            }
            for each in candidates
        ]
        for name, column in original(boxed):
            for at, value in enumerate(column.data):
                if isinstance(value, _Boxed):
                    column.data[at] = value.circuit
            yield name, column

    setattr(_search, _LAYING_OUT, columns)
