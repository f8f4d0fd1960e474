"""The one immutable feature map that both searches, every backend and saved models share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from qkhw.errors import InputError
from qkhw.maps.angle import Angle, Call
from qkhw.maps.gate import GATE_WIDTHS, ROTATIONS, Gate
from qkhw.stored import Index, Stored, require

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

_VALUES_SHOWN = 4
_NUMBERS_KEPT = 10_000_000


@dataclass(frozen=True)
class FeatureMap(Stored):
    """The circuit U(x) that turns a row of features into the state U(x)|0…0⟩.

    Attributes:
        qubits: The circuit's width.
        features: How many numbers a row has.
        gates: In the order in which they act. Their angles are functions of the features.
        weights: The names of the last features, if those are to be trained. It runs once it is `bound`.
    """

    qubits: Index
    features: Index
    gates: tuple[Gate, ...] = ()
    weights: tuple[str, ...] = ()

    omitted_if_empty = ("weights",)

    @property
    def columns(self) -> int:
        """The features that come from a table."""
        return self.features - len(self.weights)

    def bound(self, weights: Sequence[float]) -> FeatureMap:
        """With these values in place of its weights."""
        values = [*map(Angle.feature, range(self.columns)), *map(Angle.constant, weights)]
        gates = (gate._replace(angle=gate.angle and gate.angle.of(values)) for gate in self.gates)
        return FeatureMap(self.qubits, self.columns, tuple(gates))

    @property
    def depends_on_data(self) -> bool:
        return any(gate.depends_on_data for gate in self.gates)

    @property
    def data_angles(self) -> list[Angle]:
        """The angles that depend on the data, in the order of their gates."""
        return [gate.angle for gate in self.gates if gate.angle and gate.depends_on_data]

    @property
    def is_linear(self) -> bool:
        """Whether no angle multiplies columns together or takes a function of one. Weights are none."""

        def degree(factor: int | Call) -> int:
            if isinstance(factor, int):
                return int(factor < self.columns)
            return 2 * any(
                min(each.features, default=self.columns) < self.columns for each in factor.arguments
            )

        return all(
            sum(map(degree, monomial)) < 2 for angle in self.data_angles for monomial, _ in angle.terms
        )

    @property
    def used_features(self) -> set[int]:
        return set().union(*(gate.angle.features for gate in self.gates if gate.angle))

    @property
    def gate_cost(self) -> int:
        """Chen and Chern's count: rotations + 2·H + 5·CNOT, other gates as they decompose into those."""
        return sum(_paper_cost(gate.name) for gate in self.gates)

    def to_qiskit(self) -> QuantumCircuit:
        from qkhw.maps.qiskit_io import to_qiskit

        return to_qiskit(self)

    def check_whole(self) -> None:
        for name, qubits, angle in self.gates:
            on_the_map = {qubit for qubit in qubits if qubit < self.qubits}
            is_a_gate = len(qubits) == len(on_the_map) == GATE_WIDTHS.get(name)
            require(
                is_a_gate and (angle is None) != (name in ROTATIONS), f"{name} on {qubits} is no gate here"
            )
        require(all(0 <= each < self.features for each in self.used_features), "an angle takes no feature")


def angle_table(angles: Sequence[Angle], rows: np.ndarray) -> np.ndarray:
    """Every angle for every row of features, as (rows, angles). Raises InputError if one is undefined."""
    table = unchecked_angles(angles, rows)
    if not np.isfinite(table).all():
        row, position = np.argwhere(~np.isfinite(table))[0]
        values = [f"x{at} = {rows[row][at]:g}" for at in sorted(angles[position].features)]
        shown = ", ".join(values[:_VALUES_SHOWN]) + ", ..." * (len(values) > _VALUES_SHOWN)
        raise InputError(
            f"the feature map gives an angle that is not a finite number for a row with {shown}; "
            "scale the rows into the map's domain"
        )
    return table


def unchecked_angles(angles: Sequence[Angle], rows: np.ndarray) -> np.ndarray:
    """The same, with NaN or an infinity for an undefined angle."""
    table, known = np.empty((len(rows), len(angles))), dict[int, Any]()
    columns = np.asarray(rows, dtype=float).T
    with np.errstate(all="ignore"):
        for position, angle in enumerate(angles):
            table[:, position] = angle.evaluate(columns, known)
            if len(known) * len(rows) > _NUMBERS_KEPT:
                known.clear()
    return table


def _paper_cost(name: str) -> int:
    if name in ROTATIONS and len(name) == 3:
        # Two CNOTs round an RZ, with an H (for X) or a rotation (for Y) on either side of a qubit.
        return 11 + 4 * name.count("x") + 2 * name.count("y")
    return {"h": 2, "cx": 5, "cz": 9}.get(name, 1)
