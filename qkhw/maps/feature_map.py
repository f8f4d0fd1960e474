"""The one immutable feature map that both searches, every backend and saved models share."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from qkhw.errors import InputError
from qkhw.maps.angle import Angle
from qkhw.maps.gate import GATE_WIDTHS, ROTATIONS, Gate
from qkhw.maps.normal_form import Rotation, normal_form
from qkhw.maps.simplify import simplify
from qkhw.stored import require

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


@dataclass(frozen=True)
class FeatureMap:
    """The circuit U(x) of the kernel K(x, x′) = |⟨0|U†(x′) U(x)|0⟩|²."""

    qubits: int
    features: int
    gates: tuple[Gate, ...] = ()

    @cached_property
    def simplified(self) -> FeatureMap:
        """The same kernel without the gates that cannot change it: what is costed and run."""
        return FeatureMap(self.qubits, self.features, simplify(self.gates))

    @cached_property
    def rotations(self) -> tuple[Rotation, ...]:
        return normal_form(self.qubits, self.gates)

    @cached_property
    def key(self) -> str:
        """Equal keys mean equal kernels, and most ways to spell one kernel share a key."""
        # Fourteen digits, so that the order in which angles were added up does not matter.
        spelled = [(x, z, [(m, f"{c:.13e}") for m, c in angle.terms]) for x, z, angle in self.rotations]
        return hashlib.blake2b(repr(spelled).encode(), digest_size=16).hexdigest()

    @property
    def gate_cost(self) -> int:
        """Chen and Chern's count: rotations + 2·H + 5·CNOT, other gates as they decompose into those."""
        return sum(_paper_cost(gate.name) for gate in self.gates)

    def to_qiskit(self) -> QuantumCircuit:
        from qkhw.maps.qiskit_io import to_qiskit

        return to_qiskit(self)

    def to_json(self) -> dict[str, Any]:
        gates = [
            [name, list(qubits), None if angle is None else angle.to_json()]
            for name, qubits, angle in self.gates
        ]
        return {"qubits": self.qubits, "features": self.features, "gates": gates}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> FeatureMap:
        require(type(stored["qubits"]) is type(stored["features"]) is int, "a circuit's size is damaged")
        gates = tuple(
            Gate(name, tuple(qubits), None if angle is None else Angle.from_json(angle))
            for name, qubits, angle in stored["gates"]
        )
        for name, qubits, angle in gates:
            on_the_map = {qubit for qubit in qubits if type(qubit) is int and 0 <= qubit < stored["qubits"]}
            is_a_gate = len(qubits) == len(on_the_map) == GATE_WIDTHS.get(name)
            require(
                is_a_gate and (angle is None) != (name in ROTATIONS), f"{name} on {qubits} is no gate here"
            )
            used = angle.features if angle else ()
            require(all(0 <= feature < stored["features"] for feature in used), "an angle takes no feature")
        return FeatureMap(stored["qubits"], stored["features"], gates)


def angle_table(angles: Sequence[Angle], rows: np.ndarray) -> np.ndarray:
    """Every angle for every row of features, as (rows, angles)."""
    table = np.empty((len(rows), len(angles)))
    columns = np.asarray(rows, dtype=float).T
    with np.errstate(all="ignore"):
        for position, angle in enumerate(angles):
            table[:, position] = angle.evaluate(columns)
    if not np.isfinite(table).all():
        raise InputError(
            "the feature map gives an angle that is not a finite number for some rows; scale them"
        )
    return table


def _paper_cost(name: str) -> int:
    if name in ROTATIONS and len(name) == 3:
        # Two CNOTs round an RZ, with an H (for X) or a rotation (for Y) on either side of a qubit.
        return 11 + 4 * name.count("x") + 2 * name.count("y")
    return {"h": 2, "cx": 5, "cz": 9}.get(name, 1)
