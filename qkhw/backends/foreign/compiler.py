"""From qkhw's programs, which are placed and routed already, to a backend's own gates."""

import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import Gate
from qiskit.exceptions import QiskitError
from qiskit.synthesis.one_qubit.one_qubit_decompose import ONE_QUBIT_EULER_BASIS_GATES
from qiskit.transpiler import PassManager, Target, generate_preset_pass_manager
from qiskit.transpiler.passes import Optimize1qGatesDecomposition

from qkhw.backends.foreign.names import coupling_beside_gates, noise_model_of
from qkhw.devices import NativeProgram, Op, Tile
from qkhw.devices.circuits import REGISTER
from qkhw.errors import InputError

VIRTUAL_GATES = ("rz", "p", "u1")  # turns of the frame, which take no pulse
DIRECT_ENTANGLERS = ("cx", "cz", "ecr")  # those that programs are written in


class Compiler:
    """Raises InputError if the backend's gates cannot make every circuit.

    Attributes:
        target: The backend's, which some build anew at every look.
        turns: The one-qubit gates that may be used.
        entanglers: The two-qubit gates likewise, the most convenient first.
    """

    def __init__(self, backend: Any) -> None:
        self.target, self._name, self._lock = backend.target, backend.name, threading.Lock()
        self.turns, self.entanglers = _gates(self.target, 1), _gates(self.target, 2)
        if not self.target.operation_names:
            raise InputError(
                f"{self._name} lists no gates, as some backends do once they are pickled; "
                "make it anew in this process, and use n_jobs=1"
            )
        if model := noise_model_of(backend):
            self._keep_to_noisy_gates(set(model.noise_instructions))
        if model or coupling_beside_gates(self.target):
            basis = [*self.turns, *self.entanglers[:1]]
            self._passes = generate_preset_pass_manager(0, basis_gates=basis)
            merging = Optimize1qGatesDecomposition(basis=basis)
        else:
            self._passes = generate_preset_pass_manager(0, backend=backend)
            merging = Optimize1qGatesDecomposition(target=self.target)
        # Only single turns are merged: cancelling two-qubit gates would undo the folds of extrapolation.
        self._passes.init = self._passes.layout = self._passes.routing = None
        self._passes.optimization = PassManager([merging])

    def _keep_to_noisy_gates(self, noisy: set[str]) -> None:
        """Aer also offers gates that the model says nothing of, which would miss its noise."""
        self.entanglers = ([name for name in self.entanglers if name in noisy] or self.entanglers)[:1]
        if (on_gates := noisy - {"measure", "reset"}) and on_gates <= {"id", "delay"}:
            warnings.warn(
                "idle gates are left out of every circuit, so the model's noise on them is missed; "
                "put it on sx and x, or on u",
                stacklevel=2,
            )
        own = [name for name in self.turns if name in noisy or name == "rz"]
        if any(set(own) >= set(gates) for gates in ONE_QUBIT_EULER_BASIS_GATES.values()):
            self.turns = own
        elif missed := sorted(set(own) - {"rz", "id"}):
            warnings.warn(
                f"circuits cannot be made of {', '.join(missed)} alone, so they will miss most of the "
                "model's one-qubit noise; put it on sx and x, or on u",
                stacklevel=2,
            )

    def compiled(self, ops: Sequence[Op], tile: Tile, angles: Sequence[float]) -> QuantumCircuit:
        circuit = QuantumCircuit(max(tile) + 1)
        for op in ops:
            turn = op.offset + (0 if op.slot is None else op.sign * angles[op.slot])
            parameters = [math.remainder(turn, math.tau)] if op.name == "rz" else []
            getattr(circuit, op.name)(*parameters, *(tile[position] for position in op.qubits))
        try:
            with self._lock:  # passes keep state
                return self._passes.run(circuit)
        except QiskitError as error:
            raise InputError(
                f"Qiskit cannot compile for the gates of {self._name}: {error.message[:200]}"
            ) from None

    def count(self, ops: Sequence[Op], tile: Tile) -> tuple[int, int, int]:
        """One-qubit gates, two-qubit gates and depth, at angles that allow no shortcut."""
        circuit = self.compiled(ops, tile, np.linspace(0.3, 1.3, len(ops)).tolist())
        pulses = [len(step.qubits) for step in circuit.data if step.name not in VIRTUAL_GATES]
        return pulses.count(1), pulses.count(2), circuit.depth(lambda step: step.name not in VIRTUAL_GATES)

    def circuits(
        self, copies: Sequence[NativeProgram], angles: np.ndarray, rows: np.ndarray, qubits: int
    ) -> Iterator[QuantumCircuit]:
        """One for each of a pub's rows, measured as `qiskit_circuit` is. An input is compiled only once."""
        measured = [qubit for copy in copies for qubit in copy.tile]
        parts: dict[tuple[int, int, int], QuantumCircuit] = {}
        for row in rows.tolist():
            circuit = QuantumCircuit(max(qubits, max(measured) + 1))
            circuit.add_register(ClassicalRegister(len(measured), REGISTER))
            for section in range(rows.shape[2]):
                for at, copy in enumerate(copies):
                    if (key := (section, at, row[at][section])) not in parts:
                        parts[key] = self.compiled(copy.sections[section], copy.tile, angles[key[2]])
                    circuit.compose(parts[key], inplace=True, copy=False)
                circuit.barrier(measured)
            circuit.measure(measured, range(len(measured)))
            yield circuit


def _gates(target: Target, width: int) -> list[str]:
    names = [
        name
        for name in sorted(target.operation_names)
        if isinstance(gate := target.operation_from_name(name), Gate) and gate.num_qubits == width
    ]
    return [name for name in DIRECT_ENTANGLERS if name in names] + [
        name for name in names if name not in (*DIRECT_ENTANGLERS, "swap")
    ]
