"""Feature maps from and to Qiskit circuits."""

from collections.abc import Iterator, Mapping, Sequence
from math import pi
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector

from qkhw import limits
from qkhw.errors import InputError
from qkhw.maps.angle import Angle
from qkhw.maps.expressions import read_angle
from qkhw.maps.feature_map import FeatureMap
from qkhw.maps.gate import Gate
from qkhw.maps.parameters import features_and_weights
from qkhw.maps.written_out import BASIS, WrittenOut, in_basis

_NAMES = {name: name for name in BASIS} | {"p": "rz"}  # equal up to a global phase, which no kernel sees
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
    standard, angles = circuit, dict[Parameter, Angle]()
    if not all(instruction.is_standard_gate() for instruction in circuit.data):
        written = WrittenOut(circuit, features)
        standard, angles = written.circuit, written.angles
    if not set(standard.count_ops()) <= {*_NAMES, *_FIXED_ROTATIONS, "reset"}:
        standard = in_basis(standard)
    return tuple(_gates(standard, features, angles))


def _gates(
    circuit: QuantumCircuit, features: Mapping[Parameter, int], angles: Mapping[Parameter, Angle]
) -> Iterator[Gate]:
    positions, used = {qubit: position for position, qubit in enumerate(circuit.qubits)}, set[int]()
    for instruction in circuit.data:
        name, qubits = instruction.name, tuple(positions[qubit] for qubit in instruction.qubits)
        if name == "reset":
            if used.intersection(qubits):
                raise InputError(
                    "a feature map must be unitary, but it resets or initialises a qubit after a gate"
                )
            continue
        used.update(qubits)
        if name in _FIXED_ROTATIONS:
            rotation, angle = _FIXED_ROTATIONS[name]
            yield Gate(rotation, qubits, Angle.constant(angle))
        elif name in _NAMES:
            read = (
                angles[each] if each in angles else read_angle(each, features) for each in instruction.params
            )
            yield Gate(_NAMES[name], qubits, *read)
        else:
            raise InputError(f"a feature map must be unitary, but the circuit holds a {name}")


def to_qiskit(feature_map: FeatureMap) -> QuantumCircuit:
    """The map as a circuit over the parameters x[0], x[1], …."""
    circuit = QuantumCircuit(feature_map.qubits, name="feature_map")
    x, known = ParameterVector("x", feature_map.features), dict[int, Any]()
    for name, qubits, angle in feature_map.gates:
        values = [] if angle is None else [angle.evaluate(x, known)]
        if name in BASIS:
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
