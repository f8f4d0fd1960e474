"""A Qiskit circuit with only Qiskit's own gates left in it."""

from collections.abc import Mapping, Sequence
from math import prod

from qiskit import QuantumCircuit, transpile
from qiskit.circuit import (
    AnnotatedOperation,
    Barrier,
    ControlFlowOp,
    Delay,
    ForLoopOp,
    Operation,
    Parameter,
    PowerModifier,
    Reset,
)
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate
from qiskit.exceptions import QiskitError

from qkhw import limits
from qkhw.errors import InputError
from qkhw.maps.amplitudes import amplitude_gates
from qkhw.maps.angle import Angle
from qkhw.maps.evolutions import exact_evolution
from qkhw.maps.expressions import read_angle

BASIS = ("h", "cx", "cz", "rx", "ry", "rz", "rxx", "ryy", "rzz", "rzx")
_QISKITS_OWN = ("qiskit.circuit.library", "qiskit.quantum_info")
# The class in qiskit-machine-learning's raw feature vector, which has no definition until it is bound.
_AMPLITUDE_ENCODING = "ParameterizedInitialize"


class WrittenOut:
    """Loops are unrolled, and users' own gates replaced by their definitions, since a name proves nothing.

    Attributes:
        angles: What the parameters stand for that were added to it, which Qiskit could not express.
    """

    def __init__(
        self, circuit: QuantumCircuit, features: Mapping[Parameter, int], keeps_phase: bool = False
    ) -> None:
        self.circuit, self.angles = QuantumCircuit(circuit.num_qubits), dict[Parameter, Angle]()
        self._features, self._keeps_phase, self._rounds = features, keeps_phase, 0
        self._add(circuit, range(circuit.num_qubits))

    def _add(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> None:
        places = dict(zip(circuit.qubits, qubits, strict=True))
        if self._keeps_phase:
            self.circuit.global_phase += circuit.global_phase
        for instruction in circuit.data:
            operation, targets = instruction.operation, [places[qubit] for qubit in instruction.qubits]
            if isinstance(operation, Barrier | Delay):
                continue
            if isinstance(operation, ForLoopOp):
                self._add_loop(operation, targets)
            elif instruction.clbits or isinstance(operation, ControlFlowOp):
                raise InputError(f"a feature map must be unitary, but the circuit holds a {operation.name}")
            elif type(operation).__name__ == _AMPLITUDE_ENCODING:
                self._add_amplitudes([read_angle(each, self._features) for each in operation.params], targets)
            elif isinstance(operation, PauliEvolutionGate | HamiltonianGate):
                self.circuit.compose(exact_evolution(operation), targets, inplace=True)
            elif isinstance(operation, AnnotatedOperation):
                self._add_annotated(operation, targets)
            elif instruction.is_standard_gate() or _is_qiskits_own(operation):
                self.circuit.append(operation, targets, copy=False)
            elif operation.definition is None:
                raise InputError(f"the circuit's gate {operation.name} has no definition")
            else:
                self._add(operation.definition, targets)
            limits.GATES.check(len(self.circuit), "The circuit")

    def _add_loop(self, loop: ForLoopOp, qubits: Sequence[int]) -> None:
        values, variable, body = loop.params
        self._rounds += len(values)
        limits.GATES.check(self._rounds / 2, "The circuit")  # nested loops have fewer outer rounds than inner
        for value in values:
            self._add(
                body.assign_parameters({variable: value}) if variable in body.parameters else body, qubits
            )

    def _add_annotated(self, operation: AnnotatedOperation, qubits: Sequence[int]) -> None:
        """A gate that is controlled, inverted or raised to a power."""
        base = QuantumCircuit(operation.base_op.num_qubits)
        base.append(operation.base_op, base.qubits)
        if not base.data[0].is_standard_gate():
            # A control makes the global phase visible.
            base = in_basis(WrittenOut(base, self._features, keeps_phase=True).circuit)
            if "reset" in base.count_ops():
                raise InputError(
                    "a gate that resets or initialises cannot be controlled, inverted or repeated"
                )
            operation = AnnotatedOperation(base.to_gate(), operation.modifiers)
        repeats = prod(abs(each.power) for each in operation.modifiers if isinstance(each, PowerModifier))
        limits.GATES.check(repeats * len(base), "The circuit")
        self.circuit.append(operation, qubits, copy=False)

    def _add_amplitudes(self, amplitudes: Sequence[Angle], qubits: Sequence[int]) -> None:
        self.circuit.reset(qubits)
        for name, places, angle in amplitude_gates(amplitudes):
            stand_ins = {} if angle is None else {Parameter(f"__amplitude_{len(self.angles)}"): angle}
            self.angles |= stand_ins
            getattr(self.circuit, name)(*stand_ins, *(qubits[place] for place in places))


def in_basis(circuit: QuantumCircuit) -> QuantumCircuit:
    try:
        circuit = transpile(
            circuit, basis_gates=list(BASIS), optimization_level=0, qubits_initially_zero=False
        )
    except QiskitError as error:
        raise InputError(f"the circuit cannot be written in standard gates: {error.message}") from error
    limits.GATES.check(len(circuit), "The circuit")
    return circuit


def _is_qiskits_own(operation: Operation) -> bool:
    return isinstance(operation, Reset) or (type(operation).__module__ or "").startswith(_QISKITS_OWN)
