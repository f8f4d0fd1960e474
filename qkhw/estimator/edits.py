"""Telling whether a circuit was edited. Qiskit's own comparison is slow, and fails on some unbound gates."""

from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction


class AsRead:
    """What a circuit held at one moment. In doubt, it counts as edited."""

    def __init__(self, circuit: Any) -> None:
        self._circuit, self._instructions = circuit, _instructions(circuit)

    def still_is(self, circuit: Any) -> bool:
        now, then = _instructions(circuit), self._instructions
        return circuit is self._circuit and len(now) == len(then) and all(map(_is_same, now, then))


def _instructions(circuit: Any) -> list[CircuitInstruction]:
    return list(circuit.data) if isinstance(circuit, QuantumCircuit) else []  # qkhw's own maps are frozen


def _is_same(now: CircuitInstruction, then: CircuitInstruction) -> bool:
    if all(each.is_standard_gate() or each.is_directive() for each in (now, then)):
        return bool(now == then)
    return now.operation is then.operation and now.qubits == then.qubits
