"""Feature maps from and to Qiskit circuits."""

from collections.abc import Iterator, Mapping, Sequence
from math import pi

from qiskit import QuantumCircuit, transpile
from qiskit.circuit import (
    Barrier,
    ControlFlowOp,
    Delay,
    Parameter,
    ParameterVector,
    Reset,
)
from qiskit.exceptions import QiskitError

from qkhw import limits
from qkhw.errors import InputError
from qkhw.maps.angle import Angle
from qkhw.maps.expressions import read_angle
from qkhw.maps.feature_map import FeatureMap
from qkhw.maps.gate import Gate
from qkhw.maps.parameters import features_and_weights

_SHARED_NAMES = {name: name for name in ("h", "cx", "cz", "rx", "ry", "rz", "rxx", "ryy", "rzz", "rzx")}
_NAMES = _SHARED_NAMES | {"p": "rz"}  # equal up to a global phase, which no kernel sees
_QISKITS_OWN = ("qiskit.circuit.library", "qiskit.circuit.annotated_operation", "qiskit.quantum_info")
_INTO_Z = {"x": (("h",), ("h",)), "y": (("sx",), ("sxdg",)), "z": ((), ())}
_FIXED_ROTATIONS = {"x": ("rx", pi), "sx": ("rx", pi / 2), "sxdg": ("rx", -pi / 2)}


def from_qiskit(circuit: QuantumCircuit, trainable: Sequence[str] = ()) -> FeatureMap:
    """The map of a unitary circuit with one parameter per feature, in natural order (x2 before x10).

    The parameters that `trainable` names become its weights.
    """
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"a feature map must be a Qiskit circuit, not {type(circuit).__name__}")
    limits.QUBITS.check(circuit.num_qubits, "The circuit")
    by_name = {parameter.name: parameter for parameter in circuit.parameters}
    features, weights = features_and_weights(by_name, trainable)
    if circuit.num_clbits:
        circuit = circuit.remove_final_measurements(inplace=False)
    gates = gates_of(circuit, {by_name[name]: index for index, name in enumerate(features + weights)})
    return FeatureMap(circuit.num_qubits, len(by_name), gates, tuple(weights))


def gates_of(circuit: QuantumCircuit, features: Mapping[Parameter, int]) -> tuple[Gate, ...]:
    """The circuit up to a global phase, given which feature each parameter stands for."""
    limits.GATES.check(len(circuit) - circuit.count_ops().get("barrier", 0), "The circuit")
    standard = circuit
    if not all(instruction.is_standard_gate() for instruction in circuit.data):
        standard = QuantumCircuit(circuit.num_qubits)
        _write_out(circuit, range(circuit.num_qubits), standard)
    if not set(standard.count_ops()) <= {*_NAMES, *_FIXED_ROTATIONS}:
        try:
            standard = transpile(
                standard, basis_gates=list(_SHARED_NAMES), optimization_level=0, qubits_initially_zero=False
            )
        except QiskitError as error:
            raise InputError(f"the circuit cannot be written in standard gates: {error.message}") from error
        limits.GATES.check(len(standard), "The circuit")
    return tuple(_gates(standard, features))


def _write_out(circuit: QuantumCircuit, qubits: Sequence[int], into: QuantumCircuit) -> None:
    """Append the circuit with users' own gates replaced by their definitions, since a name proves nothing."""
    places = dict(zip(circuit.qubits, qubits, strict=True))
    for instruction in circuit.data:
        operation, targets = instruction.operation, [places[qubit] for qubit in instruction.qubits]
        if isinstance(operation, Barrier | Delay):
            continue
        if instruction.clbits or isinstance(operation, Reset | ControlFlowOp):
            raise InputError(f"a feature map must be unitary, but the circuit holds a {operation.name}")
        if instruction.is_standard_gate() or type(operation).__module__.startswith(_QISKITS_OWN):
            into.append(operation, targets, copy=False)
            limits.GATES.check(len(into), "The circuit")
        elif operation.definition is None:
            raise InputError(f"the circuit's gate {operation.name} has no definition")
        else:
            _write_out(operation.definition, targets, into)


def _gates(circuit: QuantumCircuit, features: Mapping[Parameter, int]) -> Iterator[Gate]:
    positions = {qubit: position for position, qubit in enumerate(circuit.qubits)}
    for instruction in circuit.data:
        name, qubits = instruction.name, tuple(positions[qubit] for qubit in instruction.qubits)
        if name in _FIXED_ROTATIONS:
            rotation, angle = _FIXED_ROTATIONS[name]
            yield Gate(rotation, qubits, Angle.constant(angle))
        elif name in _NAMES:
            yield Gate(_NAMES[name], qubits, *(read_angle(value, features) for value in instruction.params))
        else:
            raise InputError(f"a feature map must be unitary, but the circuit holds a {name}")


def to_qiskit(feature_map: FeatureMap) -> QuantumCircuit:
    """The map as a circuit over the parameters x[0], x[1], …."""
    circuit = QuantumCircuit(feature_map.qubits, name="feature_map")
    x = ParameterVector("x", feature_map.features)
    for name, qubits, angle in feature_map.gates:
        values = [] if angle is None else [angle.evaluate(x)]
        if name in _SHARED_NAMES:
            getattr(circuit, name)(*values, *qubits)
            continue
        # Qiskit has no gate of this name: turn both axes into Z round an RZZ.
        turns = [(qubit, *_INTO_Z[axis]) for qubit, axis in zip(qubits, name[1:], strict=True)]
        for qubit, there, _ in turns:
            for gate in there:
                getattr(circuit, gate)(qubit)
        circuit.rzz(*values, *qubits)
        for qubit, _, back in turns:
            for gate in back:
                getattr(circuit, gate)(qubit)
    return circuit


def with_every_feature(feature_map: FeatureMap) -> FeatureMap:
    """The same kernel with an idle RZ on |0⟩ for each unused feature, so that exports bind a whole row."""
    used = feature_map.used_features
    idle = [
        Gate("rz", (0,), Angle.feature(index)) for index in range(feature_map.features) if index not in used
    ]
    return FeatureMap(feature_map.qubits, feature_map.features, (*idle, *feature_map.gates))
