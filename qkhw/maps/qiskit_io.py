"""Feature maps from and to Qiskit circuits, OpenQASM 3 and QPY."""

import re
from collections.abc import Iterator, Mapping
from math import pi
from pathlib import Path

from qiskit import QuantumCircuit, qasm3, qpy, transpile
from qiskit.circuit import Parameter, ParameterVector, ParameterVectorElement
from qiskit.exceptions import QiskitError

from qkhw.errors import InputError
from qkhw.maps.angle import Angle
from qkhw.maps.expressions import read_angle
from qkhw.maps.feature_map import FeatureMap
from qkhw.maps.gate import Gate

_SHARED_NAMES = {name: name for name in ("h", "cx", "cz", "rx", "ry", "rz", "rxx", "ryy", "rzz", "rzx")}
_NAMES = _SHARED_NAMES | {"p": "rz"}  # equal up to a global phase, which no kernel sees
_INTO_Z = {"x": (("h",), ("h",)), "y": (("sx",), ("sxdg",)), "z": ((), ())}
_FIXED_ROTATIONS = {"x": ("rx", pi), "sx": ("rx", pi / 2), "sxdg": ("rx", -pi / 2)}


def from_qiskit(circuit: QuantumCircuit) -> FeatureMap:
    """The map of a unitary circuit with one parameter per feature, in natural order (x2 before x10)."""
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"a feature map must be a Qiskit circuit, not {type(circuit).__name__}")
    features = {parameter: index for index, parameter in enumerate(sorted(circuit.parameters, key=_natural))}
    if not features:
        raise InputError("the circuit has no parameters; a feature map needs one for each feature")
    if circuit.num_clbits:
        circuit = circuit.remove_final_measurements(inplace=False)
    if not set(circuit.count_ops()) <= {*_NAMES, *_FIXED_ROTATIONS, "barrier"}:
        try:
            circuit = transpile(circuit, basis_gates=list(_SHARED_NAMES), optimization_level=0)
        except QiskitError as error:
            raise InputError(f"the circuit cannot be written in standard gates: {error.message}") from error
    return FeatureMap(circuit.num_qubits, len(features), tuple(_gates(circuit, features)))


def _natural(parameter: Parameter) -> list[int | str]:
    name = parameter.name
    if isinstance(parameter, ParameterVectorElement):
        name = f"{parameter.vector.name}[{parameter.index}]"
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", name))]


def _gates(circuit: QuantumCircuit, features: Mapping[Parameter, int]) -> Iterator[Gate]:
    positions = {qubit: position for position, qubit in enumerate(circuit.qubits)}
    for instruction in circuit.data:
        name, qubits = instruction.name, tuple(positions[qubit] for qubit in instruction.qubits)
        if name in _FIXED_ROTATIONS:
            rotation, angle = _FIXED_ROTATIONS[name]
            yield Gate(rotation, qubits, Angle.constant(angle))
        elif name in _NAMES:
            yield Gate(_NAMES[name], qubits, *(read_angle(value, features) for value in instruction.params))
        elif name not in ("barrier", "delay"):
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
    used = set().union(*(gate.angle.features for gate in feature_map.gates if gate.angle))
    idle = [
        Gate("rz", (0,), Angle.feature(index)) for index in range(feature_map.features) if index not in used
    ]
    return FeatureMap(feature_map.qubits, feature_map.features, (*idle, *feature_map.gates))


def read_circuit(path: Path) -> FeatureMap:
    """The map in a QPY file (its first circuit) or an OpenQASM 3 file."""
    try:
        if path.suffix.lower() == ".qpy":
            with path.open("rb") as stream:
                circuit = qpy.load(stream)[0]
        else:
            circuit = qasm3.loads(path.read_text(encoding="utf-8-sig"))
    except Exception as error:  # the parsers share no error type
        reason = " ".join(str(error).split()) or "its syntax is wrong"
        raise InputError(f"cannot read {path} as a QPY or OpenQASM 3 feature map: {reason}") from error
    return from_qiskit(circuit)
